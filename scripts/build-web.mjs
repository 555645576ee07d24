import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { glob } from 'tinyglobby';
import { collectLicenceNotices } from './notices.mjs';

export const WEB_DIRECTORY = 'dist/web';
/** The linter keeps the page from importing any other code. */
const SOURCES = ['web/**', 'src/lib/**', 'scripts/build-web.mjs', 'package-lock.json'];
const ENTRY_POINTS = ['web/main.tsx', 'web/styles/main.css', 'web/icon.svg'];

/** Bundles the dashboard, unless its sources are unchanged since the last build. */
export async function buildWeb() {
  const digest = createHash('sha256');
  for (const file of (await glob(SOURCES)).sort()) digest.update(await readFile(file));
  const digestFile = `${WEB_DIRECTORY}/${digest.digest('hex').slice(0, 16)}.digest`;
  if (existsSync(digestFile)) return;

  await rm(WEB_DIRECTORY, { recursive: true, force: true });
  const result = await build({
    entryPoints: ENTRY_POINTS,
    outdir: `${WEB_DIRECTORY}/assets`,
    entryNames: '[name]-[hash]',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    loader: { '.woff2': 'file', '.svg': 'copy' },
    logLevel: 'warning',
    metafile: true,
  });
  let page = await readFile('web/index.html', 'utf8');
  for (const [file, { entryPoint, inputs }] of Object.entries(result.metafile.outputs))
    page = page.replace(`"/${entryPoint ?? Object.keys(inputs)[0]}"`, `"/assets/${basename(file)}"`);
  await writeFile(`${WEB_DIRECTORY}/index.html`, page);
  await writeFile(`${WEB_DIRECTORY}/third-party-licences.txt`, await collectLicenceNotices([result]));
  await writeFile(`${WEB_DIRECTORY}/package.json`, '{ "type": "module" }\n');
  await writeFile(digestFile, '');
}
