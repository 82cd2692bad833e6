name: CI

on:
  push:
    branches: [main]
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
            dist/SHA256SUMS
