# shellcheck shell=bash
# What every benchmark shares: a scratch folder, an end to its servers, and rows of figures.

scratch=$(mktemp -d)
missed=0
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

calc() { awk "BEGIN { printf \"%.2f\", $1 }"; }

# median_time RUNS COMMAND [OPTION OF hyperfine]...: in seconds.
median_time() {
  hyperfine --shell none --runs "$1" --export-json "$scratch/median" "${@:2}" &>"$scratch/hyperfine" ||
    { cat "$scratch/hyperfine" >&2 && return 1; }
  jq '.results[0].median' "$scratch/median"
}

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
