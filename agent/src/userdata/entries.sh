# shellcheck shell=sh
# The head of the script that runs the entries of a bootcmd or a runcmd.

# Takes an entry's number and text. Once the entries so far are whole commands, it stores them under
# that number. An open `if`, here-document or continued line would swallow the closing brace of the
# test. $3 says that no more follow, and then what is still open is an error.
ros_agent_open='' ros_agent_first=1
ros_agent_add() {
  ros_agent_open="$ros_agent_open$2
"
  ros_agent_at="entries $ros_agent_first to $1"
  [ "$ros_agent_first" != "$1" ] || ros_agent_at="entry $1"
  if ! printf '{ :\n%s}\n' "$ros_agent_open" | /bin/sh -n 2>/dev/null; then
    [ "${3-}" ] || return 0
    echo "syntax error in $ros_agent_at, or something there is never closed" >&2
    exit 2
  fi
  eval "ros_agent_text_$1=\$ros_agent_open ros_agent_at_$1=\$ros_agent_at"
  ros_agent_open='' ros_agent_first=$(($1 + 1))
}

# For entries that have turned `set -e` off.
ros_agent_check() { [ "$1" = 0 ] || exit "$1"; }

ros_agent_report() { [ "$1" = 0 ] || echo "$2 $ros_agent_at failed with exit code $1" >&2; }
