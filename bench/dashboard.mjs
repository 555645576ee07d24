import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { launchChromium } from '../test/support/chromium.mjs';
import { computeMedian, createBenchEnvironment, ignoreWaitingExit, measureSeconds, roundValue } from './machine.mjs';
import { createEditTasks, WORKLOADS } from './workloads.mjs';

const ROUNDS = 5;
const TAB_COUNT = 10;
const LARGE_TASK_COUNT = 10_000;

/** In the large run, `doneCount` tasks complete, and the others wait for one that is blocked. */
export async function timeDashboard(doneCount) {
  const environment = createBenchEnvironment({ tasks: [] });
  const browser = await launchChromium();
  try {
    const runTasks = (id, tasks) => {
      writeFileSync(`${environment.dir}/plan.json`, JSON.stringify({ tasks }));
      return environment.run(id).catch(ignoreWaitingExit);
    };
    await runTasks('small', createBlockedPlan(4, 1));
    await runTasks('large', createBlockedPlan(LARGE_TASK_COUNT, doneCount));
    await runTasks('little', [
      { id: 't1', title: 'files 3' },
      { id: 't2', title: 'print 20' },
    ]);
    await runTasks('big', [
      { id: 't1', title: 'files 1000' },
      { id: 't2', title: 'print 1000000' },
    ]);
    const { url, token } = JSON.parse((await environment.cli('dashboard', '--json')).stdout);
    const getUrl = (path) => `${url}${path}#token=${token}`;

    const screens = {};
    for (const [name, path, selector] of [
      ['inbox', '/', '.run-row'],
      ['run, 4 tasks', '/runs/small', '.task-node'],
      ['run, 10,000 tasks', '/runs/large', '.task-node'],
      ['diff, 3 files', '/runs/little/review?task=t1', '.diff-code'],
      ['diff, 1,000 files', '/runs/big/review?task=t1', '.diff-code'],
      ['log, 2 KB', '/runs/little/tasks/t2?step=t2.1.execute', '.log pre'],
      ['log, 100 MB', '/runs/big/tasks/t2?step=t2.1.execute', '.log pre'],
    ])
      screens[name] = {
        ...(await timeScreen(browser, getUrl(path), selector)),
        'service MB': await readServiceMb(environment),
      };

    const totals = { 'event on screen, ms': await timeEvent(browser, environment, getUrl('/runs/small')) };
    for (const [name, tabCount] of [
      ['no tab', 0],
      [`${TAB_COUNT} tabs`, TAB_COUNT],
    ]) {
      const id = `tabs-${tabCount}`;
      const context = await openTabs(browser, getUrl(`/runs/${id}`), tabCount);
      totals[`48 tasks with ${name}, s`] = roundValue(await measureSeconds(() => runTasks(id, WORKLOADS.small.tasks)));
      await context.close();
    }
    return { screens, totals };
  } finally {
    await browser.close();
    await environment.close();
  }
}

const createBlockedPlan = (taskCount, doneCount) => [
  { id: 'gate', title: 'block' },
  ...createEditTasks(taskCount - 1).map((task, index) => ({ ...task, depends_on: index < doneCount ? [] : ['gate'] })),
];

/** From navigation, with an empty browser cache, until `selector` is in the page. The server is cold at first. */
async function timeScreen(browser, url, selector) {
  const samples = [];
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage();
    await page.goto(url, { waitUntil: 'commit' });
    const sample = await page.waitForFunction(
      (query) => document.querySelector(query) && { ms: performance.now(), bytes: performance.memory.usedJSHeapSize },
      selector,
    );
    samples.push(await sample.jsonValue());
    await page.close();
  }
  return {
    'first ms': Math.round(samples[0].ms),
    'median ms': Math.round(computeMedian(samples.map(({ ms }) => ms))),
    'page heap MB': Math.round(Math.max(...samples.map(({ bytes }) => bytes)) / 1e6),
  };
}

async function readServiceMb({ cli }) {
  const { pid } = JSON.parse((await cli('up', '--json')).stdout);
  return Math.round(Number((await execa('ps', ['-o', 'rss=', '-p', `${pid}`])).stdout) / 1024);
}

/** From the time in a `pause` event until the page shows the state. */
async function timeEvent(browser, { cli, home }, url) {
  const page = await browser.newPage();
  await page.goto(url);
  const waitForPaused = (isPaused) =>
    page.waitForFunction(
      (expected) => (document.querySelector('h1 + .badge')?.textContent === 'Paused') === expected && Date.now(),
      isPaused,
    );
  const delays = [];
  for (let round = 0; round < ROUNDS; round++) {
    await sleep(1000);
    const [shownAt] = await Promise.all([waitForPaused(true), cli('pause', 'small')]);
    const lines = readFileSync(`${home}/small/events.jsonl`, 'utf8').split('\n');
    delays.push((await shownAt.jsonValue()) - JSON.parse(lines.findLast((line) => line.includes('"pause"'))).at);
    await Promise.all([waitForPaused(false), cli('resume', 'small')]);
  }
  await page.close();
  return computeMedian(delays);
}

/** A headless browser shows every tab. As in a real window, all but one are made to report that they are hidden. */
async function openTabs(browser, url, tabCount) {
  const context = await browser.newContext();
  for (let index = 0; index < tabCount; index++) {
    const page = await context.newPage();
    if (index > 0) await page.addInitScript(() => Object.defineProperty(document, 'hidden', { value: true }));
    await page.goto(url);
  }
  return context;
}
