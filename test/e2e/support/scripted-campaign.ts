import { createTask, type TestEnvironment } from './environment.ts';
import { getPrompts } from './outcome.ts';

const BAD_FILE_CHECK = 'if [ -e bad ]; then echo "found $(cat bad)"; exit 1; fi';

/**
 * `scripts` maps each task id and role to a list of actions, one for each call; the last is repeated.
 * Its checks fail while there is a file called `bad`, and `vault` is protected.
 */
export function createScriptedCampaign(environment: TestEnvironment, scripts, config = {}) {
  const run = environment.createCampaign({
    tasks: Object.entries(scripts).map(([id, { fields }]) => createTask(id, fields)),
    files: { '.gitignore': 'ignored\nnode_modules\n', 'vault/key': 'old\n' },
    config: {
      setup: ['mkdir -p node_modules; touch node_modules/lib'],
      verify: ['cat node_modules/lib', BAD_FILE_CHECK],
      protected: ['vault'],
      ...config,
    },
    agent(call) {
      const actions = scripts[call.task]?.[call.role] ?? [];
      const action = actions[Math.min(getPrompts(run, call.role, call.task).length, actions.length) - 1];
      return typeof action === 'function' ? action(call) : action;
    },
  });
  return run;
}
