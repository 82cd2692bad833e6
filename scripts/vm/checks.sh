# shellcheck shell=bash
# What every scene of scripts/test-vm is written with.

check() {
  if "${@:2}"; then echo "PASS: $1"; else echo "FAIL: $1"; fi
}

await() {
  for _ in {1..400}; do "$@" && return; sleep 0.5; done
  return 1
}
