import { buildEditorSchemas } from '../../src/app/editor-schemas.ts';
import { EXAMPLES } from '../../src/cli/program/examples.ts';
import { program } from '../../src/cli/program.ts';
import { renderCommands } from './commands.mjs';
import { listKeys, renderKeys } from './keys.mjs';
import { renderPage } from './markdown.mjs';

const getTopLevelKey = ({ path }) => path.split(/[.[]/)[0];

/** The text of each generated page, by its path from the project's root. */
export function renderReferencePages() {
  const schemas = buildEditorSchemas();
  return {
    'docs/reference/commands.md': renderCommandsPage(),
    'docs/reference/settings.md': renderSettingsPage(schemas.config),
    'docs/reference/file-formats.md': renderFileFormatsPage(schemas),
  };
}

const renderCommandsPage = () =>
  renderPage('Commands', 'src/cli/program/', [
    'A unique prefix can stand for a run id. See also [exit codes and JSON output](output.md).',
    ...renderCommands(program, EXAMPLES),
  ]);

function renderSettingsPage(config) {
  const keys = listKeys(config);
  const sectionNames = [...new Set(keys.filter(({ path }) => path.includes('.')).map(getTopLevelKey))];
  return renderPage('Settings', 'the zod schemas in src/config/', [
    'The keys of `codearmy.yaml`. [Configuration](configuration.md) describes precedence and syntax.',
    renderKeys(keys.filter((key) => !sectionNames.includes(getTopLevelKey(key)))),
    ...sectionNames.flatMap((name) => [`## ${name}`, renderKeys(keys.filter((key) => getTopLevelKey(key) === name))]),
    '## role',
    'The keys of each entry under `roles`. See [Choose agents](../guides/agents.md) for the defaults.',
    renderKeys(listKeys(config.definitions.role)),
  ]);
}

function renderFileFormatsPage({ config, plan, todos, batch, trials, control }) {
  const renderKeysExcept = (schema, ...others) => {
    const excludedKeys = others.flatMap((other) => Object.keys(other.properties));
    return renderKeys(listKeys(schema).filter((key) => !excludedKeys.includes(getTopLevelKey(key))));
  };
  const planKeys = listKeys(plan.anyOf[0]);
  return renderPage('File formats', 'the zod schemas that src/app/editor-schemas.ts lists', [
    'The files that you write, besides [`codearmy.yaml`](settings.md). All share [one syntax](configuration.md#syntax).',
    '## Plan',
    'For [`run --plan`](../guides/plans.md). A top-level list is short for `tasks`.',
    renderKeys(planKeys.filter(({ path }) => !path.includes('tasks[]'))),
    '### Task',
    renderKeys(listKeys(plan.anyOf[0].properties.tasks.anyOf[1])),
    '## Todos file',
    'For [`loop --todos-file`](../guides/loops.md#run-a-list-of-tasks).',
    renderKeys(listKeys(todos)),
    '## Batch file',
    'For [`batch`](../guides/batches.md). It also takes any [setting](settings.md), and its own role names under `roles`.',
    renderKeysExcept(batch, config),
    '## Trials file',
    'For [`trials`](../guides/trials.md). It also takes any [setting](settings.md), and at its top level the [keys of `trials`](settings.md#trials).',
    renderKeysExcept(trials, config, config.properties.trials),
    '## control.md',
    'The front matter of a [control file](../guides/managing-runs.md#send-a-control-with-a-file).',
    renderKeys(listKeys(control)),
  ]);
}
