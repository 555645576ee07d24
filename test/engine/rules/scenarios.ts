import fc from 'fast-check';
import { ROLES } from '../../../src/engine/roles.ts';

const createIntegerArbitrary = (max: number) => fc.integer({ min: 0, max });
const rareBoolean = fc.integer({ min: 0, max: 4 }).map((n) => n === 4);
const createOptionalArbitrary = <T>(arbitrary: fc.Arbitrary<T>) => fc.oneof(fc.constant(undefined), arbitrary);
const createListArbitrary = <T>(item: fc.Arbitrary<T>, minLength: number, maxLength: number) =>
  fc.array(item, { minLength, maxLength, size: 'max' });

const OPTIONAL_ROLES = ['plan_reviewer', 'reviewer', 'architect', 'acceptor'];
const COMMANDS = [
  'pause',
  'resume',
  'resume',
  'approve',
  'update',
  'steer',
  'replan',
  'answer',
  'retry',
  'cancel',
  'takeover',
  'submit',
  'abort',
  'followup',
  'revert',
];

const agent = fc.record({
  name: fc.constant('claude'),
  provider: fc.constantFrom('one', 'two'),
  model: fc.constant('large'),
  modelIsDefault: fc.boolean(),
});

/** What `resume --config` may change. */
const settings = fc.record({
  parallel: fc.integer({ min: 1, max: 4 }),
  parallelChecks: createOptionalArbitrary(fc.integer({ min: 1, max: 2 })),
  stack: fc.boolean(),
  limits: fc.record({
    failures: createIntegerArbitrary(2),
    reworks: createIntegerArbitrary(2),
    planReworks: createIntegerArbitrary(2),
    rounds: createIntegerArbitrary(2),
  }),
  budget: fc.oneof(fc.constant({}), fc.record({ usd: fc.integer({ min: 1, max: 30 }) })),
  roles: fc.record(
    Object.fromEntries(
      ROLES.map((role) => [
        role,
        fc
          .tuple(rareBoolean, createListArbitrary(agent, 1, 2))
          .map(([isDisabled, all]) => (isDisabled && OPTIONAL_ROLES.includes(role) ? [] : all)),
      ]),
    ),
  ),
});

/** `needs` and `repo` are indexes modulo the available count, so that every draft is a valid plan, also when shrunk. */
const taskDraft = fc.record({
  needs: createListArbitrary(fc.nat(20), 0, 2),
  repo: createIntegerArbitrary(1),
  isResearch: rareBoolean,
  hasOwnChecks: rareBoolean,
  scopes: fc.subarray(['src', 'src/a', 'docs']),
});
const planDraft = createListArbitrary(createListArbitrary(taskDraft, 1, 5), 1, 3);

/** With `isBatched`, the next action is applied before the workflow decides anything. */
const action = fc.oneof(
  { weight: 24, arbitrary: fc.record({ finish: createIntegerArbitrary(7), isBatched: rareBoolean }) },
  {
    weight: 12,
    arbitrary: fc.record({
      finish: createIntegerArbitrary(7),
      failureIndex: createIntegerArbitrary(999),
      isBatched: rareBoolean,
    }),
  },
  { weight: 1, arbitrary: fc.record({ errorIndex: createIntegerArbitrary(7) }) },
  { weight: 1, arbitrary: fc.record({ sleep: fc.constantFrom(1000, 60_000) }) },
  {
    weight: 4,
    arbitrary: fc.record({
      // An abort ends the scenario, so most are replaced.
      command: fc
        .tuple(fc.constantFrom(...COMMANDS), rareBoolean)
        .map(([name, keep]) => (name !== 'abort' || keep ? name : 'pause')),
      task: createIntegerArbitrary(20),
      flag: fc.boolean(),
      settings: createOptionalArbitrary(settings),
      isBatched: rareBoolean,
    }),
  },
);

/** A configuration, the plans that the planner will return, and the external actions on the run, in order. */
export const scenarioArbitrary = fc.record({
  settings,
  repos: createListArbitrary(fc.record({ hasSetup: fc.boolean(), hasChecks: fc.boolean() }), 1, 2),
  approvePlan: rareBoolean,
  allowRedBase: rareBoolean,
  isPlanGiven: fc.boolean(),
  plans: createListArbitrary(planDraft, 1, 2),
  actions: createListArbitrary(action, 0, 200),
  /** Each is applied once the run has ended: a control that may reopen it, and what happens then. */
  reopenings: createListArbitrary(
    fc.record({
      command: fc.constantFrom('followup', 'revert', 'update', 'replan'),
      task: createIntegerArbitrary(20),
      actions: createListArbitrary(action, 0, 20),
      isAborted: fc.boolean(),
    }),
    0,
    2,
  ),
});
