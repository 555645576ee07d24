import { readFile } from 'node:fs/promises';
import { glob } from 'tinyglobby';

/** The licences of the packages whose code is in these esbuild results. */
export async function collectLicenceNotices(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...packages].sort().map(async (cwd) => {
    const { name, license } = JSON.parse(await readFile(`${cwd}/package.json`, 'utf8'));
    const [file] = await glob('licen[cs]e*', { cwd, caseSensitiveMatch: false });
    return `${name} (${license})\n\n${file ? await readFile(`${cwd}/${file}`, 'utf8') : ''}`;
  });
  return (await Promise.all(notices)).join('\n\n');
}
