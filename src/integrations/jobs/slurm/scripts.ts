import * as z from 'zod';
import { Cluster } from '../../../engine/jobs/schema.ts';
import { quoteShellArgument } from '../../../platform/process/quote.ts';
import { quoteRemotePath } from './host.ts';

/** `name` is the Slurm job's name and directory. It identifies the job, since ids are reused or lost in a crash. */
export const SlurmSubmission = z.object({ cluster: Cluster, name: z.string() });
export type SlurmSubmission = z.infer<typeof SlurmSubmission>;

/** The limit for each stream in one poll. Older output beyond it is skipped. */
const MAX_OUTPUT_BYTES = 32 * 2 ** 20;

/** The most time that an attempt can leave unrecorded, if its node fails. */
const HEARTBEAT_SECONDS = 10;

/**
 * The script that Slurm runs. If two copies are queued, only the one that creates `claim` runs the command. The exit
 * status is written to a file, because Slurm purges a job minutes after it ends. A command that received SIGTERM has
 * not finished, even if it then exits 0.
 *
 * A background loop records SIGTERM and each attempt's elapsed seconds. The script's own trap runs only once the
 * command has ended, which may be never: SIGKILL follows.
 */
export const BATCH_SCRIPT = `#!/bin/bash -l
cd "$1" || exit
mkdir claim 2>/dev/null && echo "$SLURM_JOB_ID|$SLURMD_NODENAME" >claim/by
[ "$(cut -d '|' -f 1 claim/by)" = "$SLURM_JOB_ID" ] || exit 0
rm -f exit signal
SECONDS=0 signalled= attempt=elapsed.$(printf %05d "\${SLURM_RESTART_COUNT:-0}")
record_time() { echo $SECONDS >new.$BASHPID && mv new.$BASHPID $attempt; }
record_signal() { record_time; echo TERM >signal; }
trap signalled=1 TERM
(
  trap record_signal TERM
  while kill -0 $$; do record_time; sleep ${HEARTBEAT_SECONDS} & wait $!; done
) >/dev/null 2>&1 &
recorder=$!
disown
(
  export SLURM_EXPORT_ENV=ALL CODEARMY_RESULTS="$PWD/results"
  mkdir -p results && cd work && . ../command.sh
) >>stdout
code=$?
kill -KILL $recorder 2>/dev/null
if [ -n "$signalled" ]; then record_signal
else record_time; rm -f signal; echo "$code|$SECONDS" >exit.new && mv exit.new exit; fi
exit $code
`;

const quoteJobDirectory = ({ cluster, name }: SlurmSubmission): string => quoteRemotePath(`${cluster.workdir}/${name}`);

/** Creates the job directory atomically, and never replaces an existing one. */
export function buildUnpackCommand(submission: SlurmSubmission): string {
  const mkdirCommand = `mkdir -p ${quoteRemotePath(submission.cluster.workdir)} && mkdir -m 700 "$d.part$$"`;
  const moveCommand = '{ [ -d "$d" ] || mv "$d.part$$" "$d"; }';
  return `d=${quoteJobDirectory(submission)}; ${mkdirCommand} && tar -xzf - -C "$d.part$$" && ${moveCommand}`;
}

/** tar exits 1 if a file seems to change as it is read, which on a shared disk is common and harmless. */
export const buildPackResultsCommand = (submission: SlurmSubmission): string =>
  `cd ${quoteJobDirectory(submission)}/results || exit; chmod -R u+rX .; tar -czf - . || [ $? = 1 ]`;

/** Exits with an error if `squeue` fails, because a failed query does not prove that the job is absent. */
const buildQueueQuery = ({ name }: SlurmSubmission): string =>
  `queue=$(SQUEUE_FEDERATION=1 squeue -h -a -t all -u "$(id -u)" -n ${name} -o '%i|%T|%M|%N|%r') || exit`;

