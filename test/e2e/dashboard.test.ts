import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import { EventSource } from 'eventsource';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { getDashboardFiles } from '../../src/store/dashboard.ts';
import { launchChromium } from '../support/chromium.mjs';
import { createPlannedTask } from './support/agents.ts';
import { createTask, createTestEnvironment, type TestEnvironment } from './support/environment.ts';

const SECRET = 'sk-dashboard-0123456789';
const MARKUP = '<img src=x onerror=alert(1)>';
const HOSTILE_MARKDOWN = `**Bold** ${MARKUP} ![image](http://127.0.0.1:1/a.png) [link](javascript:alert(1))`;
const POLL_OPTIONS = { timeout: 60_000 };

type Campaign = ReturnType<TestEnvironment['createCampaign']>;

let environment: TestEnvironment;
let browser: Browser;
let dashboard: { url: string; token: string };

beforeAll(async () => {
  [environment, browser] = await Promise.all([createTestEnvironment(), launchChromium()]);
  await environment.runCli(['up'], { env: { STARTED_BY: 'service' } });
  const env = { STARTED_BY: 'dashboard', API_KEY: SECRET };
  dashboard = JSON.parse((await environment.runCli(['dashboard', '--json'], { env })).stdout);
});
afterAll(() => Promise.all([browser?.close(), environment?.close()]));

