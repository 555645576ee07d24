#!/bin/sh
# A fake agent. The task's title selects its action: "sleep 8", "write 20000" (lines), "print 20" (lines), "files 3",
# "edit f7" (a file that others edit too), "block" (ask for a person) or "instant".
if [ "$CODEARMY_ROLE" != executor ] && [ "$CODEARMY_ROLE" != debugger ]; then
  echo '{"verdict":"approve"}' >"$CODEARMY_REPLY"
  exit
fi
while read -r line; do
  case $line in "## Task $CODEARMY_TASK: "*) set -- ${line#*: }; break ;; esac
done
if [ "$1" = block ]; then
  echo '{"status":"blocked","blocked":{"reason":"Which way?"}}' >"$CODEARMY_REPLY"
  exit
fi
echo "start $CODEARMY_TASK" >>"$BENCH_LOG"
[ -d done ] || mkdir done
file=$CODEARMY_TASK
[ "$1" != edit ] || file=$2
echo "$CODEARMY_TASK" >"done/$file"
case $1 in
  sleep) sleep "$2" ;;
  write) seq -f "$CODEARMY_TASK line %g" "$2" >"$CODEARMY_TASK.txt" ;;
  print) seq -f '%099g' "$2" ;;
  files) for i in $(seq "$2"); do seq -f "export const v%g = $i;" 30 >"done/$i.js"; done ;;
  # Two such tasks pass alone and fail together. The one that is rejected removes its file.
  clash) if [ "$CODEARMY_ATTEMPT" = 1 ]; then : >"clash-$CODEARMY_TASK"; else rm "clash-$CODEARMY_TASK"; fi ;;
esac
echo "end $CODEARMY_TASK" >>"$BENCH_LOG"
