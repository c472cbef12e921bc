name: samplecheck
description: Gate a build on its AutoFDO profile, or predict what a change costs with no build.
inputs:
  profile:
    description: The profile, with its lock beside it.
    required: true
  targets:
    description: >-
      The build to check, one path on each line. Without any, the action runs `samplecheck diff`. If Clang
      compiles it with `-grecord-command-line`, the report also says whether it used a profile.
  source-root:
    description: The folder of the source, if that is not the workspace.
  since:
    description: >-
      For `diff`, the revision to compare with. By default that is the base of the pull request or merge
      group, and else the locked source. For the build of a profile without a lock, the revision that was profiled.
  baseline:
    description: >-
      The JSON report of an earlier check. `diff` starts from it in place of the lock, and by default takes it
      for that of `pull_request.base.sha`.
  min-coverage:
    description: Fail below this percentage.
  max-drop:
    description: Fail when coverage is more points than this below that of the base.
  arguments:
    description: Further arguments, one on each line.
  compile:
    description: >-
      `auto` compiles samplecheck's loops, which takes minutes and pays off on large files. `never` does
      not. The default is `auto` for a build and `never` for `diff`.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    # Inputs reach the scripts as variables, so that none is ever read as code.
    - name: Install samplecheck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        COMPILE: ${{ inputs.compile }}
        TARGETS: ${{ inputs.targets }}
      run: |
        if [[ ! -x $RUNNER_TEMP/samplecheck/bin/samplecheck ]]; then
          grep -q . <<< "$TARGETS" || COMPILE=${COMPILE:-never}
          "$PYTHON" -m venv "$RUNNER_TEMP/samplecheck"
          SAMPLECHECK_COMPILE=${COMPILE:-auto} "$RUNNER_TEMP/samplecheck/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
        fi
    - name: Run samplecheck
      shell: bash
      env:
        PROFILE: ${{ inputs.profile }}
        TARGETS: ${{ inputs.targets }}
        BASELINE: ${{ inputs.baseline }}
        SINCE: ${{ inputs.since }}
        SOURCE_ROOT: ${{ inputs.source-root }}
        OPENED_ON: ${{ github.event.pull_request.base.sha }}
        BASE_BRANCH: ${{ github.event.pull_request.base.ref }}
        PROPOSED: ${{ github.event.pull_request.head.sha }}
        QUEUED_ON: ${{ github.event.merge_group.base_sha }}
        MIN_COVERAGE: ${{ inputs.min-coverage }}
        MAX_DROP: ${{ inputs.max-drop }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t targets < <(grep . <<< "$TARGETS")
        mapfile -t arguments < <(grep . <<< "$ARGUMENTS")
        command=check
        if ((${#targets[@]} == 0)); then
          command=diff
          [[ -z $BASELINE ]] || SINCE=${SINCE:-$OPENED_ON}
          SINCE=${SINCE:-$(bash "$GITHUB_ACTION_PATH/base.sh")}
        fi
        "$RUNNER_TEMP/samplecheck/bin/samplecheck" "$command" \
          ${BASELINE:+"--baseline=$BASELINE"} ${SINCE:+"--since=$SINCE"} ${SOURCE_ROOT:+"--source-root=$SOURCE_ROOT"} \
          ${MIN_COVERAGE:+"--min-coverage=$MIN_COVERAGE"} ${MAX_DROP:+"--max-drop=$MAX_DROP"} \
          --format=table --format=github "--format=markdown:$GITHUB_STEP_SUMMARY" \
          "${arguments[@]}" -- "$PROFILE" "${targets[@]}"
