// `npm run docs`: rewrites the generated pages of docs/reference/.
import { rm, writeFile } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Node 20 cannot import TypeScript. The bundle must be inside the project to resolve its packages.
const outfile = 'node_modules/.cache/codearmy-docs.mjs';
const entryPoints = ['scripts/docs/pages.mjs'];
await build({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
const { renderReferencePages } = await import(pathToFileURL(outfile));
await rm(outfile);

for (const [file, text] of Object.entries(renderReferencePages())) await writeFile(file, text);
