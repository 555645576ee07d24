import type { ValidationIssue } from '../../../lib/schema-fields.ts';
import { validateOutputPath } from '../model/output-path.ts';
import { type BatchSpec, type Queue, REFINER } from '../model/spec.ts';
import { listRequiredFields, renderTemplate } from '../model/template.ts';

/** Template fields that exist in addition to the item's fields and the stage outputs. */
export const BUILT_IN_FIELDS = ['output', 'queue', 'round'];

const FIELD_IN_COMMAND_ERROR =
  'cannot hold a {{field}}, which would let a queue run commands; use "$CODEARMY_TASK", "$CODEARMY_OUTPUT" or the JSON file "$CODEARMY_ITEM"';

/** Validates the constraints between keys. `queueInputs` are the queues before defaults are applied. */
export function validateBatchSpec(batch: BatchSpec, queueInputs: object[]): ValidationIssue[] {
  const { queues, gate, panel, finalize, refill, push } = batch;
  const errors = new Map<string, ValidationIssue>();
  const addErrorIf = (isInvalid: unknown, path: ValidationIssue['path'], message: string) => {
    if (isInvalid) errors.set(`${path} ${message}`, { path, message });
  };

  addErrorIf(queues.length === 0, ['queues'], 'must name at least one file');
  for (const [i, queue] of queues.entries()) {
    const isDuplicate = queues.slice(0, i).some(({ name, file }) => name === queue.name || file === queue.file);
    addErrorIf(isDuplicate, ['queues', i], 'has the file or the name of an earlier queue; give it another');
    for (const [key, message] of validateQueue(queue))
      addErrorIf(true, key in (queueInputs[i] ?? {}) ? ['queues', i, key] : [key], message);
  }
  const writerRoles = [REFINER, 'executor', ...queues.flatMap(({ stages }) => stages.map(({ role }) => role))];
  for (const [i, { role }] of panel.entries()) {
    addErrorIf(
      writerRoles.includes(role),
      ['panel', i],
      `${role} writes, so it cannot also judge; give the reviewer another name`,
    );
    addErrorIf(panel.findIndex((other) => other.role === role) < i, ['panel', i], `${role} is on the panel twice`);
  }
  const hasField = (commands: string[]) => commands.some((command) => listRequiredFields(command).length > 0);
  addErrorIf(hasField(gate.commands), ['gate', 'commands'], FIELD_IN_COMMAND_ERROR);
  addErrorIf(hasField(finalize.commands), ['finalize'], 'cannot hold a {{field}} in a command');
  addErrorIf(hasField(refill), ['refill'], 'cannot hold a {{field}} in a command');
  const unknownField = listRequiredFields(finalize.commit).find(
    (name) => !['round', 'landed', 'graveyard'].includes(name),
  );
  addErrorIf(
    unknownField,
    ['finalize', 'commit'],
    `has no {{${unknownField}}}; it can use {{round}}, {{landed}} and {{graveyard}}`,
  );
  addErrorIf((gate.lines.min ?? 0) > (gate.lines.max ?? Infinity), ['gate', 'lines'], 'has a min above its max');
  addErrorIf(
    /^https?:\/\/[^/]*@/i.test(push?.remote ?? ''),
    ['push'],
    'must not hold a login; use a git credential helper',
  );
  return [...errors.values()];
}

function* validateQueue({ stages, output }: Queue): Generator<[key: string, message: string]> {
  const names = stages.map(({ name }) => name);
  if (stages.length === 0) yield ['stages', 'is required: a list of {role, prompt}'];
  for (const [i, { name, prompt }] of stages.entries()) {
    if (names.indexOf(name) < i || [...BUILT_IN_FIELDS, 'slug'].includes(name))
      yield ['stages', `the name ${name} is taken; give that stage another as "name"`];
    const forwardReference = listRequiredFields(prompt).find((field) => names.slice(i).includes(field));
    if (forwardReference) yield ['stages', `${name} uses {{${forwardReference}}}, which has not run by then`];
  }
  const error = validateOutputPath(
    renderTemplate(output, Object.fromEntries(listRequiredFields(output).map((name) => [name, 'x']))),
  );
  if (!output) yield ['output', 'is required: a path such as notes/{{slug}}.md'];
  else if (error) yield ['output', error];
}
