import { parse } from 'smol-toml';
import * as z from 'zod';
import { type RepoFiles, readFileIfExists } from '../repo-files.ts';
import { type Commands, NO_COMMANDS, type ParentProject } from './detector.ts';

const PYTEST_FILE = /^(pytest\.ini|conftest\.py|test_.*\.py)$/;
const UV_WORKSPACE = /^\[tool\.uv\.workspace\]/m;
const PYTHON_CONFIG_FILE = /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|.*requirements.*\.txt)$/;

/** Without a lock file there is no setup: uv and Poetry would write one, and pip would change the user's Python. */
export async function detectPython(files: RepoFiles, parent?: ParentProject): Promise<Commands> {
  const { names } = files;
  const parentProject = parent ? await readFileIfExists(parent.files, 'pyproject.toml') : '';
  const hasLock = names.includes('uv.lock') || names.includes('poetry.lock');
  if (parent?.verify.length && !hasLock && (await collectsAllTests(parent.files))) return NO_COMMANDS;
  const texts = await Promise.all(
    names.filter((name) => PYTHON_CONFIG_FILE.test(name)).map((name) => files.read(name)),
  );
  const usesPytest = names.some((name) => PYTEST_FILE.test(name)) || texts.some((text) => /\bpytest\b/.test(text));
  const getCheckCommands = (python: string) => (usesPytest ? [`${python} -m pytest`] : []);

  if (names.includes('uv.lock') || (UV_WORKSPACE.test(parentProject) && parent?.files.names.includes('uv.lock'))) {
    const pyproject = await readFileIfExists(files, 'pyproject.toml');
    const flags = `--locked${UV_WORKSPACE.test(pyproject) ? ' --all-packages' : ''}${getPytestFlag(pyproject)}`;
    // The members of a workspace share the environment that its root sets up.
    return { setup: hasLock ? [`uv sync ${flags}`] : [], verify: getCheckCommands(`uv run ${flags} python`) };
  }
  if (names.includes('poetry.lock')) {
    return { setup: ['poetry install --no-interaction'], verify: getCheckCommands('poetry run python') };
  }
  return { setup: [], verify: getCheckCommands('python3') };
}

/** Whether pytest in the directory of `files` collects every subdirectory. */
async function collectsAllTests(files: RepoFiles): Promise<boolean> {
  const names = ['pyproject.toml', 'pytest.ini', 'setup.cfg', 'tox.ini'];
  const texts = await Promise.all(names.map((name) => readFileIfExists(files, name)));
  return !texts.some((text) => /^testpaths\b/m.test(text));
}

const Groups = z.record(z.string(), z.array(z.unknown())).optional();
const Project = z.object({
  'dependency-groups': Groups,
  project: z.object({ 'optional-dependencies': Groups }).optional(),
});

/** uv installs only the `dev` group unless it is told which group or extra holds pytest. */
function getPytestFlag(pyproject: string): string {
  try {
    const { project, 'dependency-groups': groups } = Project.parse(parse(pyproject));
    const [group, extra] = [groups, project?.['optional-dependencies']].map(findPytestGroup);
    if (group) return group === 'dev' ? '' : ` --group ${group}`;
    return extra ? ` --extra ${extra}` : '';
  } catch {
    // uv reports the parse error more precisely when the setup runs.
    return '';
  }
}

function findPytestGroup(groups: z.infer<typeof Groups> = {}): string | undefined {
  const containsPytest = (name: string) => groups[name]?.some((entry) => /^pytest\b/.test(String(entry)));
  return Object.keys(groups).find((name) => /^\w[\w.-]*$/.test(name) && containsPytest(name));
}
