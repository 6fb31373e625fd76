name: whyfail
description: Answers issues that show a known native or GPU failure, and stays silent on all others; or checks files, or diagnoses a command

inputs:
  token:
    description: A token that may write issues
    default: ${{ github.token }}
  login:
    description: The account that the token posts as; needed only for a GitHub App
  config:
    description: The path of a settings file; check the repository out first
  lang:
    description: The language of replies and annotations (auto, en or zh)
  threshold:
    description: The least that earns a reply (confirmed, likely or symptom)
  dry-run:
    description: Print the reply in the log instead of posting it
    default: "false"
  program:
    description: The path of a whyfail-bot to run; without it, one is built from this action's source and cached
  check:
    description: Files, folders or patterns to check, one a line. With this or `run`, no issue is answered
  against:
    description: What to check them against, one a line; by default the runner
  strict:
    description: Fail if something could not be checked
    default: "false"
  run:
    description: A bash script to run, and to diagnose if it fails
  whyfail:
    description: The path of a whyfail for `check` and `run`; without it, one is built and cached likewise

runs:
  using: composite
  steps:
    - id: source
      if: (inputs.check || inputs.run) && inputs.whyfail == '' || !(inputs.check || inputs.run) && inputs.program == ''
      shell: bash
      env:
        CRATE: ${{ (inputs.check || inputs.run) && 'cli' || 'bot' }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find . -type f -not -path './.git/*' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "crate=$CRATE" >> "$GITHUB_OUTPUT"
        echo "key=whyfail-$CRATE-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${hash%% *}" >> "$GITHUB_OUTPUT"
    # It is saved at once: the step that follows is meant to fail, and a failed job would save nothing.
    - id: cache
      if: steps.source.outputs.key
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/whyfail/bin
        key: ${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        CRATE: ${{ steps.source.outputs.crate }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --force --path "$CRATE" --root "$RUNNER_TEMP/whyfail" --target-dir "$RUNNER_TEMP/whyfail/target"
    - if: steps.source.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/whyfail/bin
        key: ${{ steps.source.outputs.key }}
    - if: inputs.check || inputs.run
      shell: bash
      env:
        WHYFAIL_PROGRAM: ${{ inputs.whyfail || format('{0}/whyfail/bin/whyfail', runner.temp) }}
        WHYFAIL_CHECK: ${{ inputs.check }}
        WHYFAIL_AGAINST: ${{ inputs.against }}
        WHYFAIL_STRICT: ${{ inputs.strict }}
        WHYFAIL_RUN: ${{ inputs.run }}
        WHYFAIL_LANG: ${{ inputs.lang }}
      run: |
        options=(--format=github)
        if [[ ${WHYFAIL_LANG:-auto} != auto ]]; then options+=("--lang=$WHYFAIL_LANG"); fi
        if [[ $WHYFAIL_RUN ]]; then "$WHYFAIL_PROGRAM" run "${options[@]}" -- bash -eo pipefail -c "$WHYFAIL_RUN"; fi
        if [[ $WHYFAIL_CHECK ]]; then
          IFS=$'\n'
          for target in $WHYFAIL_AGAINST; do options+=("--against=$target"); done
          if [[ $WHYFAIL_STRICT != false ]]; then options+=(--strict); fi
          # shellcheck disable=SC2086 # Each line is a pattern.
          "$WHYFAIL_PROGRAM" check "${options[@]}" -- $WHYFAIL_CHECK
        fi
    - if: inputs.check == '' && inputs.run == ''
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ inputs.program || format('{0}/whyfail/bin/whyfail-bot', runner.temp) }}
        LOGIN: ${{ inputs.login }}
        CONFIG: ${{ inputs.config }}
        REPLY_LANG: ${{ inputs.lang }}
        THRESHOLD: ${{ inputs.threshold }}
        DRY_RUN: ${{ inputs.dry-run }}
      run: |
        options=(${LOGIN:+"--login=$LOGIN"} ${CONFIG:+"--config=$CONFIG"})
        options+=(${REPLY_LANG:+"--lang=$REPLY_LANG"} ${THRESHOLD:+"--threshold=$THRESHOLD"})
        if [[ $DRY_RUN != false ]]; then options+=(--dry-run); fi
        # A dry run prints lines of a stranger's log, which the runner must not take for commands.
        resume=$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "$PROGRAM" action "${options[@]}"
