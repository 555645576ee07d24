import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { installAutostart, uninstallAutostart } from '../../../src/app/service-control/autostart.ts';
import { readServiceInfo } from '../../../src/app/service-control/info.ts';
import { ensureService, stopService } from '../../../src/app/service-control/lifecycle.ts';
import { buildWorker, createServiceHome, createTempDirectory, useTemporalBinary } from '../../service/support.ts';

async function installFakeSystemd(systemctl) {
  await useTemporalBinary();
  const dir = createTempDirectory();
  writeFileSync(join(dir, 'systemctl'), `#!/bin/sh\n${systemctl}`, { mode: 0o755 });
  writeFileSync(join(dir, 'loginctl'), '#!/bin/sh\nexit 1', { mode: 0o755 });
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`);
  vi.stubEnv('XDG_CONFIG_HOME', dir);
  return dir;
}

const { env } = process;
const testOnLinux = test.runIf(process.platform === 'linux');

testOnLinux('the unit starts the service with an empty environment, but not after a stop', async () => {
  const home = createServiceHome();
  const script = join(home.secrets, 'autostart.sh');
  await installFakeSystemd('if [ "$2" = restart ]; then env -i /bin/sh "$SCRIPT" >/dev/null 2>&1 & fi');
  vi.stubEnv('SCRIPT', script);
  const onProgress = vi.fn();
  const unit = await installAutostart({ home, env, onProgress }, await buildWorker());
  expect(await readServiceInfo(home)).toBeDefined();
  expect(readFileSync(unit, 'utf8')).toMatch(/100%%\? #\$\$x.*\nKillMode=process/);
  expect(onProgress).toHaveBeenCalledWith(expect.stringContaining('enable-linger'));

  await stopService(home);
  await execa('/bin/sh', [script], { timeout: 20_000 });
  expect(await readServiceInfo(home)).toBeUndefined();

  expect([await uninstallAutostart({ home, env }), await uninstallAutostart({ home, env })]).toEqual([true, false]);
  expect([unit, script].filter(existsSync)).toEqual([]);
});

testOnLinux('after a stop the service starts through its unit again, unless the settings differ', async () => {
  const home = createServiceHome();
  const dir = await installFakeSystemd(`[ "$2" = restart ] || exit 0
[ -z "$NO_BUS" ] || exit 1
env -i /bin/sh "$SCRIPT" >/dev/null 2>&1 &
echo $! >"$XDG_CONFIG_HOME/pid"`);
  const entry = await buildWorker();
  const startsAsUnit = async (envOverrides) => {
    await stopService(home);
    for (const [name, value] of Object.entries(envOverrides)) vi.stubEnv(name, value);
    const { pid } = await ensureService({ home, env }, entry);
    return pid === Number(readFileSync(join(dir, 'pid'), 'utf8'));
  };
  vi.stubEnv('SCRIPT', join(home.secrets, 'autostart.sh'));
  vi.stubEnv('NODE_EXTRA_CA_CERTS', '/dev/null');
  await installAutostart({ home, env }, entry);
  expect(readFileSync(process.env.SCRIPT, 'utf8')).toMatch(/NODE_EXTRA_CA_CERTS='?\/dev\/null/);

  expect(await startsAsUnit({ PATH: `${process.env.PATH}:/elsewhere` })).toBe(true);
  expect(await startsAsUnit({ NO_BUS: 'yes' })).toBe(false);
  expect(await startsAsUnit({ NO_BUS: undefined, CODEARMY_HOST: 'other' })).toBe(false);
});

testOnLinux('where systemd does not run, nothing is installed and the error names an alternative', async () => {
  const dir = await installFakeSystemd('echo "Failed to connect to bus" >&2; exit 1');
  await expect(installAutostart({ home: createServiceHome(), env })).rejects.toThrow(/connect to bus.*@reboot/s);
  expect(existsSync(join(dir, 'systemd'))).toBe(false);
});