/** The test fails if the page throws, opens an alert, violates its policy or requests another origin. */
async function openPage(path, { token = dashboard.token, ...options } = {}) {
  // Without a GPU, the endless animations would use a core while a test waits.
  const context = await browser.newContext({ locale: 'en-US', reducedMotion: 'reduce', ...options });
  const violations = [];
  context.setDefaultTimeout(POLL_OPTIONS.timeout);
  context.on('weberror', (error) => violations.push(error.error()));
  context.on('dialog', (dialog) => violations.push(dialog.message()));
  context.on('console', (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text()));
  context.on('request', (request) => request.url().startsWith(dashboard.url) || violations.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(violations).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(`${dashboard.url}${path}#token=${token}`);
  return page;
}

const clickButton = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const clickTwiceBeforeRender = (scope, name) =>
  scope.getByRole('button', { name, exact: true }).evaluate((button) => [button.click(), button.click()]);
const waitForState = (page, state) => page.locator('.page-header').getByText(state, { exact: true }).first().waitFor();
const fetchApi = (path, options = {}) =>
  fetch(`${dashboard.url}/api${path}`, {
    ...options,
    headers: { Authorization: `Bearer ${dashboard.token}`, ...options.headers },
  });

async function expectAccessible(page) {
  await page.waitForFunction(() => !document.querySelector('.skeleton'));
  const { violations } = await new AxeBuilder({ page })
    .withTags(['wcag2a', 'wcag2aa', 'wcag21aa'])
    .setLegacyMode()
    .analyze();
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
}

describe('a campaign in the browser', () => {
  const releaseFile = () => join(environment.dir, 'release');
  let campaign: Campaign;
  let runPath: string;

  function runAgent({ role, task, prompt }) {
    if (role === 'planner' && !prompt.includes('Use Redis'))
      return { reply: { questions: [`Which cache? ${HOSTILE_MARKDOWN}`] } };
    if (role === 'planner')
      return { reply: { tasks: [createPlannedTask('T001'), createPlannedTask('T002', { depends_on: ['T001'] })] } };
    if (role === 'reviewer')
      return {
        reply: { verdict: 'approve', criteria: [{ criterion: 'It exists', met: true, evidence: 'Listed it' }] },
      };
    if (role !== 'executor' || task !== 'T001') return undefined;
    const waitForRelease = `until test -e ${releaseFile()}; do sleep 0.1; done`;
    return {
      sh: `echo "key $API_KEY"; ${waitForRelease}; printf 'one\\n${MARKUP}\\n' > T001.txt; echo a > '${MARKUP}.js'`,
    };
  }

  test("starts from the form, with the dashboard's environment", async () => {
    campaign = environment.createCampaign({ agent: runAgent });
    writeFileSync(environment.home.config, readFileSync(campaign.configFile));
    const page = await openPage('/');
    await page.getByText('No runs yet').waitFor();
    expect(page.url()).not.toContain(dashboard.token);
    await clickButton(page, 'New campaign');
    await page.getByText('Agents get the environment').waitFor();
    await page.getByLabel('Goal').fill('Add a cache');
    await page.getByLabel('Check command').fill('echo checked');
    await page.getByLabel('Repository').fill(join(environment.dir, 'missing'));
    await clickButton(page, 'Start');
    expect(await page.getByRole('alert').textContent()).toContain('missing');
    await expectAccessible(page);

    await page.getByLabel('Repository').fill(campaign.project.path);
    await clickTwiceBeforeRender(page, 'Start');
    await waitForState(page, 'Needs you');
    runPath = new URL(page.url()).pathname;
    expect(campaign.calls[0].env.STARTED_BY).toBe('dashboard');
    expect(await (await fetchApi('/runs')).json()).toHaveLength(1);
  });

  test('shows a question as inert text in the inbox, and takes its answer by keyboard', async () => {
    const page = await openPage('/');
    const row = page.getByRole('region', { name: 'Needs you' });
    await row.locator('strong', { hasText: 'Bold' }).waitFor();
    expect(await row.textContent()).toContain(MARKUP);
    expect(await row.locator('.markdown :is(img, a)').count()).toBe(0);
    await row.getByLabel('Your answer').fill('Use Redis');
    await page.keyboard.press('Control+Enter');
    await row.getByRole('link', { name: 'Read the plan' }).waitFor();
    await expect.poll(() => row.getByRole('textbox').inputValue(), POLL_OPTIONS).toBe('');
    await expectAccessible(page);
  });

  test('sends the comments on a plan to the planner, and validates and approves an edit', async () => {
    const page = await openPage(`${runPath}/plan`);
    await clickButton(page, 'Comment on T002');
    await page.keyboard.type('Keep it small');
    await expectAccessible(page);
    await clickButton(page, 'Request changes');
    await clickButton(page.getByRole('dialog'), 'Request changes');
    await expect
      .poll(() => campaign.calls.findLast(({ role }) => role === 'planner').prompt, POLL_OPTIONS)
      .toContain('T002: Keep it small');
    await page.reload();
    await page.getByRole('button', { name: 'Approve' }).waitFor();
    await clickButton(page, 'Edit');
    const source = await page.getByLabel('Plan (YAML)').inputValue();
    await page.getByLabel('Plan (YAML)').fill(source.replace('- T001\n', '- T009\n'));
    await clickButton(page, 'Save');
    expect(await page.getByRole('alert').textContent()).toContain('T009');
    await page.getByLabel('Plan (YAML)').fill(source.replace('Task T002', 'Edited title'));
    await page.keyboard.press('Escape');
    await clickButton(page, 'Edit');
    await clickButton(page, 'Save');
    await page.locator('article', { hasText: 'Edited title' }).waitFor();
    await clickButton(page, 'Approve');
    await waitForState(page, 'Running');
  });

  test('follows a masked transcript, and continues after a restart of the service', async () => {
    const page = await openPage(`${runPath}/tasks/T001`);
    await page.getByText('key ********').waitFor();
    await environment.runCli(['down']);
    await page.getByText('Disconnected').waitFor();
    expect(await page.getByText('key ********').isVisible()).toBe(true);

    writeFileSync(releaseFile(), '');
    await environment.runCli(['up']);
    await waitForState(page, 'Completed');
    expect((await fetchApi('/runs')).status).toBe(401);
    dashboard.token = await page.evaluate(() => localStorage.getItem('token'));
    await page.getByText('Listed it').waitFor();
    await page.locator('summary', { hasText: 'echo checked' }).first().click();
    await page.getByText('checked', { exact: true }).first().waitFor();
    await page.getByText('Prompt', { exact: true }).first().click();
    await page.locator('.log', { hasText: 'Write T001.txt' }).waitFor();
    await expectAccessible(page);
  });

  test('keeps line comments over a reload, sends one follow-up despite lost responses, and shows what changed since', async () => {
    const page = await openPage(`${runPath}/review`);
    const getFile = (name) => page.getByRole('region', { name });
    await clickButton(getFile('T001.txt'), 'Comment on line 2');
    await page.keyboard.type('Escape this');
    await clickButton(getFile('T002.txt'), 'Comment on line 1');
    await page.keyboard.type('Rename this');
    await getFile(`${MARKUP}.js`).getByLabel('Viewed').check();
    await page.reload();
    await page.getByText('1 of 3 files viewed').waitFor();
    expect(await getFile('T001.txt').getByRole('textbox').inputValue()).toBe('Escape this');
    await expectAccessible(page);

    await page.route('**/followups?*', (route) => route.abort());
    await page.route('**/controls', (route) => route.fetch({ timeout: 0 }).then(() => route.abort()));
    for (let attempt = 1; attempt <= 2; attempt++) {
      await page.reload();
      await clickButton(page, 'Follow up (2)');
      await clickButton(page, 'Send');
      await page.getByRole('dialog').getByRole('alert').waitFor();
    }
    await page.unrouteAll();
    await page.reload();
    await page.getByRole('button', { name: 'Follow up', exact: true }).waitFor();
    expect(await (await fetchApi(`${runPath}/followups`)).json()).toHaveLength(1);
    await clickButton(page, 'Since my last review');
    await page.getByText('0 of 1 file viewed').waitFor();
    const calls = campaign.calls.filter(({ role, task }) => role === 'executor' && task.startsWith('followup'));
    expect(calls.map(({ prompt }) => prompt)).toEqual([
      expect.stringMatching(/T001.txt:2.*Escape this.*T002.txt:1.*Rename this/s),
    ]);
  });

  test("refuses a different follow-up under the first one's requestId", async () => {
    const [{ requestId }] = await (await fetchApi(`${runPath}/followups`)).json();
    const body = JSON.stringify({ command: 'followup', requestId, message: 'Something else' });
    const response = await fetchApi(`${runPath}/controls`, { method: 'POST', body });
    expect((await response.json()).error.message).toContain('belongs to a different request');
  });

  test("says whose environment a pull request's fix rounds get", async () => {
    const page = await openPage(runPath);
    await clickButton(page, 'Open pull request');
    await page.getByRole('dialog').getByText('Agents get the environment').waitFor();
  });

  test('reverts a task, and lands the result', async () => {
    const page = await openPage(`${runPath}/review?task=T002`);
    await clickButton(page, 'Revert');
    await clickButton(page.getByRole('dialog'), 'Revert');
    await page.getByRole('option', { name: /revert-1/ }).waitFor({ state: 'attached' });
    await clickButton(page, 'Land');
    await clickButton(page.getByRole('dialog'), 'Land');
    await waitForState(page, 'Landed');
    expect(['T001.txt', 'T002.txt'].map((name) => existsSync(join(campaign.project.path, name)))).toEqual([
      true,
      false,
    ]);
  });

  test('is accessible in Chinese, in the dark theme, at phone width', async () => {
    const page = await openPage(runPath, {
      locale: 'zh-CN',
      colorScheme: 'dark',
      viewport: { width: 375, height: 700 },
    });
    await page.getByRole('link', { name: /^T001 · 执行/ }).waitFor();
    await expectAccessible(page);
    await page.getByRole('link', { name: '审阅', exact: true }).click();
    await page.locator('.diff').first().waitFor();
    await expectAccessible(page);
  });
});

describe('the API of a running service', () => {
  let campaign: Campaign;
  beforeAll(async () => {
    campaign = environment.createCampaign({ tasks: [createTask('T001')] });
    await campaign.start(['--approve-plan']);
  });

  test('returns the same status as the CLI', async () => {
    expect(await (await fetchApi(`/runs/${campaign.id}`)).json()).toEqual(await campaign.getStatus());
  });

  test('resumes the events after Last-Event-ID, and streams a control once it is recorded', async () => {
    const events = [];
    const source = new EventSource(dashboard.url, {
      fetch: (_, { signal }) => fetchApi(`/runs/${campaign.id}/events`, { signal, headers: { 'Last-Event-ID': '1' } }),
    });
    onTestFinished(() => source.close());
    source.onmessage = ({ lastEventId, data }) => events.push({ lastEventId, ...JSON.parse(data) });
    const response = await fetchApi(`/runs/${campaign.id}/controls`, { method: 'POST', body: '{"command":"pause"}' });
    expect(await response.json()).toMatchObject({ command: 'pause', state: 'paused' });
    await expect
      .poll(() => events.find(({ control }) => control)?.control, POLL_OPTIONS)
      .toMatchObject({ via: 'dashboard' });
    expect(events.map(({ lastEventId }) => lastEventId)).toEqual(events.map((_, index) => `${index + 2}`));
  });

  test.each(['steer', 'replan'])('records a repeated %s once', async (command) => {
    const body = JSON.stringify({ command, message: `Do ${command}`, requestId: command });
    for (let attempt = 1; attempt <= 2; attempt++)
      expect((await fetchApi(`/runs/${campaign.id}/controls`, { method: 'POST', body })).status).toBe(200);
    const events = readFileSync(campaign.paths.events, 'utf8').trim().split('\n');
    expect(events.filter((line) => JSON.parse(line).control?.command === command)).toHaveLength(1);
  });

  test('takes a task over and submits it from the page', async () => {
    const blocked = environment.createCampaign({
      tasks: [createTask('T001')],
      agent: ({ task, role }) => (task && role !== 'reviewer' ? { reply: { status: 'blocked' } } : undefined),
    });
    await blocked.start();
    const page = await openPage(`/runs/${blocked.id}/tasks/T001`);
    await clickButton(page, 'Take over');
    await clickButton(page.getByRole('dialog'), 'Take over');
    writeFileSync(join(await page.getByRole('dialog').locator('code').first().textContent(), 'manual.txt'), 'By hand');
    await page.keyboard.press('Escape');
    await clickButton(page, 'Submit');
    await clickButton(page.getByRole('dialog'), 'Submit');
    await waitForState(page, 'Completed');
    expect(blocked.readLandedFile('manual.txt')).toBe('By hand');
  });

  test('reads no step outside the record', async () => {
    expect((await fetchApi(`/runs/${campaign.id}/steps/..%2F..%2F..%2Fsecrets/outputs`)).status).toBe(400);
  });

  test('updates more tabs than a browser has connections', async () => {
    const pages = [await openPage(`/runs/${campaign.id}/plan`)];
    while (pages.length < 7) {
      pages.push(await pages[0].context().newPage());
      await pages.at(-1).goto(pages[0].url());
    }
    await pages.shift().close();
    await campaign.runCommand('abort');
    await Promise.all(pages.map((page) => waitForState(page, 'Aborted')));
  });
});

describe('the token', () => {
  test('is in no log, and only in files that other users cannot read', () => {
    expect(readFileSync(getServiceFiles(environment.home).log, 'utf8')).not.toContain(dashboard.token);
    for (const file of Object.values(getDashboardFiles(environment.home))) expect(statSync(file).mode & 0o077).toBe(0);
  });

  test('is asked for if the stored one is wrong', async () => {
    const page = await openPage('/', { token: 'wrong' });
    await page.getByLabel('Token').fill(dashboard.token);
    await clickButton(page, 'Sign in');
    await page.getByRole('link', { name: 'Add a cache' }).waitFor();
  });

  test('is revoked by --stop, which also closes the port', async () => {
    await environment.runCli(['dashboard', '--stop']);
    await expect
      .poll(
        () =>
          fetchApi('/runs').then(
            ({ status }) => status,
            () => 'refused',
          ),
        POLL_OPTIONS,
      )
      .toBe('refused');
    const { token } = JSON.parse((await environment.runCli(['dashboard', '--json'])).stdout);
    expect(token).not.toBe(dashboard.token);
  });
});
