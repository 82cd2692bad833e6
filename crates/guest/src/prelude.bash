# shellcheck shell=bash
# Every bash on a simulated host reads this first, as BASH_ENV. It reports the commands that fail,
# and must leave a script's own behaviour and output as they were.
{
  __ros_mock_failed() {
    local status=$1 command=${2%%$'\n'*}
    case $command in
    # These repeat a failure already reported.
    return* | exit* | *'ros-notify run '*) ;;
    # These answer a question with their status, unless `set -e` makes it the script's end.
    '['* | 'test '* | '(('* | 'let '* | 'command -v '* | 'type '* | 'which '*) [[ $- != *e* ]] || __ros_mock_report "$command" ;;
    'grep '* | 'egrep '* | 'pgrep '*) [[ $status == 1 && $- != *e* ]] || __ros_mock_report "$command" ;;
    # With -E, the command inside `name=$(command)` has reported itself.
    *) [[ $- == *E* && $command == +([A-Za-z0-9_])=?(\")@(\$\(|\`)*[\)\`]?(\") ]] || __ros_mock_report "$command" ;;
    esac
  }

  __ros_mock_report() {
    # A failure at the end of a function fails each of its callers too.
    local depth=${#FUNCNAME[@]}
    if [[ $1 != "${__ros_mock_last-}" ]] || ((depth >= __ros_mock_depth)); then
      builtin printf 'failed\t%s\t%.1000s\n' "${ROS_AGENT_JOB-}" "$1" >/.ros-mock/run/calls
    fi
    __ros_mock_last=$1 __ros_mock_depth=$depth
  }

  # A server's root may raise a hard limit, and ours may not.
  ulimit() { builtin ulimit "$@" 2>/dev/null || :; }

  # The system's own scripts are not the template's. And a trap would stop `sh -c FILE` from
  # becoming FILE, which Cloud Assistant's kill relies on.
  if [[ ${BASH_EXECUTION_STRING-a b} == *[[:space:]]* && ($0 != /usr/bin/* || $0 == */bash) ]]; then
    trap '{ __ros_mock_failed "$?" "$BASH_COMMAND" "$_"; } 2>/dev/null' ERR
    # To see into functions. A script with an ERR trap of its own would have that one spread too.
    if [[ -f $0 && $0 != */bash && $(<"$0") != *trap*ERR* ]]; then set -E; fi
  fi

  # SECONDS must follow the clock's jumps. Only where it is used, since a function is not quite a program.
  if [[ -f $0 && $0 != */bash && $(<"$0") == *SECONDS* ]]; then
    sleep() {
      { local - status=0 real skipped && set +x; } 2>/dev/null
      [[ ${__ros_mock_skipped-} ]] || { printf -v real '%(%s)T' -1 && __ros_mock_skipped=$(($(date +%s) - real)); }
      command sleep "$@" || status=$?
      printf -v real '%(%s)T' -1 && skipped=$(($(date +%s) - real))
      SECONDS=$((SECONDS + skipped - __ros_mock_skipped)) __ros_mock_skipped=$skipped
      return "$status"
    }
  fi

  # shellcheck source=/dev/null
  if [[ -e /.ros-mock/run/overrides.bash ]]; then . /.ros-mock/run/overrides.bash; fi

  # Called as sh, bash would not have read this file. So /bin/sh starts it as bash, and asks for this.
  if [[ -n ${ROS_MOCK_AS_SH-} ]]; then
    unset ROS_MOCK_AS_SH
    set -o posix
  fi
} 2>/dev/null
