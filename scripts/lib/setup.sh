# shellcheck shell=bash
# Installs what the scripts need, and says so. Source it from the root of the checkout.

# What is installed for this checkout alone lies here.
tools=$PWD/target/tools

say() { printf '== %s\n' "$*" >&2; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# apt_install PACKAGE...: those that are missing.
apt_install() {
  local package missing=()
  command -v dpkg-query >/dev/null || { say "this is not Debian or Ubuntu: install the like of $* yourself" && return; }
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# What building the programs and running a simulated host take.
set_up_basics() {
  command -v cargo >/dev/null || { say "Rust is missing: see https://rustup.rs" && exit 1; }
  apt_install gcc libc6-dev bubblewrap curl
  local switch=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
  if [[ -e $switch && $(<"$switch") == 1 ]]; then
    say "letting ordinary users make user namespaces until the next reboot, as sandboxes need"
    as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
  fi
}

# In two steps, since apt removes a qemu-utils of another version to make room for the first.
set_up_qemu() { apt_install qemu-system-x86 && apt_install qemu-utils; }

set_up_rust_linters() {
  if ! cargo fmt --version &>/dev/null || ! cargo clippy --version &>/dev/null; then
    say "installing with rustup: rustfmt clippy"
    rustup component add rustfmt clippy
  fi
}

# Alibaba's SDK, the browser's driver and the Python linters.
set_up_python() {
  local wanted=tests/clients/requirements.txt pip=("$tools/python/bin/pip" install --quiet --no-compile --disable-pip-version-check)
  # Of this package only the validator is used, which needs few of its hundred dependencies.
  local validator=iac-code==0.16.0 all
  all="$(grep -v '^#' "$wanted" | xargs) $validator"
  [[ -e $tools/python/installed && $(<"$tools/python/installed") == "$all" ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  say "installing with pip, in $tools/python: $all"
  python3 -m venv --clear "$tools/python"
  "${pip[@]}" --requirement "$wanted"
  "${pip[@]}" --no-deps "$validator"
  echo "$all" >"$tools/python/installed"
}

# OpenTofu and its http provider. Debian has neither, so without micromamba their test is skipped.
set_up_opentofu() {
  [[ -x $tools/tofu/bin/tofu ]] && return
  command -v micromamba >/dev/null || { say "micromamba is missing, so OpenTofu is not installed" && return; }
  say "installing with micromamba, in $tools/tofu: opentofu terraform-provider-http"
  micromamba create --quiet --yes --prefix "$tools/tofu" --channel conda-forge opentofu terraform-provider-http >/dev/null
}

# Debian 12 has only the first Compose, which is written in Python.
set_up_compose() {
  [[ -x $tools/compose/bin/docker-compose ]] && return
  command -v micromamba >/dev/null || { say "micromamba is missing, so Docker Compose is not installed" && return; }
  say "installing with micromamba, in $tools/compose: docker-compose"
  micromamba create --quiet --yes --prefix "$tools/compose" --channel conda-forge docker-compose >/dev/null
}

# The oldest bash that a registry has. Without micromamba, the tests run only on this machine's own.
set_up_old_bash() {
  [[ -x $tools/bash-4.4/bin/bash ]] && return
  command -v micromamba >/dev/null || { say "micromamba is missing, so bash 4.4 is not installed" && return; }
  say "installing with micromamba, in $tools/bash-4.4: bash 4.4"
  micromamba create --quiet --yes --prefix "$tools/bash-4.4" --channel conda-forge bash=4.4 >/dev/null
}

# On Ubuntu these are snaps, which apt cannot install everywhere. Without one, its tests are skipped.
set_up_browsers() {
  if grep -qx 'ID=debian' /etc/os-release; then apt_install chromium firefox-esr; else say "this is not Debian, so no browser is installed"; fi
}

# set_up_target TRIPLE: Rust's library for it, from rustup where it has one, else from conda-forge.
set_up_target() {
  local target=$1
  [[ -d $(rustc --print target-libdir --target "$target") ]] && return
  if [[ ! -x $tools/rust-$target/bin/cargo ]]; then
    say "installing with rustup: the target $target"
    rustup target add "$target" && return
    say "installing with micromamba, in $tools/rust-$target: Rust 1.94 with that target"
    micromamba create --quiet --yes --prefix "$tools/rust-$target" --channel conda-forge \
      rust=1.94.0 "rust-std-$target=1.94.0" >/dev/null
  fi
  # Only these two, since the folder holds a C compiler too.
  export RUSTC=$tools/rust-$target/bin/rustc CARGO_TARGET_DIR=$PWD/target/cross
}

set_up_aarch64() {
  apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  set_up_target aarch64-unknown-linux-gnu
}

# A linker and a Rust library for Windows. Where rustup has none, cargo builds it from its source, which is unstable: so only
# scripts/test-windows may call this.
set_up_windows() {
  local target=x86_64-pc-windows-gnu version
  apt_install gcc-mingw-w64-x86-64-win32
  [[ -d $(rustc --print target-libdir --target $target) ]] && return
  version=$(rustc --version | cut -d' ' -f2)
  if [[ ! -d $tools/rust-src-$version ]]; then
    say "installing with rustup: the target $target"
    rustup target add $target && return
    say "installing with micromamba, in $tools/rust-src-$version: the source of Rust's library"
    micromamba create --quiet --yes --no-deps --prefix "$tools/rust-src-$version" --channel conda-forge "rust-src=$version" >/dev/null
  fi
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_abort CARGO_TARGET_DIR=$PWD/target/windows
  export __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust-src-$version/lib/rustlib/src/rust/library
}
