import which from 'which';
import { quoteShellArgument } from './quote.ts';

const SYSTEM_PATH = '/usr/bin:/bin';

/** Seconds after the program's exit until its process group is killed, and then until its streams are abandoned. */
const DRAIN_SECONDS = 0.5;
const ABANDON_SECONDS = 3;

/** macOS has no `setsid`. With job control on, bash starts each command in a new process group. */
export const JOB_CONTROL_PREFIX = `/bin/bash --posix -c 'exec 9>&2 2>/dev/null; set -m
"$@" 2>&9 9>&- & trap "" TERM INT HUP; wait $!' bash`;

// Descriptor 3 is stdin, 4 and 5 are the log files, 6 carries events to the monitor, and 7 is the stdout pipe.
// The program runs in the foreground, because a shell starts background commands with SIGINT ignored.
// Redirections get an `exec` of their own, because bash 3.2 would leak its saved descriptors to the program.
const LEADER = 'echo group $$ >&6 && exec <&3 3<&- 4>&- 5>&- 6>&- 7>&- && exec "$@"';

// The monitor has its own process group too. If the supervisor's group is killed, it reads EOF and ends the program's.
const MONITOR = `trap "" TERM INT HUP
group= code=137 open=3
kill_group() { [ -z "$group" ] || kill -s KILL -- -$group; }
while [ $open -gt 0 ] && read -r event value; do
  case $event in
    group) group=$value;;
    exit) code=$value open=$((open - 1));;
    closed) open=$((open - 1));;
    drained) kill_group;;
    abandoned) break;;
  esac
done
kill_group
exit $code`;

/**
 * The command prefix that runs a program as CI does: as the leader of a new process group, with pipes for stdout and
 * stderr. So its `kill 0` does not reach the supervisor, and reopening `/dev/stderr` does not truncate the log file.
 * The prefix exits with the program's status once the pipes are closed or `ABANDON_SECONDS` have passed. Its caller
 * must then kill its process group, which holds the timer and any relay that is still open.
 */
export const buildIsolationPrefix = (newGroupPrefix = findNewGroupPrefix()): string[] => [
  '/bin/sh',
  '-c',
  `exec 3<&0 4>&1 5>&2 2>/dev/null
trap : TERM INT HUP
relay() { { (trap "" TERM INT HUP; PATH=${SYSTEM_PATH}:$PATH; cat <&8; echo closed >&6) & } 8<&0; }
timer() {
  PATH=${SYSTEM_PATH}:$PATH
  sleep ${DRAIN_SECONDS}; echo drained; sleep ${ABANDON_SECONDS}; echo abandoned
}
{ { {
  trap : TERM INT HUP
  exec 8>&1 >&6
  (exec >&7 2>&8 8>&-; exec ${newGroupPrefix} /bin/sh -c '${LEADER}' sh "$@")
  echo exit $?
  exec 3<&- 4>&- 5>&- 7>&- 8>&-
  timer &
} | relay >&5 7>&-; } 7>&1 | relay >&4; } 6>&1 | ${newGroupPrefix} /bin/sh -c '${MONITOR}'`,
  'sh',
];

let cachedPrefix: string | undefined;

function findNewGroupPrefix(): string {
  if (cachedPrefix) return cachedPrefix;
  const setsid = which.sync('setsid', { path: `${SYSTEM_PATH}:${process.env.PATH}`, nothrow: true });
  cachedPrefix = setsid ? quoteShellArgument(setsid) : JOB_CONTROL_PREFIX;
  return cachedPrefix;
}
