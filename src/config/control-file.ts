import { MAX_MESSAGE_LENGTH } from '../engine/controls.ts';
import {
  createEnumSchema,
  createObjectSchema,
  idSchema,
  optionalField,
  trimmedStringSchema,
} from '../lib/schema-fields.ts';
import { splitFrontMatter } from './front-matter.ts';
import { toggleSchema } from './values.ts';
import { createValidationError, parseAs } from './yaml.ts';

export const ControlFile = createObjectSchema({
  command: createEnumSchema(['pause', 'resume', 'abort', 'replan', 'steer']).describe('The control to send.'),
  message: optionalField(trimmedStringSchema, 'Required by `steer` and `replan`. Default: the body of the file.'),
  task: optionalField(idSchema, 'For `steer`: applies the message to this task only.'),
  now: optionalField(toggleSchema, 'Like `--now`: also interrupts running agents.'),
});

export function parseControlFile(text: string) {
  const { frontMatter, body } = splitFrontMatter({ name: 'control.md', text });
  const control = parseAs(ControlFile, frontMatter);
  const { command } = control;
  const message = control.message || body.trim();
  const createError = (key: string, reason: string) =>
    createValidationError(frontMatter, [{ path: [key], message: reason }]);

  if (!message && (command === 'steer' || command === 'replan')) {
    throw createError('command', `${command} needs a message; give one as "message:" or below the front matter`);
  }
  if (message.length > MAX_MESSAGE_LENGTH)
    throw createError('message', `must be at most ${MAX_MESSAGE_LENGTH} characters`);
  // A user who writes `abort` with a task does not intend to abort the whole run.
  if (control.task && command !== 'steer')
    throw createError('task', `goes only with steer; ${command} acts on the whole run`);
  return { ...control, message: message || undefined };
}
