// The two files through which `codearmy dashboard` and the service communicate. Both are hidden from agents.
import { join } from 'node:path';
import * as z from 'zod';
import type { HomePaths } from '../platform/home/paths.ts';

export const getDashboardFiles = (home: HomePaths) => ({
  /** The service serves the dashboard for as long as this file exists. */
  session: join(home.secrets, 'dashboard.json'),
  endpoint: join(home.service, 'dashboard.json'),
  /** Redirects a browser to the login URL, which keeps the token out of the browser's arguments. */
  loginPage: join(home.service, 'dashboard.html'),
});

/** Written by the command: the caller on whose behalf the API acts, and the address to listen on. */
export const DashboardSession = z.object({
  id: z.string(),
  startedAt: z.number(),
  user: z.string(),
  cwd: z.string(),
  env: z.record(z.string(), z.string()),
  host: z.string(),
  port: z.number(),
});
export type DashboardSession = z.infer<typeof DashboardSession>;

/** Written by the server, once it has applied the session `sessionId` or failed to. */
export const DashboardEndpoint = z.object({
  sessionId: z.string(),
  port: z.number(),
  token: z.string(),
  reconnectKey: z.string(),
  error: z.string().optional(),
});
export type DashboardEndpoint = z.infer<typeof DashboardEndpoint>;
