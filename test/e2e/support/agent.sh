# The agent of the end-to-end tests: a real process that requests an action from its test, and runs it.
# It is a bash script because the tests make very many calls, and Node is slow to start.
# Arguments: the test's port, the script's id, then any `args` of the role. A NUL ends each field of a message.
# A test may kill any of its children, and then no incomplete request must be sent.
directory=$(pwd -P) && names=$(compgen -e) && exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
{
  printf '%s\0' "$2" $$ "$directory" $(($# - 2)) "${@:3}"
  for name in $names; do printf '%s\0' "$name=${!name}"; done
  printf '\0'
  cat || exit
  printf '\0end of request\0'
} >&3
for field in commands reply exit_code; do IFS= read -rd '' -u 3 "$field" || exit; done
exec 3>&-

[ -z "$commands" ] || sh -ec "$commands"
status=$?
[ -z "$reply" ] || printf %s "$reply" >"$CODEARMY_REPLY"
exit "${exit_code:-$status}"