export function buildSubmitScript(submission: SlurmSubmission): string {
  const requiredOptions = `--parsable --export=NONE -J ${submission.name} -D "$PWD" -o stderr --open-mode=append`;
  // A requeued job restarts from the beginning, so requeuing is off unless `sbatchArgs` enables it.
  const options = `--no-requeue ${submission.cluster.sbatchArgs.map(quoteShellArgument).join(' ')} ${requiredOptions}`;
  return `cd ${quoteJobDirectory(submission)} || exit
${buildQueueQuery(submission)}
if [ -z "$queue" ] && [ ! -e submitted ] && [ ! -e claim ]; then
  if id=$(sbatch ${options} job.sh "$PWD" 2>sbatch.err); then echo "\${id%%;*}" >submitted
  else emit refused "$(tr '\\n' ' ' <sbatch.err)"; fi
fi`;
}

/** Queries Slurm before it reads the files, so that the files of a job in a terminal state are complete. */
export function buildPollScript(submission: SlurmSubmission, offsets: { stdout: number; stderr: number }): string {
  return `${buildQueueQuery(submission)}
rows() { while read -r row; do [ -z "$row" ] || emit "$1" "$row"; done; }
rows queue <<<"$queue"
if ! error=$(LC_ALL=C ls -d ${quoteJobDirectory(submission)} 2>&1); then
  [[ $error == *'No such file'* ]] && exit 0
  echo "$error" >&2 && exit 1
fi
cd ${quoteJobDirectory(submission)} || exit
for file in submitted claim/by exit signal; do [ ! -s $file ] || emit $file "$(cat $file)"; done
cat elapsed.* 2>/dev/null | rows elapsed
[ ! -s signal ] || grep -a '[*] JOB .* CANCELLED AT' stderr | tail -n 1 | rows termination
if ! grep -qv -e '|REVOKED|' -e '^$' <<<"$queue"; then
  # MaxQueryTimeRange may refuse a query by time, but not one by id.
  id=$(cat claim/by submitted 2>/dev/null | head -n 1 | cut -d '|' -f 1)
  if [ -n "$id" ]; then filter=(-j "$id"); else filter=(-S now-7days); fi
  SACCT_FEDERATION=1 sacct -nPXD --name ${submission.name} "\${filter[@]}" -o JobIDRaw,State,Elapsed,NodeList \\
    2>/dev/null | rows accounted
fi
[ -z "$(ls -A results 2>/dev/null)" ] || emit results "$(du -sk results | cut -f 1)"
output() {
  [ -f $1 ] || return 0
  size=$(($(wc -c <$1)))
  from=$((size - ${MAX_OUTPUT_BYTES} > $2 ? size - ${MAX_OUTPUT_BYTES} : $2))
  [ $size -le $from ] || emit $1 "$from|$(tail -c +$((from + 1)) $1 | head -c $((size - from)) | base64 | tr -d '\\n')"
}
output stdout ${offsets.stdout}
output stderr ${offsets.stderr}`;
}

export const buildCancelScript = ({ name }: SlurmSubmission): string => `scancel -u "$(id -u)" -n ${name} || exit`;

/** Also cancels any job that still has the name: a duplicate, or the job of a deleted run. */
export const buildCleanUpScript = (
  submission: SlurmSubmission,
  keepsResults: boolean,
): string => `dir=${quoteJobDirectory(submission)}
${buildCancelScript(submission)}
${keepsResults ? '[ ! -d "$dir/results" ] || mv "$dir/results" "$dir.results" || exit' : ''}
rm -rf "$dir" "$dir".part* || { chmod -R u+rwx "$dir"; rm -rf "$dir"; }
exit 0`;

/** Has no side effects: `--test-only` queues no job. */
export const buildCheckScript = ({ workdir, sbatchArgs }: Cluster): string => `dir=${quoteRemotePath(workdir)}
until [ -e "$dir" ]; do dir=$(dirname "$dir"); done
[ -d "$dir" ] && [ -w "$dir" ] || { echo "$dir is not a writable directory" >&2; exit 1; }
sbatch ${sbatchArgs.map(quoteShellArgument).join(' ')} --test-only --wrap true || exit
emit version "$(sbatch --version)"`;
