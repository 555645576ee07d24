import { timeCampaignCommands } from './commands/campaign.mjs';
import { measureIdleCost } from './commands/idle.mjs';
import { createStopwatch } from './commands/stopwatch.mjs';
import { timeTrialsCommands } from './commands/trials.mjs';

const SMALL_TASK_COUNT = 10;
/** A trial is also measured, and has a branch and an entry in the shared record. */
const TASKS_PER_TRIAL = 10;

/** Times each command on a small and a large run, in separate homes, then measures the cost of an idle run. */
export async function timeCommands(largeTaskCount) {
  const rows = {};
  const sizes = {
    small: [SMALL_TASK_COUNT, SMALL_TASK_COUNT],
    large: [largeTaskCount, Math.max(SMALL_TASK_COUNT, Math.ceil(largeTaskCount / TASKS_PER_TRIAL))],
  };
  for (const [size, [tasks, trials]] of Object.entries(sizes)) {
    const stopwatch = createStopwatch();
    await timeCampaignCommands(tasks, stopwatch);
    await timeTrialsCommands(trials, stopwatch);
    for (const [name, ms] of stopwatch.listMedians()) rows[name] = { ...rows[name], [`ms, ${size}`]: ms };
  }
  return { rows, idle: await measureIdleCost() };
}
