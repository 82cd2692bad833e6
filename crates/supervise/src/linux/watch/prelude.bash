# shellcheck shell=bash
# A watched bash reads this first, as BASH_ENV. It writes a record before each command, and must
# leave all that the script can see as it was. prelude.rs fills in the words that start with
# WATCH_, and says what each descriptor is for.
#
# - Stderr is /dev/null throughout, which keeps this code out of `set -x`.
# - Each call ends in "$_", which leaves that variable as it was.
# - State is in arrays, which `set -a` cannot export.
# - There is no ERR trap: it misses pipelines, and many scripts have their own.
{
  __ros_watch_before=("$_" "$-")
  set +a
  # shell.rs may have put an empty one in the environment. In bash 4.2, a function that is defined
  # while it is so takes an element from it at each call.
  [[ ${BASH_SOURCE-} ]] || BASH_SOURCE=(prelude)
} 2>/dev/null
{
  # The version, as in 402 for 4.2, and how far its count of lines is behind. Before 5.1, bash counts
  # the lines of `-c` from 0.
  __ros_watch_bash=("$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))")
  __ros_watch_bash[1]=$((__ros_watch_bash[0] < 501 && WATCH_IS_TEXT))
  # "|" for each line that needs a close look. Letters say why: "p" for a pipeline, "e" if `set -e`
  # would misjudge it, and "s" if it names a secret.
  __ros_watch_lines=(WATCH_LINES)
  # The process that wrote the latest record, a mark that the next command needs a close look, and
  # one that a secret may have changed. Then, for a long loop that additions.rs has marked, how many
  # more of its commands are watched, and the function to call after it.
  __ros_watch_pid=(0 '' '' '' __ros_watch_resume)
  # The process whose EXIT trap is taken, and a mark that the trap is ours.
  __ros_watch_exit=(0)
  # The code of the first failure in the latest pipeline, other than a closed pipe's 141.
  __ros_watch_code=(0)
  # How many questions were asked, and the code to exit with once the script's own trap has ended.
  __ros_watch_strict=(0 0)

  # A mark that `set -e` is ours, and the depth of calls at which we have turned it off.
  __ros_watch_errexit=('')

  # The program that stands in for curl, if the script has a handle, and a mark that it is in place.
  __ros_watch_curl=(WATCH_STAND_IN)

  # The command with which we set and read traps. This is a hook: a BASH_ENV that needs traps of its
  # own may put a function here that runs both.
  ROS_NOTIFY_TRAP=(builtin trap)

  # It runs before every command, so all that can wait is elsewhere. Opening /proc fails once the
  # supervisor has gone, when a write could kill the script.
  __ros_watch() {
    builtin printf 'WATCH_MARK c %s\t%.200q\t%.200q\t%s %s %s %s %s %s %s %s %s %s %s %s\n' \
      "${__ros_watch_pid[0]} $((__ros_watch_pid[0] = BASHPID)) ${BASH_LINENO[0]} ${#BASH_LINENO[@]} $- $?" \
      "${BASH_SOURCE[1]-}" "$BASH_COMMAND" "${PIPESTATUS[@]}"
    case ${__ros_watch_pid[1]-}${__ros_watch_lines[BASH_LINENO]-}$BASH_COMMAND in
    \|* | *trap* | *set\ * | *\$-* | *\{-* | *SHELLOPTS* | *shopt* | *XTRACEFD*) __ros_watch_closely ;;
    curl\ * | *command\ -[vV]* | *type\ * | hash* | *PATH*) __ros_watch_closely ;;
    esac
  } 244</proc/WATCH_SUPERVISOR >&241

  # Fails where the command could not run as it would unwatched.
  __ros_watch_closely() {
    if [[ ${__ros_watch_pid[1]-} ]]; then
      builtin set -T
      __ros_watch_pid[1]=
      [[ ! ${__ros_watch_pid[2]-} ]] || __ros_watch_secrets
    fi
    if [[ ${__ros_watch_lines[BASH_LINENO[1]]-} == *s* ]]; then
      __ros_watch_secrets
      __ros_watch_pid[1]='|' __ros_watch_pid[2]=again
    fi
    [[ ! ${__ros_watch_curl[0]} ]] || __ros_watch_stand_in
    [[ ! ${__ros_watch_pid[3]} ]] || __ros_watch_count
    [[ ! ${__ros_watch_errexit[0]} ]] || __ros_watch_spare
    # Only a trap can see how a pipeline ends that is the last command of its shell.
    if [[ ${__ros_watch_lines[BASH_LINENO[1]]-} == *[pe]* && ${__ros_watch_exit[0]} != "$BASHPID" ]]; then
      ((__ros_watch_bash[0] >= 404)) || __ros_watch_keep_traps
      "${ROS_NOTIFY_TRAP[@]}" -- "${__ros_watch_at_the_end[0]}" EXIT
      __ros_watch_exit=("$BASHPID" ours)
    fi
    [[ $- != *v* ]] || return 1
    case $BASH_COMMAND in
    *BASH_XTRACEFD=* | export*SHELLOPTS* | declare*SHELLOPTS* | shopt*extdebug*) return 1 ;;
    *trap\ -p* | *trap\)* | *trap\`* | trap | trap\ [0-9]\>* | trap\ \>*)
      [[ $BASH_COMMAND == *'trap -p '[A-Z0-9]* && $BASH_COMMAND != *@(DEBUG|RETURN)* ]] || return 1
      __ros_watch_free_exit
      ;;
    trap\ * | builtin\ trap\ * | command\ trap\ *) __ros_watch_own_trap " ${BASH_COMMAND##*[\'\"]} " ;;
    set\ --*) ;;
    set\ [-+]o | set\ [-+]o\ \>* | shopt\ -*o*) [[ $BASH_COMMAND != shopt*\ -*s*@(verbose|functrace)* ]] && __ros_watch_hide ;;
    set\ *)
      # An option may also come from a variable, which only the next command can see.
      __ros_watch_pid[1]='|'
      [[ $BASH_COMMAND != *@(\ -*([a-zA-Z])[vT]|verbose|functrace)* ]]
      ;;
    *\$-* | *\$\{-* | *SHELLOPTS*) __ros_watch_hide ;;
    esac
  }

  # Has bash start our program for curl: see curl_stand_in.rs. A command that looks a program up
  # must not find ours, and bash forgets it when PATH is set.
  __ros_watch_stand_in() {
    case $BASH_COMMAND in
    *command\ -[vV]* | *type\ * | hash* | *PATH*)
      __ros_watch_step_aside
      __ros_watch_pid[1]='|'
      ;;
    *)
      [[ ! ${__ros_watch_curl[1]-} && $- == *h* && -x ${__ros_watch_curl[0]} ]] || return 0
      builtin type -P curl >/dev/null || return 0
      builtin hash -p "${__ros_watch_curl[0]}" curl
      __ros_watch_curl[1]=1
      ;;
    esac
  }

  __ros_watch_step_aside() {
    [[ ! ${__ros_watch_curl[1]-} ]] || builtin hash -d curl || builtin :
    __ros_watch_curl[1]=
  }

  __ros_watch_count() {
    __ros_watch_pid[1]='|' __ros_watch_pid[3]=$((__ros_watch_pid[3] - 1))
    [[ ${__ros_watch_pid[3]} != 0 ]] || "${ROS_NOTIFY_TRAP[@]}" - DEBUG
  }

  # Returns $1, which is the status of the loop.
  __ros_watch_resume() {
    builtin set -- "$1" "${__ros_watch_pid[3]}"
    __ros_watch_pid[2]=again __ros_watch_pid[3]=
    [[ $2 != 0 ]] || "${ROS_NOTIFY_TRAP[@]}" -- "{ __ros_watch ${__ros_watch_trap[0]}" DEBUG
    return "$1"
  }

  # Tells the supervisor what to mask. A script may work its secrets out, so its text is not enough.
  __ros_watch_secrets() {
    builtin printf 'WATCH_MARK secret 0\t%.2000q\n' WATCH_SECRETS
    __ros_watch_pid[2]=
  }

  # Turns our `set -e` off for a command, or a call, whose status the script goes on to read.
  __ros_watch_spare() {
    if [[ $BASH_COMMAND == set\ *@([-+]*([a-zA-Z])e|errexit)* ]]; then
      [[ ! ${__ros_watch_errexit[1]-} ]] || builtin set -e
      __ros_watch_errexit=('')
      return
    fi
    if ((${#BASH_LINENO[@]} <= ${__ros_watch_errexit[1]:-0})); then
      builtin set -e
      __ros_watch_errexit[1]=
    fi
    if [[ $- == *e* && ${__ros_watch_lines[BASH_LINENO[2]]-} == *e* && ${BASH_SOURCE[3]-} == @(|"$0"|main|environment|bash) ]]; then
      builtin set +e
      __ros_watch_errexit[1]=${#BASH_LINENO[@]}
    fi
    [[ ! ${__ros_watch_errexit[1]-} ]] || __ros_watch_pid[1]='|'
  }

  # Before 4.4, the first trap that is set in a subshell erases the DEBUG and ERR traps there.
  __ros_watch_keep_traps() {
    [[ $BASHPID != "$$" ]] || return 0
    __ros_watch_err=('')
    [[ $- != *E* ]] || __ros_watch_err=("$("${ROS_NOTIFY_TRAP[@]}" -p ERR)")
    "${ROS_NOTIFY_TRAP[@]}" -- "{ __ros_watch ${__ros_watch_trap[0]}" DEBUG
    builtin eval "${__ros_watch_err[0]}"
  }

  # Takes what follows the last quote of a `trap` command. If that is nothing, any name may be meant.
  __ros_watch_own_trap() {
    [[ $BASH_COMMAND != *[\ \'\"]@(DEBUG|RETURN|debug|return)?([\'\"]) && $1 != *\ @(DEBUG|RETURN)\ * ]] || return 1
    # In bash 4, any DEBUG trap changes the BASH_COMMAND that the script's own traps read.
    ((__ros_watch_bash[0] >= 500 || !WATCH_READS_COMMAND)) || return 1
    ((__ros_watch_bash[0] >= 404)) || "${ROS_NOTIFY_TRAP[@]}" -- "{ __ros_watch ${__ros_watch_trap[0]}" DEBUG
    if [[ $BASH_COMMAND == 'trap - EXIT' ]]; then
      __ros_watch_exit=(0)
    elif [[ $1 == *@(\ @(EXIT|exit|Exit|0)\ |\$)* || $1 == '  ' ]]; then
      __ros_watch_free_exit
      __ros_watch_exit=("$BASHPID")
    fi
  }

  __ros_watch_free_exit() {
    [[ ${__ros_watch_exit[0]} == "$BASHPID" && ${__ros_watch_exit[1]-} ]] || return 0
    "${ROS_NOTIFY_TRAP[@]}" - EXIT
    __ros_watch_exit=(0)
  }

  # Turns our option off for one command.
  __ros_watch_hide() {
    builtin set +T
    __ros_watch_pid[1]='|'
  }

  # A function cannot remove the RETURN trap, so this one fails to have its caller do it.
  __ros_watch_stop() {
    ((!WATCH_LOOKS_UP)) || __ros_watch_step_aside
    __ros_watch_free_exit
    [[ ! ${__ros_watch_errexit[1]-} ]] || builtin set -e
    "${ROS_NOTIFY_TRAP[@]}" - DEBUG
    builtin set +T
    if [[ -e /proc/WATCH_SUPERVISOR ]]; then builtin printf 'WATCH_MARK stop %s\n' "$BASHPID" >&241; fi
    command exec 241>&- 243<&-
    [[ ! -e /proc/WATCH_SUPERVISOR ]]
  }

  # Only the supervisor knows whether what failed was a condition. Subshells may ask at once, and
  # share one pipe for the answers. So each is one byte, with the tag of its question: see hub.rs.
  __ros_watch_ask() {
    builtin local answer=0 tag=$(((BASHPID + 7 * ++__ros_watch_strict[0]) % 30 + 11))
    while ((answer / 3 != tag)); do
      builtin printf 'WATCH_MARK ask %s %s\n' "$BASHPID" "$tag" 244</proc/WATCH_SUPERVISOR >&241 || return 0
      builtin read -r -N 1 -u 243 answer || return 0
      builtin printf -v answer %d "'$answer"
    done
    case $((answer % 3)) in
    1) return "${__ros_watch_code[0]}" ;;
    2) __ros_watch_strict[1]=${__ros_watch_code[0]} ;;
    esac
  }

  # Moves descriptor $1 to $2, where no program will inherit it. Bash has no word for that, but it
  # gives the flag to the copies that it saves, and to copies of those.
  __ros_watch_keep() {
    local fd
    { { for fd in {10..60}; do
      if [[ /proc/self/fd/$fd -ef /proc/self/fd/$1 ]]; then eval "exec $2<&$fd" && break; fi
    done; } <&-; } <&"$1"
    eval "exec $1<&-"
  }

  # The DEBUG trap runs before this one's first command, which is all that most scripts need of it.
  # It has no `((`, which before 5.0 would become the script's BASH_COMMAND.
  # shellcheck disable=SC2016
  __ros_watch_at_the_end=('{ builtin test "${__ros_watch_strict[1]}" = 0;} 2>/dev/null||builtin exit "${__ros_watch_strict[1]}"')
  # shellcheck disable=SC2016
  __ros_watch_trap=('"$_"||__ros_watch_stop "$_"||"${ROS_NOTIFY_TRAP[@]}" - DEBUG RETURN')
  if [[ -n ${ROS_WATCH_STRICT-} ]]; then
    # shellcheck disable=SC2016
    __ros_watch_trap=('"$((__ros_watch_code=0${PIPESTATUS[@]/#/,__ros_watch_code=__ros_watch_code%141?__ros_watch_code:}))" '"${__ros_watch_trap[0]}"';((!__ros_watch_code))||__ros_watch_ask "$_";} 2>/dev/null||builtin exit "$?"')
  else
    __ros_watch_trap[0]+=';} 2>/dev/null'
  fi

  # Before 4.3, the LINENO of an ERR trap is that of the last command that ran, even in our functions.
  # shellcheck disable=SC2016
  ((__ros_watch_bash[0] >= 403)) || __ros_watch_trap[0]+=';{ builtin : "$_";} 2>/dev/null'

  __ros_watch_keep 245 241
  if [[ -e /proc/self/fd/246 ]]; then __ros_watch_keep 246 243; fi
  exec 240<&-

  # What bash would have done by itself.
  unset BASH_ENV
  if [[ -n ${ROS_WATCH_BASH_ENV+set} ]]; then export BASH_ENV=$ROS_WATCH_BASH_ENV; fi
  __ros_watch_before+=("${ROS_WATCH_STRICT-}" "${ROS_WATCH_AS_SH-}" '')
  unset ROS_WATCH_BASH_ENV ROS_WATCH_STRICT ROS_WATCH_AS_SH
  if [[ ${__ros_watch_before[1]} == *a* ]]; then set -a; fi
  if [[ ${__ros_watch_before[3]} ]]; then
    if [[ $0 == bash ]] && ((BASH_VERSINFO[0] >= 5)); then BASH_ARGV0=${__ros_watch_before[3]}; fi
    set -o posix
  elif [[ ${BASH_ENV-} ]]; then
    eval "__ros_watch_before[4]=\"$BASH_ENV\""
    # shellcheck source=/dev/null
    if [[ -e ${__ros_watch_before[4]} ]]; then . "${__ros_watch_before[4]}" 2>&241; fi
    __ros_watch_before[4]=$("${ROS_NOTIFY_TRAP[@]}" -p DEBUG RETURN EXIT)
  fi

  if [[ ${__ros_watch_before[2]} ]]; then
    [[ $- == *e* ]] || __ros_watch_errexit=(ours)
    set -e
  fi
  # A login shell's profile may start other shells before the script does.
  if [[ $PPID == WATCH_SUPERVISOR && $- != *v* && ${__ros_watch_before[1]} != *T* && ! ${__ros_watch_before[4]} ]]; then
    builtin printf 'WATCH_MARK start %s %s\n' "$$" "${__ros_watch_bash[1]}" >&241
    __ros_watch_pid[1]='|'
    set -T
    "${ROS_NOTIFY_TRAP[@]}" -- "${__ros_watch_at_the_end[0]}" RETURN
    "${ROS_NOTIFY_TRAP[@]}" -- "{ __ros_watch ${__ros_watch_trap[0]}" DEBUG
  fi
  : "${__ros_watch_before[0]}"
} 2>/dev/null
