import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import * as z from 'zod';
import { readHomeLayer } from '../../config/config.ts';
import { DEFAULT_DASHBOARD_ADDRESS } from '../../config/dashboard.ts';
import { KINDS } from '../../kinds/index.ts';
import { AppError } from '../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import { DashboardEndpoint, getDashboardFiles } from '../../store/dashboard.ts';
import { resolveRun } from '../../store/find.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { ensureService } from '../service-control/lifecycle.ts';
import { prepareHome } from './create-run.ts';

const START_TIMEOUT_MS = 60_000;
const WILDCARD_HOSTS = ['0.0.0.0', '::'];

export const StartDashboardInput = z.object({ id: z.string().optional() });

/** Makes the service serve the dashboard on the caller's behalf. The URLs lead to the run `id`, if it is given. */
export async function startDashboard(context: CallerContext, input: z.input<typeof StartDashboardInput>) {
  const { home, env, cwd, user } = context;
  const { id } = parseInput(StartDashboardInput, input);
  const path = id === undefined ? '' : `/runs/${encodeURIComponent(resolveRun(home, id))}`;
  const address = readHomeLayer(KINDS, home.config)[0]?.dashboard;
  const { host = DEFAULT_DASHBOARD_ADDRESS.host, port = DEFAULT_DASHBOARD_ADDRESS.port } = address ?? {};
  const files = getDashboardFiles(home);
  const session = { id: randomUUID(), startedAt: Date.now(), user, cwd, env, host, port };
  prepareHome(home);
  await writeJson(files.session, session, 0o600);
  await ensureService(context);

  const endpoint = await pollUntil(async () => {
    const published = readJsonIfExists(files.endpoint, DashboardEndpoint);
    // A concurrent command may have replaced the session.
    const sessionId = readJsonIfExists(files.session, z.object({ id: z.string() }))?.id;
    return published?.sessionId === sessionId && published;
  }, START_TIMEOUT_MS);
  if (!endpoint) throw new AppError(`The dashboard did not start. See ${getServiceFiles(home).log}`, 'timeout');
  if (endpoint.error) {
    const message = `The dashboard cannot listen (${endpoint.error}). Change \`dashboard\` in ${home.config}.`;
    throw new AppError(message, 'precondition_failed');
  }

  const hostname = WILDCARD_HOSTS.includes(host) ? '127.0.0.1' : isIPv6(host) ? `[${host}]` : host;
  const url = `http://${hostname}:${endpoint.port}${path}`;
  // A browser sends the fragment to no server.
  const loginUrl = `${new URL(url)}#token=${endpoint.token}`;
  writeFileSync(files.loginPage, `<meta http-equiv="refresh" content="0; url=${loginUrl}">\n`, { mode: 0o600 });
  return { url, token: endpoint.token, loginUrl, loginPage: files.loginPage };
}

/** Revokes the token and deletes the saved environment. `stopped` is false if there was no dashboard. */
export function stopDashboard({ home }: CallerContext) {
  const files = getDashboardFiles(home);
  const stopped = existsSync(files.session);
  for (const file of Object.values(files)) rmSync(file, { force: true });
  return { stopped };
}
