import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { listCustomRoles, ROLES, type Role } from '../engine/roles.ts';
import { AgentSpec } from '../engine/spec.ts';
import { validateId } from '../lib/ids.ts';
import {
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  createRecordSchema,
  isMap,
  nonEmptyStringSchema,
  optionalField,
  textSchema,
  trimmedStringSchema,
} from '../lib/schema-fields.ts';
import { createToggleOrMapSchema, toggleSchema } from './values.ts';

/** Rejects booleans, which would be read as the names "true" and "false". */
const namesSchema = z.preprocess((value, context) => {
  if (/^(true|false)$/i.test(String(value))) context.addIssue('must be a list of names, or [] for none');
  return value;
}, createListSchema(nonEmptyStringSchema));

const selectionSchema = z.union([toggleSchema, namesSchema]);

const agentShape = {
  agent: optionalField(createEnumSchema(AgentSpec.shape.agent.options), 'The program that fills the role.'),
  model: optionalField(nonEmptyStringSchema, 'Model name, passed to the CLI.'),
  effort: optionalField(nonEmptyStringSchema, 'Reasoning effort, passed to the CLI.'),
  command: optionalField(
    createListSchema(textSchema).refine(([program]) => Boolean(program), 'must name a program: [program, args...]'),
    '`[program, args...]`, run without a shell. Implies `agent: command`, unless it has `agent: acp` beside it.',
  ),
  args: optionalField(createListSchema(textSchema), "Arguments for the CLI, appended to codearmy's own."),
  env: optionalField(createRecordSchema(textSchema), 'Environment variables for the agent. `$NAME` is not expanded.'),
  description: optionalField(trimmedStringSchema, 'Tells the planner which tasks a role of your own is for.'),
  instructions: optionalField(trimmedStringSchema, "Text added to the role's prompt."),
  skills: optionalField(
    selectionSchema,
    "Your skills and the repository's, or those named. Default: if the role edits.",
  ),
  subagents: optionalField(toggleSchema, 'Whether the agent may start subagents. Default: if the role edits.'),
  mcp: optionalField(namesSchema, "Names of MCP servers in your own settings for the role's CLI. Default: none."),
  hooks: optionalField(selectionSchema, 'The hooks in your own settings, or those of the named events.', false),
};

export type RoleLayer = z.infer<z.ZodObject<typeof agentShape>> & { fallback?: RoleLayer[] };

export const roleLayerSchema: z.ZodType<RoleLayer> = createObjectSchema({
  ...agentShape,
  fallback: optionalField(
    createListSchema(z.lazy(() => roleLayerSchema)),
    'Agents to use, in order, during a usage limit or an outage.',
  ),
}).meta({ id: 'role' });

const optionalRoleSchema = createToggleOrMapSchema(roleLayerSchema);

const requiredRoleSchema = optionalRoleSchema.refine(
  (value) => value !== false,
  'cannot be turned off; only plan_reviewer, reviewer, architect and acceptor can',
);

const roleShape = {
  planner: optionalField(requiredRoleSchema, 'Turns the objective into phases and tasks, or asks questions.'),
  executor: optionalField(requiredRoleSchema, 'Implements a task.'),
  debugger: optionalField(requiredRoleSchema, 'Takes over a failed or blocked task. Inherits from `executor`.'),
  plan_reviewer: optionalField(optionalRoleSchema, 'Reviews the plan; `false` skips that.'),
  reviewer: optionalField(optionalRoleSchema, "Reviews a task's change; `false` skips that."),
  architect: optionalField(
    optionalRoleSchema,
    'Reviews a finished phase; `false` skips that. Inherits from `planner`.',
  ),
  acceptor: optionalField(optionalRoleSchema, 'Reviews the whole result; `false` skips that. Inherits from `planner`.'),
};

const MAX_TYPO_DISTANCE = 2;
const MIN_ABBREVIATION_LENGTH = 4;

/** The built-in roles, and roles with any other valid name. `knownRoles` are exempt from the rules for names. */
export const createRolesSchema = (knownRoles: Role[]) =>
  z.preprocess(
    (value, context) => {
      if (!isMap(value)) return value;
      const { $schema, ...roles } = value;
      for (const name of listCustomRoles(roles)) {
        const message = knownRoles.includes(name) ? undefined : validateRoleName(name);
        if (message) context.addIssue({ code: 'custom', path: [name], message });
      }
      return Object.fromEntries(Object.entries(roles).filter(([, role]) => role != null));
    },
    z
      .object(roleShape, 'must be a map with keys such as planner and executor')
      .catchall(requiredRoleSchema.describe('A role of your own, which a task may name. Inherits from `executor`.')),
  );

/** A misspelt built-in role would otherwise define a new role, and leave the intended one on its default agent. */
function validateRoleName(name: string): string | undefined {
  const lowerCaseName = name.toLowerCase();
  const nearest = closest(lowerCaseName, ROLES);
  const isAbbreviation = (role: Role) => name.length >= MIN_ABBREVIATION_LENGTH && role.startsWith(lowerCaseName);
  const intended = distance(lowerCaseName, nearest) <= MAX_TYPO_DISTANCE ? nearest : ROLES.find(isAbbreviation);
  if (intended)
    return `unknown key; the nearest valid one is "${intended}". A role of your own needs a less similar name`;
  const idError = name in Object.prototype ? 'is reserved' : validateId(name);
  return idError && `the name ${idError}`;
}
