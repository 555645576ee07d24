import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SOURCE_MOUNT } from '../../../platform/sandbox/substitution.ts';
import type { Redirect } from './checkout.ts';

/** Python imports `sitecustomize` after it has read the `.pth` files, through which editable installs work. */
const SITECUSTOMIZE = `
def _redirect_imports(redirects):
    import importlib, os, sys

    def is_within(path, root):
        return (path + os.sep).startswith(root + os.sep)

    def redirect(path):
        if not isinstance(path, str) or not os.path.isabs(path):
            return path
        real_path = os.path.realpath(path)
        for checkout, worktree, excluded in redirects:
            if is_within(real_path, checkout):
                inner = real_path[len(checkout) + 1 :]
                if any(is_within(inner, root) for root in excluded):
                    break
                return os.path.realpath(os.path.join(worktree, inner))
        return path

    def redirect_tables(owner):
        for name, table in list(vars(owner).items()):
            if isinstance(table, dict) and not name.startswith("__"):
                for key, value in table.items():
                    table[key] = list(map(redirect, value)) if isinstance(value, list) else redirect(value)

    def find_source_root(entry):
        """Where the worktree has the code that this entry of site-packages links to, or was copied from."""
        if entry.is_symlink() and redirect(entry.path) != entry.path:
            return os.path.dirname(redirect(entry.path))
        origin_file = os.path.join(entry.path, "direct_url.json")
        if entry.name.endswith(".dist-info") and os.path.exists(origin_file):
            import json, urllib.parse

            with open(origin_file, "rb") as file:
                origin = json.load(file)
            project = urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path)
            if "dir_info" in origin and not origin["dir_info"].get("editable") and redirect(project) != project:
                sources = os.path.join(redirect(project), "src")
                return sources if os.path.isdir(sources) else redirect(project)

    own_directory = os.path.dirname(__file__)
    sys.path[:] = [redirect(path) for path in sys.path if path != own_directory]
    for packages in [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]:
        roots = set(map(find_source_root, os.scandir(packages))) - {None}
        index = sys.path.index(packages)
        sys.path[index:index] = sorted(roots)

    # Some editable installs add an import hook, with a table from module names to paths.
    for finder in sys.meta_path:
        module_name = getattr(finder, "__module__", "")
        if "editable" in module_name and module_name in sys.modules:
            redirect_tables(sys.modules[module_name])
            redirect_tables(finder)

    # The environment's own sitecustomize, if it has one, still runs.
    this_module = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = this_module
`;

/** Writes a module that, on `PYTHONPATH`, makes any interpreter import from the worktrees. Returns its directory. */
export function writePythonShim(redirects: Redirect[], shimDirectory: string): string {
  const directory = join(shimDirectory, 'python');
  const table = redirects.map(({ checkout, worktree }) => [
    checkout.directory,
    worktree,
    [SOURCE_MOUNT, ...checkout.environments],
  ]);
  mkdirSync(directory, { recursive: true });
  // A JSON array of strings is also a Python literal.
  const call = `_redirect_imports(${JSON.stringify(table)})`;
  writeFileSync(join(directory, 'sitecustomize.py'), `${SITECUSTOMIZE}\n\n${call}\n`);
  return directory;
}
