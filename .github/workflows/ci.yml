name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Fetch Alibaba's templates
        run: |
          git clone --quiet --filter=blob:none https://github.com/aliyun/ros-templates "$RUNNER_TEMP/templates"
          git -C "$RUNNER_TEMP/templates" checkout --quiet 9cc3b81
      - run: ROS_TEMPLATES=$RUNNER_TEMP/templates scripts/test

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/package
      - run: scripts/package --target aarch64-unknown-linux-gnu
      - run: scripts/test-packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/*.deb
            dist/*.rpm
            dist/*.tar.gz
            dist/*.whl
            dist/SHA256SUMS

  # Most of Alibaba's templates get CentOS 7, with bash 4.2 and curl 7.29. Actions cannot run in so old
  # a container, so the programs and the tests are built outside it, all static.
  centos-7:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/build ros-notify
      - name: Build the tests
        env:
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          cargo test --locked --package ros-e2e --test notify --target x86_64-unknown-linux-gnu --no-run --message-format json |
            jq -r '.executable // empty' | xargs -I{} cp {} dist/notify-tests
      - name: Run the tests of watching
        run: |
          # The tests also want dash and perl, and the options and messages of a newer env and ls.
          micromamba create --quiet --yes --prefix "$PWD/dist/tools" --channel conda-forge coreutils dash perl
          docker run --rm --network none --volume "$PWD/dist:$PWD/dist:ro" --env "ROS_BIN=$PWD/dist/bin" centos:7 sh -ec "
            for tool in dash env ls perl; do ln -sf $PWD/dist/tools/bin/\$tool /usr/bin/; done
            $PWD/dist/notify-tests causes:: errors:: planted:: saved:: watching::"

  wine:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/test-windows

  wheel-for-arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build && scripts/wheel
      - run: pipx run --spec dist/*.whl ros-mock check examples/project
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-for-arm
          path: dist/*.whl

  laptop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: windows-2022, target: x86_64-pc-windows-msvc}
          - {os: macos-14, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build
      - name: Guard a template, and wait for a signal
        run: |
          dist/bin/ros-mock fix --write examples/adopt/web.yml
          dist/bin/ros-mock check --deny-warnings examples/adopt/web.yml
          # shellcheck disable=SC2016
          dist/bin/ros-mock wait --timeout 60s -- bash -c 'curl -sS -d "{}" "$ROS_HANDLE_URL"'
      - name: Report a script under Windows PowerShell
        if: runner.os == 'Windows'
        run: |
          echo "throw 'no disk'" >fails.ps1
          dist/bin/ros-mock wait --json --timeout 60s -- dist/bin/ros-notify.exe run fails.ps1 >result.json || true
          grep 'line 1: no disk' result.json
      - run: tar --create --gzip --file "ros-${{ matrix.target }}.tar.gz" LICENSE -C dist/bin .
      - run: scripts/wheel && mv dist/*.whl . && pipx run --spec ./*.whl ros-mock check examples/project
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            ros-*.tar.gz
            *.whl

  release:
    if: github.ref_type == 'tag'
    needs: [test, package, centos-7, wine, wheel-for-arm, laptop]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - run: sha256sum -- *.deb *.rpm *.tar.gz *.whl >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes --notes "For the Action, sha256 is $(sha256sum <SHA256SUMS | cut -d' ' -f1)" -- *
        env:
          GH_TOKEN: ${{ github.token }}
