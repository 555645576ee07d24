// The projects in which a label starts a run. `codearmy up` registers one, with the environment that its runs get.
import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { ForgeSpec } from '../../engine/forge.ts';
import { listJsonNames, readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';

const Trigger = z.object({
  /** The directory whose configuration has the label. */
  directory: z.string(),
  /** Unfiltered, with the forge's token. */
  env: z.record(z.string(), z.string()),
  label: z.string(),
  /** Labels that were added before this time start nothing. */
  since: z.number(),
});
export type Trigger = z.infer<typeof Trigger>;

const HandledEvents = z.object({ ids: z.array(z.number()) });

export const getTriggerKey = ({ url, project }: ForgeSpec): string =>
  hash('sha256', `${url} ${project.toLowerCase()}`).slice(0, 12);

export const listTriggerKeys = (home: HomePaths): string[] => listJsonNames(join(home.secrets, 'triggers'));

export const getTriggerFile = (home: HomePaths, key: string): string => join(home.secrets, 'triggers', `${key}.json`);

export const readTrigger = (home: HomePaths, key: string): Trigger | undefined =>
  readJsonIfExists(getTriggerFile(home, key), Trigger);

export const saveTrigger = (home: HomePaths, key: string, trigger: Trigger): Promise<void> =>
  writeJson(getTriggerFile(home, key), trigger, 0o600);

export const deleteTrigger = (home: HomePaths, key: string): void => rmSync(getTriggerFile(home, key), { force: true });

const getHandledEventsFile = (home: HomePaths, key: string): string => join(home.service, 'labels', `${key}.json`);

/** The label events that must start no run. The list outlives both the runs and the trigger. */
export const listHandledEventIds = (home: HomePaths, key: string): number[] =>
  readJsonIfExists(getHandledEventsFile(home, key), HandledEvents)?.ids ?? [];

export const addHandledEventId = (home: HomePaths, key: string, id: number): Promise<void> =>
  writeJson(getHandledEventsFile(home, key), { ids: [...listHandledEventIds(home, key), id] });
