name: samplecheck
description: Gate a build on its AutoFDO profile, or predict what a change costs with no build.
inputs:
  profile:
    description: The profile.
    required: true
  targets:
    description: The build to check, one path on each line. Without any, the action runs `samplecheck diff`.
  baseline:
    description: The JSON report of an earlier check. `diff` needs one.
  since:
    description: >-
      For a build, the revision that was profiled. For `diff`, that of the baseline's build, which in a
      pull request is by default its base.
  min-coverage:
    description: Fail below this percentage.
  max-drop:
    description: Fail when coverage is more points than this below the baseline's.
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
          [[ -n $TARGETS ]] || COMPILE=${COMPILE:-never}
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
        BASE: ${{ github.event.pull_request.base.sha }}
        MIN_COVERAGE: ${{ inputs.min-coverage }}
        MAX_DROP: ${{ inputs.max-drop }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t targets < <(grep . <<< "$TARGETS")
        mapfile -t arguments < <(grep . <<< "$ARGUMENTS")
        command=check
        ((${#targets[@]})) || { command=diff; SINCE=${SINCE:-$BASE}; }
        "$RUNNER_TEMP/samplecheck/bin/samplecheck" "$command" \
          ${BASELINE:+"--baseline=$BASELINE"} ${SINCE:+"--since=$SINCE"} \
          ${MIN_COVERAGE:+"--min-coverage=$MIN_COVERAGE"} ${MAX_DROP:+"--max-drop=$MAX_DROP"} \
          --format=table --format=github "--format=markdown:$GITHUB_STEP_SUMMARY" \
          "${arguments[@]}" -- "$PROFILE" "${targets[@]}"
