import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createSequenceScript, type ModelAction, type ModelRequest, startMockModel } from '../../support/mock-model.ts';
import { setUpRealClis } from '../../support/real-clis.ts';
import { createPlannedTask } from './agents.ts';
import { createTask, type TestEnvironment } from './environment.ts';

export const DONE = { reply: { status: 'done', summary: 'Wrote it' } };

interface Options {
  /** Returning `undefined` selects the role's default action. */
  model?: (turn: ModelRequest & { role: string }) => ModelAction | undefined | Promise<ModelAction | undefined>;
  /** If omitted, the planner is called. */
  tasks?: string[];
  config?: object;
  files?: Record<string, string>;
  installed?: string[];
}

/** A campaign on the default roles, with a separate HOME in which the real CLIs reach a mock model. */
export async function createRealCliCampaign(
  environment: TestEnvironment,
  { model = () => undefined, tasks, ...options }: Options,
) {
  const { config = {}, files, installed = ['claude', 'codex'] } = options;
  const turns: (ModelRequest & { role: string })[] = [];
  const mock = await startMockModel(async (request) => {
    const turn = { ...request, role: findRole(request) };
    turns.push(turn);
    return (await model(turn)) ?? getDefaultAction(turn);
  });
  onTestFinished(mock.close);

  const campaign = environment.createCampaign({ tasks: tasks?.map((id) => createTask(id)), files });
  const configure = (settings) => writeFileSync(campaign.configFile, JSON.stringify(settings));
  configure(config);
  const home = join(environment.dir, `user-of-${campaign.id}`);
  const { PATH, ...variables } = await setUpRealClis(home, mock.url);
  const bin = join(home, 'bin');
  mkdirSync(bin);
  for (const name of installed) symlinkSync(join(PATH.split(delimiter)[0], name), join(bin, name));
  const env = { ...variables, PATH: [bin, environment.env.PATH].join(delimiter) };
  return {
    ...campaign,
    home,
    env,
    turns,
    configure,
    start: (args: string[] = []) => campaign.start(args, { env }),
    runCommand: (name: string, ...args: string[]) =>
      environment.runCli([name, campaign.id, ...args], { cwd: campaign.project.path, env }),
    /** The first request of each call. */
    getCalls: () => turns.filter(({ results }) => results.length === 0),
  };
}

const findRole = ({ context }: ModelRequest) =>
  context.includes("reviewer of a campaign's plan")
    ? 'plan_reviewer'
    : /You are the (\w+) of (one task|a campaign)/.exec(context)?.[1];

function getDefaultAction(turn): ModelAction {
  if (turn.role === 'planner')
    return { reply: { phases: [{ id: 'P01', title: 'All', tasks: [createPlannedTask('T001')] }] } };
  if (turn.role !== 'executor') return { reply: { verdict: 'approve' } };
  const [, id] = /## Task (\w+):/.exec(turn.context);
  return createSequenceScript({ run: `echo ${id} > ${id}.txt` }, DONE)(turn);
}
