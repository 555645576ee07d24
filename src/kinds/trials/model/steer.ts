import { closest } from 'fastest-levenshtein';
import { parseAmount } from './metrics.ts';
import type { Goal, MetricDirection } from './schemas.ts';

export const DIRECTIONS: Record<string, MetricDirection> = {
  lower: 'lower',
  min: 'lower',
  minimize: 'lower',
  minimise: 'lower',
  higher: 'higher',
  max: 'higher',
  maximize: 'higher',
  maximise: 'higher',
};

const SETTING = /(?<=^|[\s,])([^\s=,]+)=([^\s,]*)/g;

/**
 * Applies the settings in `message`, such as `primary_metric=latency accuracy_budget=0.1%`, to `goal`. Other text is
 * guidance for the agents. `measuredMetrics` are the baseline's metrics, once it has been measured.
 */
export function applySteerToGoal(
  goal: Goal,
  message: string,
  measuredMetrics?: string[],
): Goal | { errorMessage: string } {
  let result = goal;
  const settings = [...message.replace(/ *= */g, '=').matchAll(SETTING)];
  const isOnlySettings = message.replace(/ *= */g, '=').replace(SETTING, '').replace(/[\s,]/g, '') === '';
  for (const [, key = '', value = ''] of settings) {
    const next = applyGoalSetting(result, key, value, measuredMetrics);
    if (typeof next === 'string') return { errorMessage: `${key}=${value}: ${next}` };
    // In a sentence, `batch=32` is guidance. On its own, it is more likely a mistyped setting.
    if (!next && isOnlySettings)
      return {
        errorMessage: `${key} is not primary_metric, min_gain or <metric>_budget. To advise the agents, write a sentence.`,
      };
    result = next ?? result;
  }
  return result;
}

export const findMetricDirection = ({ primary, secondary, gates }: Goal, metric: string): MetricDirection | undefined =>
  [primary, ...secondary].find(({ name }) => name === metric)?.direction ??
  gates.find((gate) => gate.metric === metric)?.direction;

function applyGoalSetting(
  goal: Goal,
  key: string,
  text: string,
  measuredMetrics: string[] | undefined,
): Goal | string | undefined {
  const [value = '', directionText] = text.split(':');
  const amount = parseAmount(value);
  if (key === 'min_gain') return amount ? { ...goal, minGain: amount } : INVALID_AMOUNT_ERROR;
  const name = key === 'primary_metric' ? value : /^(.+)_budget$/.exec(key)?.[1];
  if (name === undefined) return undefined;

  if (measuredMetrics && !measuredMetrics.includes(name))
    return `the baseline has no metric "${name}"; the nearest one is "${closest(name, measuredMetrics)}".`;
  const knownDirection = findMetricDirection(goal, name);
  const direction =
    directionText === undefined ? knownDirection : new Map(Object.entries(DIRECTIONS)).get(directionText.toLowerCase());
  if (!direction) return `say which way is better for ${name}: ${key}=${value}:lower or ${key}=${value}:higher.`;
  if (knownDirection && knownDirection !== direction)
    return `this run holds that ${knownDirection} is better for ${name}.`;

  if (key === 'primary_metric') {
    if (name === goal.primary.name) return goal;
    const secondary = [goal.primary, ...goal.secondary].filter((metric) => metric.name !== name);
    // An absolute `minGain` is in the unit of the previous primary metric, so it is dropped.
    return {
      ...goal,
      primary: { name, direction },
      secondary,
      minGain: goal.minGain?.isPercent ? goal.minGain : undefined,
    };
  }
  if (!amount) return INVALID_AMOUNT_ERROR;
  const existingGate = goal.gates.find((gate) => gate.metric === name);
  return {
    ...goal,
    gates: [
      ...goal.gates.filter((gate) => gate !== existingGate),
      { ...existingGate, metric: name, direction, budget: amount },
    ],
  };
}

const INVALID_AMOUNT_ERROR = 'give a number of 0 or more, such as 5, or 0.1% for a share of the baseline.';
