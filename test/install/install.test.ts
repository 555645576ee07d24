// Needs the npm registry, so `npm test` leaves it to `npm run test:install`.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { test } from 'vitest';
import { createTask, createTestEnvironment } from '../e2e/support/environment.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

// `npm run` sets these variables to the checkout, and npm would install there.
const env = { npm_config_local_prefix: undefined, npm_config_prefix: undefined };
const runNpm = (cwd: string, ...args: string[]) =>
  execa('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });

const INSTALLERS = {
  async 'a packed file'(dir: string) {
    await runNpm(CHECKOUT, 'pack', '--ignore-scripts', '--pack-destination', dir);
    const [file] = readdirSync(dir);
    await execa('publint', ['--strict', join(dir, file)], { preferLocal: true, localDir: CHECKOUT });
    await runNpm(dir, 'install', '--global', '--prefix', dir, `./${file}`);
    return join(dir, 'bin', 'codearmy');
  },
  async 'a git URL'(dir: string) {
    writeFileSync(join(dir, 'package.json'), '{}');
    await runNpm(dir, 'install', `git+${pathToFileURL(CHECKOUT)}`);
    return join(dir, 'node_modules', '.bin', 'codearmy');
  },
};

test.concurrent.for(Object.entries(INSTALLERS))(
  'installed from %s, the demo and a campaign run',
  { timeout: 600_000 },
  async ([, install], { expect, onTestFinished }) => {
    const environment = await createTestEnvironment();
    const dir = join(environment.dir, 'installed here');
    mkdirSync(dir);
    const program = await install(dir);
    const runInstalledCli = (args: string[], cwd = environment.dir) =>
      execa(program, args, { cwd, env: { ...environment.env, TMPDIR: environment.dir }, extendEnv: false });
    onTestFinished(environment.close);

    expect(JSON.parse((await runInstalledCli(['demo', '--json'])).stdout).state).toBe('completed');

    const run = environment.createCampaign({
      tasks: [createTask('A')],
      config: { sandbox: HAS_SANDBOX, verify: ['ls'] },
    });
    writeFileSync(join(dir, 'TODO.md'), '- [ ] Write a file\n');
    await runInstalledCli(
      ['run', '--id', run.id, '--config', run.configFile, '--plan', join(dir, 'TODO.md')],
      run.project.path,
    );
    expect(run.readLandedFile('T001.txt')).toBe('T001');

    const { files } = JSON.parse((await runInstalledCli(['init', '--skill', '--json'])).stdout);
    expect(files.map(existsSync)).toEqual([true, true]);
  },
);
