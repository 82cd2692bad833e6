name: ros-mock
description: Checks and tests Alibaba Cloud ROS templates, and their guards

inputs:
  sha256:
    description: The checksum of the release's file SHA256SUMS
    required: true
  paths:
    description: Templates, projects or folders, one on each line
    default: .
  deny-warnings:
    description: Whether a warning of `check` fails the job
    default: 'true'
  guards:
    description: Whether a guard that is missing or out of date fails the job
    default: 'true'
  preinstalled:
    description: Whether the images hold ros-notify and ros-agent
    default: 'false'
  shard:
    description: Which share of the cases to run, as in 2/4
    default: 1/1
  junit:
    description: The file for the results of the cases
    default: ros-mock.xml
  release:
    description: The URL that holds the release's files. By default, it is the release whose tag follows `@`
    default: ''

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action"'
      env:
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_DENY_WARNINGS: ${{ inputs.deny-warnings }}
        INPUT_GUARDS: ${{ inputs.guards }}
        INPUT_PREINSTALLED: ${{ inputs.preinstalled }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_RELEASE: ${{ inputs.release || format('{0}/{1}/releases/download/{2}', github.server_url, github.action_repository, github.action_ref) }}
