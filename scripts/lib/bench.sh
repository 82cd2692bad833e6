# shellcheck shell=bash
# What the benchmarks of ros-mock share. Source it from the root of the checkout.

scratch=$(mktemp -d)
servers=()
missed=0
trap '((${#servers[@]} == 0)) || kill "${servers[@]}" 2>/dev/null; wait; rm -rf "$scratch"' EXIT

calc() { awk "BEGIN { printf \"%.2f\", $1 }"; }

# figure WHAT VALUE [TARGET]: prints a row. A target is a comparison, such as '<= 2'.
figure() {
  local mark=
  if [[ ${3-} ]]; then
    mark="target $3: met"
    awk "BEGIN { exit !($2 $3) }" || { mark="target $3: MISSED" && missed=1; }
  fi
  printf '%-62s %10s  %s\n' "$1" "$2" "$mark"
}

finish() { exit "$missed"; }
