import { closest } from 'fastest-levenshtein';
import { createValidationError } from '../../../config/yaml.ts';
import { LOCAL_RESOURCE } from '../../../engine/jobs/job.ts';
import type { Config } from '../../../engine/spec.ts';
import type { ValidationIssue } from '../../../lib/schema-fields.ts';
import { listGoalMetrics, METRIC_NAME } from '../model/metrics.ts';
import { DEFAULT_REVIEWER_ROLES, type Goal, MAX_METRICS, type TrialsSpec } from '../model/schemas.ts';
import { MISS_ALPHA } from '../model/statistics.ts';
import { findMetricDirection } from '../model/steer.ts';
import type { TrialsFile } from './file.ts';
import { DEFAULT_TRIALS_SETTINGS, type TrialsSettings } from './settings.ts';

const NON_REVIEWER_ROLES = ['planner', 'executor', 'debugger'];

/** Builds the spec from `settings`, in which the file overrides `trials:`, and applies the defaults. */
export function createTrialsSpec(
  { kindFields, layer }: TrialsFile,
  settings: TrialsSettings,
  config: Config,
): TrialsSpec {
  const { measure, primary_metric: primary, secondary_metrics: secondary = [], min_gain: minGain } = settings;
  if (!measure || !primary) {
    const message = `"${measure ? 'primary_metric' : 'measure'}" is required, here or under "trials:" in the configuration`;
    throw createValidationError(layer.source, [{ path: [], message }]);
  }
  const ungatedGoal: Goal = { primary, secondary, gates: [], minGain };
  const gates = Object.entries(settings.gates ?? {}).map(([metric, gate]) => ({
    metric,
    direction: findMetricDirection(ungatedGoal, metric),
    ...gate,
  }));
  const goal = { ...ungatedGoal, gates };
  const resources = [
    ...new Set([
      ...(settings.resource ?? [LOCAL_RESOURCE]),
      ...kindFields.hypotheses.flatMap((hypothesis) => hypothesis.resource ?? []),
    ]),
  ];
  const panel = [...new Set(settings.reviewers ?? (config.roles.reviewer?.length ? DEFAULT_REVIEWER_ROLES : []))];

  const knownResources = [LOCAL_RESOURCE, ...Object.keys(config.resources ?? {})];
  const errors: ValidationIssue[] = [
    ...validateGoal(goal),
    ...resources
      .filter((name) => !knownResources.includes(name))
      .map((name) => ({
        path: ['resource'],
        message: `"${name}" is not under "resources"; the nearest one is "${closest(name, knownResources)}"`,
      })),
    ...panel
      .filter((role) => NON_REVIEWER_ROLES.includes(role))
      .map((role) => ({ path: ['reviewers'], message: `the ${role} cannot review` })),
  ];
  if (errors.length > 0) throw createValidationError(layer.source, errors);

  const {
    rounds = DEFAULT_TRIALS_SETTINGS.rounds,
    runs = DEFAULT_TRIALS_SETTINGS.runs,
    confirm_runs: confirmRuns = DEFAULT_TRIALS_SETTINGS.confirm_runs,
    auto_merge: autoMerge = DEFAULT_TRIALS_SETTINGS.auto_merge,
  } = settings;
  const confirmScale = Math.max(1, confirmRuns / runs);
  const policy = {
    goal,
    rounds,
    resources,
    panel,
    autoMerge,
    confirmScale,
    missAlpha: MISS_ALPHA,
    hypotheses: kindFields.hypotheses,
  };
  return { policy, guarded: settings.protected ?? [], measure, runs, confirmRuns, issue: kindFields.issue_iid };
}

function validateGoal(goal: Goal): ValidationIssue[] {
  const ranked = [goal.primary, ...goal.secondary];
  const duplicate = ranked.find(({ name }, i) => ranked.findIndex((other) => other.name === name) < i);
  const validateGate = ({ metric, budget, direction }: Goal['gates'][number]) => {
    if (!METRIC_NAME.test(metric)) return 'is not a name for a metric';
    if (direction !== findMetricDirection(goal, metric))
      return 'has one direction here and the other as a ranked metric';
    return budget && !direction ? 'a budget needs "direction: lower" or "direction: higher"' : undefined;
  };
  const results: [ValidationIssue['path'], string | false | undefined][] = [
    [['secondary_metrics'], duplicate && `${duplicate.name} is named twice`],
    [[], listGoalMetrics(goal).length > MAX_METRICS && `at most ${MAX_METRICS} metrics can be ranked or gated`],
    ...goal.gates.map((gate): [ValidationIssue['path'], string | undefined] => [
      ['gates', gate.metric],
      validateGate(gate),
    ]),
  ];
  return results.flatMap(([path, message]) => (message ? { path, message } : []));
}
