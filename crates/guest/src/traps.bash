# shellcheck shell=bash
# Bash has one handler for each trap, and prelude.bash needs DEBUG, ERR and EXIT. So `trap` is a
# function here. It keeps the script's own handler, and sets one that runs it beside ours.
#
# - The script's handler runs first, since no command can put PIPESTATUS back as it was.
# - Descriptor 247 holds stderr for it, while our own code has /dev/null to stay out of `set -x`.
# - Its DEBUG and RETURN handlers are not run for our code. A redirection marks where that starts,
#   since a redirection is no command and changes no status.

declare -A __ros_mock_own=()
# A mark that a handler of ours is running.
__ros_mock_is_ours=(0)
# The statuses and `$_` that our DEBUG handler has yet to take, and a code for our ERR handler.
__ros_mock_pending=('' '' 0)
# The options that are on only for our sake, and the process that has our EXIT trap.
__ros_mock_added=('' 0)

# Sets the trap called $1.
# shellcheck disable=SC2016
__ros_mock_join() {
  local __ros_mark='247>&$((__ros_mock_is_ours[0] = 1, 2))' __ros_code
  local __ros_own='builtin eval "${__ros_mock_own['$1']}" 2>&$((__ros_mock_is_ours[0] = 0, 247)) 247>&-'
  case $1:${__ros_mock_own[$1]:+own} in
  DEBUG:) __ros_code='{ __ros_mock_step "$? ${PIPESTATUS[*]}" "${1-}" "${2-}" "${3-}" "$_"; }' ;;
  DEBUG:own)
    __ros_code='{ case ${__ros_mock_is_ours[0]}${BASH_SOURCE-}:$BASH_COMMAND:${__ros_mock_pending[0]:=$? ${PIPESTATUS[*]}} in'
    __ros_code+=' 1* | 0/.ros-mock/* | *__ros_mock_*) __ros_mock_pending[1]=$_ ;; *) builtin eval "${__ros_mock_own[DEBUG]}"'
    __ros_code+=" $'\\n''{ __ros_mock_pending[1]=\$_; } 2>/dev/null' 2>&247 247>&- ;; esac;"
    __ros_code+=' __ros_mock_step "${__ros_mock_pending[0]}" "${1-}" "${2-}" "${3-}" "${__ros_mock_pending[1]}"; } 247>&2'
    ;;
  ERR:) __ros_code='{ __ros_mock_failed "$?" "$BASH_COMMAND" "$_"; } '$__ros_mark ;;
  ERR:own) __ros_code="{ $__ros_own; } ${__ros_mark/((/((__ros_mock_pending[2] = \$?, }" ;;
  EXIT:) __ros_code="{ __ros_mock_ended; } $__ros_mark" ;;
  EXIT:own) __ros_code="{ $__ros_own; { __ros_mock_ended; } $__ros_mark; } $__ros_mark" ;;
  RETURN:) __ros_code=- ;;
  RETURN:own) __ros_code='{ case ${BASH_SOURCE-} in /.ros-mock/*) ;; *) '"${__ros_own/2>*247))/2>\&247}"' ;; esac; } 247>&2' ;;
  esac
  [[ $__ros_code == - ]] || __ros_code+=' 2>/dev/null'
  [[ $1 != EXIT ]] || __ros_mock_added[1]=$BASHPID
  builtin trap -- "$__ros_code" "$1"
}

# Takes the arguments of `trap`.
__ros_mock_trap() {
  local __ros_handler __ros_name __ros_status=0
  [[ ${1-} != -- ]] || shift
  case $#:${1-} in
  0:* | 1:-p) set -- -p EXIT {1..64} DEBUG ERR RETURN ;;
  *:-l) builtin trap -l && return ;;
  1:* | *:[0-9] | *:[0-9][0-9]) set -- - "$@" ;;
  esac
  __ros_handler=$1
  for __ros_name in "${@:2}"; do
    [[ $__ros_name != 0 ]] || __ros_name=EXIT
    case ${__ros_name^^}:$__ros_handler in
    EXIT:* | DEBUG:* | ERR:* | RETURN:*) __ros_mock_keep "${__ros_name^^}" "$__ros_handler" ;;
    *:-p) builtin trap -p "$__ros_name" ;;
    *) builtin trap -- "$__ros_handler" "$__ros_name" 2>&247 || __ros_status=$? ;;
    esac
  done
  return "$__ros_status"
} 247>&2 2>/dev/null

# Keeps $2 as the script's handler for the trap called $1, or prints that handler.
__ros_mock_keep() {
  local __ros_option=T __ros_quote="'\\''"
  if [[ $2 == -p ]]; then
    [[ ! ${__ros_mock_own[$1]-} ]] || builtin printf "trap -- '%s' %s\n" "${__ros_mock_own[$1]//\'/$__ros_quote}" "$1"
    return 0
  fi
  __ros_mock_own[$1]=${2/#-/}
  __ros_mock_join "$1"
  # An option of ours must not spread the script's handler to functions and subshells.
  [[ $1 != ERR ]] || __ros_option=E
  if [[ $1 != EXIT && ${__ros_mock_own[$1]} && ${__ros_mock_added[0]} == *$__ros_option* ]]; then
    builtin set "+$__ros_option"
  fi
}

# Turns the option $1 on for our sake.
__ros_mock_add_option() {
  [[ $- == *$1* ]] || __ros_mock_added[0]+=$1
  builtin set "-$1"
}

# Notes the options that the `set` command which is about to run makes the script's own.
__ros_mock_note_options() {
  [[ $BASH_COMMAND != *@(\ -*([a-zA-Z])T|functrace)* ]] || __ros_mock_added[0]=${__ros_mock_added[0]/T/}
  [[ $BASH_COMMAND != *@(\ -*([a-zA-Z])E|errtrace)* ]] || __ros_mock_added[0]=${__ros_mock_added[0]/E/}
}

trap() { __ros_mock_trap "$@" 2>&247; } 247>&2 2>/dev/null
# In POSIX mode a function cannot hide `trap`, but aliases are on.
alias trap=__ros_mock_trap
# The hook of `ros-notify run`.
[[ ! ${ROS_NOTIFY_TRAP-} ]] || ROS_NOTIFY_TRAP=(__ros_mock_trap)
