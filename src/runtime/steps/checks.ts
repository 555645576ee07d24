import { getTask, isFeedbackTask } from '../../engine/selectors.ts';
import type { CheckResult, StepReport } from '../../engine/step-report.ts';
import type { Outcome } from '../../engine/steps.ts';
import { validatePrograms } from '../launch/programs.ts';
import type { StepContext, StepHandler } from './context.ts';
import { isProbedCommand, readProbedSetup } from './optional-commands.ts';
import { listUntrackedModules } from './redirect/index.ts';
import { haveAllPassed } from './shell.ts';
import { selectRegressionTasks } from './task-checks.ts';
import { formatCheckFailure, runCommandsOnCommit, verifyCommit } from './verify.ts';

/** Runs `setup` and the checks on the base, before any paid call. */
export const runBaselineStep: StepHandler = async (context) => {
  const results = await verifyCommit(context, 'base', context.tip, [], { isClean: true });
  const isSkipped = ({ command, exit }: CheckResult) => exit !== 0 && isProbedCommand(context, command);
  const checks = results.filter((result) => !isSkipped(result));
  const report = createCheckReport(checks);
  const failures = [...readProbedSetup(context), ...results].filter(isSkipped);
  report.outcome.skipped = describeSkipped(context, failures, results);
  if (report.outcome.result === 'done') return report;

  const notFoundCommands = checks.filter(({ exit }) => exit === 127).map(({ command }) => command);
  const programError = await validatePrograms(notFoundCommands, context.env);
  if (programError)
    return {
      ...report,
      outcome: { ...report.outcome, note: `${report.outcome.note}\n${programError}`, lacksProgram: true },
    };
  const modules = (await listUntrackedModules(context)).slice(0, 3);
  if (modules.length === 0) return report;
  const hint = `Checks import from a worktree, which lacks your checkout's untracked ${modules.join(', ')}. If they need these, list them under \`copy\`, or generate them in \`setup\`.`;
  return { ...report, outcome: { ...report.outcome, note: `${report.outcome.note}\n${hint}` } };
};

function describeSkipped(context: StepContext, failures: CheckResult[], results: CheckResult[]): Outcome['skipped'] {
  const { verify } = context.getClone().repo;
  const noteByCommand = new Map(failures.map((failure) => [failure.command, formatCheckFailure([failure])]));
  // After a failed setup no check has run. If the run goes on, it must not depend on an optional one.
  for (const command of context.record.state.policy.allowRedBase ? verify : []) {
    if (isProbedCommand(context, command) && !results.some((result) => result.command === command))
      noteByCommand.set(command, `\`${command}\` did not run, because the setup failed`);
  }
  if (noteByCommand.size === 0) return undefined;
  return {
    failures: [...noteByCommand].map(([command, note]) => ({ command, note })),
    includesAllChecks: verify.every((command) => noteByCommand.has(command)),
  };
}

export const runCheckStep: StepHandler = async (context) => {
  const { step, record } = context;
  const task = getTask(record.state, step.task);
  const tasks = isFeedbackTask(task) ? selectRegressionTasks(record, step.repo, [task]) : [task];
  return createCheckReport(await verifyCommit(context, 'check', context.commit, tasks));
};

const MAX_FINDING_COUNT = 20;

/** Runs `setup`, the checks and each landed task's `verify` on a clean checkout. Failures go to the planner. */
export const runFinalChecksStep: StepHandler = async (context) => {
  const { record, step } = context;
  const tasks = selectRegressionTasks(record, step.repo, []);
  const results = await verifyCommit(context, 'recheck', context.tip, tasks, { isClean: true });
  if (haveAllPassed(results)) return createCheckReport(results);

  const checks = results.filter(({ exit }) => exit !== 0).slice(0, MAX_FINDING_COUNT);
  const findings = checks.map((failure) => {
    const owningTasks = tasks.filter((task) => record.getPlanTask(task).verify.includes(failure.command));
    const ids = owningTasks.slice(0, MAX_FINDING_COUNT).map(({ id }) => id);
    const subject = ids.length > 0 ? `The verify of ${ids.join(', ')} fails` : `The checks of ${step.repo} fail`;
    return `${subject} on a clean checkout of the result. ${formatCheckFailure([failure])}`;
  });
  return { checks, verdict: { verdict: 'rework', findings }, outcome: { result: 'rework', note: findings.join('\n') } };
};

/** The shell's exit codes for a command that is not executable or not found. */
const CANNOT_RUN_EXIT_CODES = [126, 127];

/** Runs the task's `wait.until` command once. */
export const runPollStep: StepHandler = async (context) => {
  const { step, record } = context;
  const task = getTask(record.state, step.task);
  const waitingStep = record.history
    .getTaskSteps(task.id)
    .findLast((pastStep) => pastStep.outcome?.result === 'waiting');
  const text = record.readReport(waitingStep?.step.key)?.work?.wait?.until ?? 'true';
  const checks = await runCommandsOnCommit(context, 'poll', context.commit, [{ text, task }]);
  const cannotRun = checks.some(({ command, exit }) => command === text && CANNOT_RUN_EXIT_CODES.includes(exit ?? 0));
  return cannotRun
    ? { checks, outcome: { result: 'blocked', note: formatCheckFailure(checks) } }
    : createCheckReport(checks);
};

export const createCheckReport = (checks: CheckResult[]): StepReport => ({
  checks,
  outcome: haveAllPassed(checks) ? { result: 'done' } : { result: 'failed', note: formatCheckFailure(checks) },
});
