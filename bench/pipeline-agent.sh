#!/bin/sh
# The fake agent of the pipeline workload. It executes for 4 s and reviews for 3 s. The tasks in $BENCH_REWORKS are sent
# back once, and a rework takes 2 s. A task fails unless its worktree holds the work of its dependency.
task=$CODEARMY_TASK
verdict=approve
[ -z "$task" ] || echo "$CODEARMY_ROLE $task" >>"$BENCH_LOG"
case $CODEARMY_ROLE in
  executor | debugger)
    index=${task#*-}
    [ "$index" = 1 ] || [ -e "${task%-*}-$((index - 1)).txt" ] || exit 1
    if [ -e "$task.txt" ]; then sleep 2; else sleep 4; fi
    echo "attempt $CODEARMY_ATTEMPT" >"$task.txt"
    exit
    ;;
  reviewer)
    sleep 3
    case " $BENCH_REWORKS " in *" $task "*) [ "$CODEARMY_ATTEMPT" != 1 ] || verdict=rework ;; esac
    ;;
esac
echo "{\"verdict\":\"$verdict\",\"summary\":\"Scripted\"}" >"$CODEARMY_REPLY"
