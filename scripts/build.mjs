// Builds the programs, the dashboard, the editors' schemas, and the workflow bundle, which speeds up worker starts.
import { createHash } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { glob } from 'tinyglobby';
import { buildWeb, WEB_DIRECTORY } from './build-web.mjs';
import { collectLicenceNotices } from './notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const digest = createHash('sha256');
for (const file of (await glob('src/**')).sort()) digest.update(await readFile(file));

for (const path of await glob('dist/*', { onlyFiles: false, dot: true, expandDirectories: false }))
  if (path !== `${WEB_DIRECTORY}/`) await rm(path, { recursive: true, force: true });
await buildWeb();
const commonOptions = {
  outdir: 'dist',
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  // One CommonJS file starts much faster than many ES modules. These stay outside it: they are large or seldom needed.
  // An ES module cannot be among them if we import its default export, which `require` would not unwrap.
  external: [
    '@temporalio/*',
    '@gitbeaker/*',
    '@larksuiteoapi/*',
    '@hono/*',
    '@modelcontextprotocol/*',
    'hono',
    'execa',
    'marked',
    'standardwebhooks',
    'tar',
    'undici',
    'log-update',
  ],
  supported: { 'dynamic-import': false },
  banner: { js: "'use strict'; const MODULE_URL = require('node:url').pathToFileURL(__filename).href;" },
  define: { 'import.meta.url': 'MODULE_URL', SOURCE_DIGEST: JSON.stringify(digest.digest('hex')) },
  logLevel: 'warning',
  metafile: true,
};
// Bundle size adds to each command's startup time. The service is not minified, for readable stack traces.
const cli = await build({
  ...commonOptions,
  entryPoints: { cli: 'src/cli.ts', main: 'src/cli/main.ts' },
  minify: true,
});
// V8 reads a file of plain ASCII much faster. esbuild escapes all other characters, except those in patterns.
const escapeCharacter = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
await writeFile('dist/main.js', (await readFile('dist/main.js', 'utf8')).replace(/[\u0080-\uffff]/g, escapeCharacter));
const service = await build({
  ...commonOptions,
  entryPoints: {
    worker: 'src/worker.ts',
    spawner: 'src/platform/process/spawner.ts',
    dashboard: 'src/api/http/thread.ts',
    mcp: 'src/api/mcp/server.ts',
    'acp-bridge': 'src/agents/acp/bridge/main.ts',
  },
});
await writeFile('dist/third-party-licences.txt', await collectLicenceNotices([cli, service]));
await writeFile('dist/package.json', '{ "type": "commonjs" }\n');

await build({ ...commonOptions, entryPoints: { schemas: 'src/app/editor-schemas.ts' } });
const { buildEditorSchemas } = createRequire(import.meta.url)('../dist/schemas.js');
await rm('dist/schemas.js');
await mkdir('schemas', { recursive: true });
for (const [name, schema] of Object.entries(buildEditorSchemas())) {
  await writeFile(`schemas/${name}.schema.json`, `${JSON.stringify(schema)}\n`);
}

// The worker loads it for activities, and the bundle holds a copy for workflows.
const failureConverterPath = `${process.cwd()}/src/workflows/failure-converter.ts`;
await build({ ...commonOptions, entryPoints: [failureConverterPath] });

const { code } = await bundleWorkflowCode({
  failureConverterPath,
  workflowsPath: `${process.cwd()}/src/workflows/index.ts`,
  // The engine and the models hold no state, so all workflows share them. Each would otherwise build every schema again.
  preloadModules: [`${process.cwd()}/src/kinds/models.ts`],
  logger: new DefaultLogger('ERROR'),
  // The SDK maps a stack trace for every promise. A map of lines alone is much quicker to load and to search.
  webpackConfigHook: (config) => ({ ...config, devtool: 'inline-nosources-cheap-module-source-map' }),
});
await writeFile('dist/workflows.js', code);
