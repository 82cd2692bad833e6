# shellcheck shell=bash # __ros_mock_
{ __ros_mock_flags=$-; builtin set +v; } 2>/dev/null
# Under `bash -v` the two lines above are printed. The engine drops lines that have our prefix.
#
# Every bash on a simulated host reads this first, as BASH_ENV. It reports each command, and
# those that fail, and must leave a script's own behaviour and output as they were.
{
  __ros_mock_failed() {
    local status=$1 command=${2%%$'\n'*}
    __ros_mock_is_ours[0]=0
    case $command in
    # These repeat a failure already reported.
    return* | exit* | *'ros-notify run '*) ;;
    # These answer a question with their status, unless `set -e` makes it the script's end.
    '['* | 'test '* | '(('* | 'let '* | 'command -v '* | 'type '* | 'which '*) [[ $- != *e* ]] || __ros_mock_report "$command" ;;
    'grep '* | 'egrep '* | 'pgrep '*) [[ $status == 1 && $- != *e* ]] || __ros_mock_report "$command" ;;
    # A function that runs its arguments fails under the name of its call.
    '"$@"'*) ;;
    # With -E, the command inside `name=$(command)` has reported itself.
    *) [[ $- == *E* && $command == +([A-Za-z0-9_])=?(\")@(\$\(|\`)*[\)\`]?(\") ]] || __ros_mock_report "$command" ;;
    esac
  }

  __ros_mock_report() {
    # A ready check is meant to fail until it passes.
    [[ ! ${ROS_NOTIFY_READY_CHECK-} ]] || return 0
    # A failure at the end of a function fails each of its callers too.
    local depth=${#FUNCNAME[@]}
    if [[ $1 != "${__ros_mock_last-}" ]] || ((depth >= __ros_mock_depth)); then
      builtin printf 'failed\t%s\t%.1000s\n' "${ROS_AGENT_JOB-}" "$1" >/.ros-mock/run/calls
    fi
    __ros_mock_last=$1 __ros_mock_depth=$depth
  }

  # How many commands were reported, and the file that has sourced this one, if any has.
  __ros_mock_trace=(0 "${BASH_SOURCE[1]-/.ros-mock/}")

  # Runs before each command, with the statuses so far and the script's first arguments.
  # trace/record.rs reads what it writes. Its names must hide none of the script's.
  __ros_mock_step() {
    __ros_mock_pending[0]=
    [[ $BASH_COMMAND != set\ * ]] || __ros_mock_note_options
    [[ ${BASH_SOURCE[1]-} != /.ros-mock/* && ${BASH_SOURCE[1]-} != "${__ros_mock_trace[1]}" ]] || return 0
    [[ ! ${__ros_mock_fault[0]-} ]] || __ros_mock_arm "${BASH_LINENO[0]}" "${BASH_SOURCE[1]-}" "${BASH_LINENO[1]-}"
    [[ ! ${__ros_mock_stops[0]-} ]] || __ros_mock_stop_as_sh "${BASH_LINENO[0]}" "${#BASH_LINENO[@]}"
    __ros_mock_record "$@"
    [[ $BASH_SUBSHELL == 0 || $BASH_COMMAND != @(pidof|pgrep|ps)\ * ]] || __ros_mock_become
    [[ ${__ros_mock_pending[2]} == 0 ]] || __ros_mock_failed "${__ros_mock_pending[2]}" "$BASH_COMMAND"
    __ros_mock_pending[2]=0
  }

  # The image's sh cannot parse the block that starts at a line, which stubs/sh.rs has found.
  __ros_mock_stop_as_sh() {
    (($1 >= __ros_mock_stops[0] && $2 <= 2)) || return 0
    __ros_mock_stops[0]=
    builtin printf 'cut-off\t%s\t%s\n' "${ROS_AGENT_JOB-}" "${__ros_mock_stops[2]}" >/.ros-mock/run/calls
    builtin echo "$0: line ${__ros_mock_stops[2]%%$'\x1f'*}: syntax error near unexpected token \`('" >&"${__ros_mock_stops[1]}"
    builtin exit 2
  }

  # Bash turns the subshell of `$(pidof ...)` into that program, unless there is an ERR trap. Ours must
  # not leave a second copy of the script for it to find.
  __ros_mock_become() {
    builtin local __ros_code=${BASH_COMMAND// /} __ros_script
    [[ -f ${BASH_SOURCE[2]-} && $__ros_code != *@([\<\>]|\$?(\{)[1-9@*])* ]] || return 0
    __ros_script=$(<"${BASH_SOURCE[2]}")
    [[ ${__ros_script// /} != *@("\$($__ros_code)"|"\`$__ros_code\`")* ]] || builtin eval "exec $BASH_COMMAND"
  }

  __ros_mock_record() {
    if ((++__ros_mock_trace[0] >= 20000)) || [[ $- == *v* ]]; then
      __ros_mock_stop
      return 0
    fi
    local __ros_text=${BASH_COMMAND:0:1500} __ros_values='' __ros_rest __ros_name __ros_kind=step __ros_files
    __ros_text=${__ros_text#__ros_mock_} __ros_rest=$__ros_text
    while [[ $__ros_rest == *\$* ]] && ((${#__ros_values} < 1200)); do
      __ros_rest=${__ros_rest#*\$} __ros_name=${__ros_rest#\{} __ros_name=${__ros_name%%[!A-Za-z0-9_]*}
      case $__ros_name in
      [1-3]) __ros_values+=$'\x1f'$__ros_name=${*:__ros_name+1:1} ;;
      '' | [0-9]* | _ | RANDOM) ;;
      *) __ros_values+=$'\x1f'$__ros_name${!__ros_name+=}${!__ros_name+"${!__ros_name:0:400}"} ;;
      esac
    done
    # Only a trap can see how the last command of a shell or a subshell ends.
    if [[ $BASHPID != "${__ros_mock_added[1]}" && $__ros_text != trap?( -p*) ]]; then
      __ros_mock_own[EXIT]=
      __ros_mock_join EXIT
    fi
    # Init looks at the files and programs that a failure or a test names, and they must not change meanwhile.
    [[ $1 != *[1-9]* && $BASH_SUBSHELL == 0 && $__ros_text != @(@(\[|test )*-[a-zA-Z]|command -v|which|type|hash)\ * ]] || __ros_kind=step-and-wait
    builtin printf -v __ros_files '%s\t' "${BASH_SOURCE[@]:1:6}"
    builtin printf '%s\t%s\t%s\x1f%s\x1f%.60s\x1f%.100s\x1f%.400s\x1f%.200s\x1f%.1800s%.1400s\n' "$__ros_kind" "${ROS_AGENT_JOB-}" \
      "$$ $BASH_SUBSHELL" "$1" "${BASH_LINENO[*]:1:5}" "${FUNCNAME[*]:2:5}" "$__ros_files" "${PWD-}" "${__ros_text//$'\n'/$'\x1e'}" \
      "${__ros_values//$'\n'/$'\x1e'}" >/.ros-mock/run/calls || return 0
    [[ $__ros_kind == step ]] || builtin read -r -N 1 __ros_name </.ros-mock/run/answers || :
  }

  __ros_mock_stop() {
    [[ ${__ros_mock_trace[2]-} ]] || builtin printf 'lost\t%s\t\n' "${ROS_AGENT_JOB-}" >/.ros-mock/run/calls
    __ros_mock_trace[2]=stopped
    [[ ${__ros_mock_own[DEBUG]-}${__ros_mock_fault[0]-} ]] || builtin trap - DEBUG
  }

  # In a rehearsal, the chosen word means our stub while the shell is on the chosen line.
  # A function that runs its arguments does so for the line that called it, which is $3.
  __ros_mock_arm() {
    local __ros_file=${2##*/}
    [[ $__ros_file != @(main|bash|environment) ]] || __ros_file=
    [[ $BASH_COMMAND != '"$@"'* ]] || set -- "$3"
    if [[ $1 == "${__ros_mock_fault[0]}" && $__ros_file == "${__ros_mock_fault[1]}" ]]; then
      __ros_mock_fault[4]=armed
      builtin hash -p "${__ros_mock_fault[3]}" -- "${__ros_mock_fault[2]}" || :
    elif [[ ${__ros_mock_fault[4]-} ]]; then
      __ros_mock_fault[4]=
      builtin hash -d -- "${__ros_mock_fault[2]}" || :
    fi
  }

  # If our DEBUG handler has not had its turn, then the script's own handler has ended the shell.
  __ros_mock_ended() {
    [[ ${__ros_mock_pending[0]} ]] || return 0
    __ros_mock_record "${__ros_mock_pending[0]}" '' '' ''
    builtin printf 'halted\t%s\t\n' "${ROS_AGENT_JOB-}" >/.ros-mock/run/calls
  }

  # A server's root may raise a hard limit, and ours may not.
  ulimit() { builtin ulimit "$@" 2>/dev/null || :; }

  # The script, if it is a file.
  __ros_mock_text=('')
  if [[ -f $0 && $0 != */bash ]]; then __ros_mock_text=("$(<"$0")"); fi

  # The system's own scripts are not the template's. And a trap would stop `sh -c FILE` from
  # becoming FILE, which Cloud Assistant's kill relies on.
  if [[ ${BASH_EXECUTION_STRING-a b} == *[[:space:]]* && ($0 != /usr/bin/* || $0 == */bash) ]]; then
    # shellcheck source=crates/guest/src/traps.bash
    . /.ros-mock/traps.bash
    __ros_mock_trace[3]=${BASH_EXECUTION_STRING-}
    builtin printf 'shell\t%s\t%s\x1f%.3900s\n' "${ROS_AGENT_JOB-}" "$$ $PPID" "${__ros_mock_trace[3]//$'\n'/$'\x1e'}" >/.ros-mock/run/calls
  fi

  # SECONDS must follow the clock's jumps. Only where it is used, since a function is not quite a program.
  if [[ ${__ros_mock_text[0]} == *SECONDS* ]]; then
    sleep() {
      { local - status=0 real skipped && set +x; } 2>/dev/null
      [[ ${__ros_mock_skipped-} ]] || { printf -v real '%(%s)T' -1 && __ros_mock_skipped=$(($(date +%s) - real)); }
      command sleep "$@" || status=$?
      printf -v real '%(%s)T' -1 && skipped=$(($(date +%s) - real))
      SECONDS=$((SECONDS + skipped - __ros_mock_skipped)) __ros_mock_skipped=$skipped
      return "$status"
    }
  fi

  unset __ros_mock_text

  # shellcheck source=/dev/null
  if [[ -e /.ros-mock/run/overrides.bash ]]; then . /.ros-mock/run/overrides.bash; fi

  # shellcheck source=/dev/null
  if [[ -e /.ros-mock/run/fault.bash ]]; then . /.ros-mock/run/fault.bash; fi
  # The table of programs takes no path, so that needs a function.
  if [[ ${__ros_mock_fault[2]-} == */* ]]; then
    eval "${__ros_mock_fault[2]}"'() {
      if [[ ${__ros_mock_fault[4]-} ]]; then "${__ros_mock_fault[3]}"; else command "${__ros_mock_fault[2]}" "$@"; fi
    }'
  fi

  # Called as sh, bash would not have read this file. So /bin/sh starts it as bash, and asks for this.
  if [[ -n ${ROS_MOCK_AS_SH-} ]]; then
    # A script that asks whether it runs under bash must get dash's answer.
    [[ $ROS_MOCK_AS_SH != dash ]] || unset BASH BASH_VERSION
    [[ ! ${ROS_MOCK_SH_STOPS-} ]] || read -r '__ros_mock_stops[0]' '__ros_mock_stops[1]' '__ros_mock_stops[2]' <<<"$ROS_MOCK_SH_STOPS"
    unset ROS_MOCK_AS_SH ROS_MOCK_SH_STOPS
    set -o posix
  fi

  [[ $__ros_mock_flags != *v* ]] || builtin set -v
  unset __ros_mock_flags

  # Last, since the traps would see all that follows. The options let them see into functions.
  if [[ ${__ros_mock_trace[3]+set} ]]; then
    [[ ! -f $0 || $0 == */bash ]] || __ros_mock_add_option E
    __ros_mock_add_option T
    __ros_mock_join ERR
    __ros_mock_join DEBUG
  fi
} 2>/dev/null
