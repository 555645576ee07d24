// Builds the shell script of a measurement job, and parses its output.
import { CURRENT_TREE_LINK } from '../../../engine/jobs/job.ts';
import { buildMetricKeyPattern, parseMetricsReport } from './metrics.ts';
import type { TrialsSpec } from './schemas.ts';

/** A job's directory names. They have equal length, because path length can affect timing. */
export const TREE_NAMES = { trial: 'proposal', baseline: 'baseline' };

/** Terminates the output of each run. It is followed by the tree name and the exit status. */
const RUN_END_MARKER = 'codearmy-measured';
const MAX_OUTPUT_BYTES = 32_768;
const PIPE = '../stdout.pipe';
/** The processes of a run inherit this variable. */
const PROCESS_TAG_VARIABLE = 'CODEARMY_MEASURING';
const LIST_TAGGED_PROCESSES = `ps axeww -o pid= -o command= | awk -v id=$$ '$0 ~ " ${PROCESS_TAG_VARIABLE}=" id "( |$)" { print $1 }'`;
/** macOS hides the environment of system binaries, so there the processes that hold the pipe are listed too. */
const LIST_PIPE_HOLDERS = `[ "$(uname)" != Darwin ] || PATH=$PATH:/usr/sbin lsof -t ${PIPE}`;

type SampleRun = [side: string, sample: number];

/**
 * A confirmation alternates which tree runs first, so that drift or a warm cache favours neither. Its sample numbers
 * follow those of the `confirmationCount` previous confirmations, so that favourable seeds are never reused.
 */
export function listSampleRuns(
  { runs, confirmRuns }: TrialsSpec,
  purpose: string | undefined,
  confirmationCount = 0,
): SampleRun[] {
  const { trial, baseline } = TREE_NAMES;
  if (purpose !== 'confirm')
    return Array.from({ length: runs }, (_, i) => [purpose === 'baseline' ? baseline : trial, i + 1]);
  const first = runs + confirmationCount * confirmRuns + 1;
  return Array.from({ length: confirmRuns }).flatMap((_, i) =>
    (i % 2 === 0 ? [trial, baseline] : [baseline, trial]).map((side): SampleRun => [side, first + i]),
  );
}

/**
 * Builds the script that runs `$measure`. Only the tail of each run's stdout is kept, but all of it is searched for
 * `metric`, and the match count follows the marker: the code under test shares that stdout and could print false
 * metrics. A pipe stays open while any process holds it, so output passes through a relay. If the relay is still
 * running one second after the run, it is killed with the run's orphaned processes. The command shares this shell (bash
 * on a cluster), so the variables visible to it have the `codearmy_` prefix. It also shares the process group, so every
 * other process survives the SIGTERM from its `kill 0`.
 */
export const buildSamplingScript = (runs: SampleRun[], metric: string): string => `trap : TERM
sample() {
  ln -sfn "$1" ../${CURRENT_TREE_LINK}
  rm -f ${PIPE}; mkfifo ${PIPE}
  codearmy_out=$(trap : TERM; {
    set +e; trap : TERM
    (trap '' TERM; exec cat ${PIPE}) & codearmy_relay=$!
    (set -e; cd "../$1"; export CODEARMY_SAMPLE="$2" ${PROCESS_TAG_VARIABLE}=$$; set --; eval "$measure") </dev/null >${PIPE}
    code=$?
    (sleep 1; kill -s KILL $codearmy_relay) >/dev/null 2>&1 & timer=$!
    {
      if wait $codearmy_relay; then kill -s KILL $timer; else kill -s KILL $(${LIST_TAGGED_PROCESSES}; ${LIST_PIPE_HOLDERS}); fi
      wait $timer
    } 2>/dev/null
    rm -f ${PIPE}
    printf '\\n${RUN_END_MARKER} %s %s' "$1" "$code"
  } | {
    trap '' TERM
    LC_ALL=C awk -v key='${buildMetricKeyPattern(metric)}' '{ n += gsub(key, "&"); print } END { print n + 0 }' | tail -c ${MAX_OUTPUT_BYTES}
  })
  printf '%s\\n' "$codearmy_out"
  codearmy_out=\${codearmy_out##*"${RUN_END_MARKER} $1 "}
  return "\${codearmy_out%%[!0-9]*}"
}
${runs.map(([side, sample]) => `sample ${side} ${sample}`).join('\n')}
`;

/** Parses the metrics of each run. Returns `errorMessage` if the markers or the counts of `metric` are inconsistent. */
export function parseSampleRuns(stdout: string, runs: SampleRun[], metric: string) {
  const parts = stdout.split(new RegExp(`^${RUN_END_MARKER} (\\w+) 0\\n(\\d+)$`, 'm'));
  if (parts.length !== 3 * runs.length + 1 || runs.some(([side], i) => side !== parts[3 * i + 1]))
    return { errorMessage: `Its output does not show the ${runs.length} runs that it made.` };
  const reports = runs.map(([side], i) => ({
    side,
    ...parseMetricsReport(parts[3 * i] ?? ''),
    count: Number(parts[3 * i + 2]),
  }));
  const key = new RegExp(buildMetricKeyPattern(metric), 'g');
  if (reports.some(({ json, count }) => json && count > (json.match(key)?.length ?? 0)))
    return { errorMessage: `One run gave "${metric}" more than once. Only one JSON object on stdout may hold it.` };
  return {
    getMetrics: (treeName: string) => reports.flatMap(({ side, metrics }) => (side === treeName ? metrics : [])),
  };
}

export const stripRunMarkers = (stdout: string): string =>
  stdout.replace(new RegExp(`^${RUN_END_MARKER} .*\\n?\\d*`, 'gm'), '');
