import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { InputError } from '../../lib/errors.ts';

/** The operating system's service manager. */
interface ServiceManager {
  file: string;
  /** A unit that runs the shell script, restarts it when it fails, and never signals the agents that it started. */
  renderUnit(script: string): string;
  check(): Promise<void>;
  enable(onProgress: (message: string) => void): Promise<void>;
  start(): Promise<void>;
  disable(): Promise<void>;
}

const RESTART_DELAY_SECONDS = 10;

export function createSystemdManager(name: string, env: NodeJS.ProcessEnv): ServiceManager {
  const unit = `${name}.service`;
  const runSystemctl = (...args: string[]) => runManagerCommand('systemctl', '--user', ...args);
  return {
    file: join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd', 'user', unit),
    renderUnit: (script) => `[Unit]
Description=codearmy service

[Service]
ExecStart=/bin/sh ${JSON.stringify(script).replace(/[%$]/g, '$&$&')}
KillMode=process
OOMPolicy=continue
Restart=on-failure
RestartSec=${RESTART_DELAY_SECONDS}

[Install]
WantedBy=default.target
`,
    check: () => runSystemctl('daemon-reload'),
    async enable(onProgress) {
      await runSystemctl('enable', unit);
      await runSystemctl('restart', unit);
      const { failed } = await execa('loginctl', ['--no-ask-password', 'enable-linger'], { reject: false });
      if (failed) {
        onProgress(
          'The service and its agents will run only while you are logged in. ' +
            `To keep them running after logout: sudo loginctl enable-linger ${userInfo().username}`,
        );
      }
    },
    start: () => runSystemctl('restart', unit),
    disable: () => runSystemctl('disable', '--now', unit),
  };
}

const escapeXml = (text: string): string => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

export function createLaunchdManager(name: string): ServiceManager {
  const file = join(homedir(), 'Library', 'LaunchAgents', `${name}.plist`);
  const domain = `gui/${userInfo().uid}`;
  // Fails if the agent is not loaded, which is the desired state.
  const disable = () => runManagerCommand('launchctl', 'bootout', `${domain}/${name}`).catch(() => {});
  return {
    file,
    renderUnit: (script) => `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>${name}</string>
  <key>ProgramArguments</key>
  <array><string>/bin/sh</string><string>${escapeXml(script)}</string></array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>${RESTART_DELAY_SECONDS}</integer>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`,
    check: () => runManagerCommand('launchctl', 'print', domain),
    async enable(onProgress) {
      await disable();
      await runManagerCommand('launchctl', 'bootstrap', domain, file);
      onProgress(
        'A launchd agent cannot read repositories in Documents, Desktop or Downloads. ' +
          `To use one there, give ${process.execPath} Full Disk Access in System Settings.`,
      );
    },
    start: () => runManagerCommand('launchctl', 'kickstart', `${domain}/${name}`),
    disable,
  };
}

async function runManagerCommand(program: string, ...args: string[]): Promise<void> {
  const { failed, stderr, shortMessage } = await execa(program, args, { reject: false });
  if (failed) {
    throw new InputError(
      `${program} failed: ${stderr || shortMessage}\n` +
        "Without it, run `codearmy up` after each reboot, or from cron's @reboot.",
    );
  }
}
