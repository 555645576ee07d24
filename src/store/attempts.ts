import type { StepRecord } from '../engine/history.ts';
import { getAttemptRole } from '../engine/selectors.ts';

/** An editing agent's work on a task, with the checks, reviews and merges that followed it. */
export interface Attempt {
  /** Counts from 1. It is 0 for the steps that precede any agent, such as the first merge of the base. */
  number: number;
  steps: StepRecord[];
  /** The task's whole change, as this attempt left it. */
  change?: { base: string; commit: string };
}

/** Groups one task's `steps`. A call that continues after an interruption or a wait belongs to the same attempt. */
export function groupAttempts(steps: StepRecord[]): Attempt[] {
  let current: Attempt = { number: 0, steps: [] };
  const attempts = [current];
  let previousKey: string | undefined;
  for (const stepRecord of steps) {
    const { kind, agent, base: stepBase } = stepRecord.step;
    if (kind === 'execute' || kind === 'debug') {
      const key = agent ? `${getAttemptRole(agent.role)} ${agent.attempt}` : stepRecord.step.key;
      if (key !== previousKey) {
        current = { number: current.number + 1, steps: [] };
        attempts.push(current);
      }
      previousKey = key;
    }
    current.steps.push(stepRecord);
    const { commit = stepRecord.step.commit, base = stepBase } = stepRecord.outcome ?? {};
    if (base && commit) current.change = { base, commit };
  }
  return attempts.filter((attempt) => attempt.steps.length > 0);
}
