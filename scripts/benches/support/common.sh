# shellcheck shell=bash
# What the benchmarks of ros-notify and ros-agent share. It leaves the shell in a scratch folder.
support=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
PATH=$(realpath "${ROS_BIN:-$support/../../../dist/bin}"):$PATH
unset ROS_HANDLE http_proxy https_proxy all_proxy HTTPS_PROXY ALL_PROXY
# shellcheck source=scripts/lib/bench.sh
. "$support/../../lib/bench.sh"
cd "$scratch" || exit

needs() {
  for program; do
    type -P "$program" >/dev/null || { echo "This benchmark needs $program." >&2 && exit 1; }
  done
}

# Starts a handle, and writes its port to the file NAME.
handle() {
  python3 "$support/handle.py" "${@:2}" >"$1" &
  until [[ -s $1 ]]; do kill -0 $! && sleep 0.05 || exit; done
}

# row WHAT EXPRESSION [TARGET]: a figure that is yet to be worked out.
row() { figure "$1" "$(calc "$2")" "${3-}"; }
