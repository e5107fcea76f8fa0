name: fgo
description: Fuzz a pull request's change with the harnesses that can reach it, or else all of them
inputs:
  build:
    description: A shell command that builds the harnesses into $OUT, as for OSS-Fuzz
    required: true
  seconds:
    description: The budget of all harnesses together
    default: "600"
  fail-on:
    description: A list of crash, hang, leak, oom and unreached
    default: crash
  sanitizer:
    description: The value of -fsanitize
    default: address
  base:
    description: The commit to compare with; if it is empty, all harnesses are fuzzed
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  upload-sarif:
    description: Whether to send the findings to code scanning
    default: "true"
runs:
  using: composite
  steps:
    - uses: actions/cache/restore@v5
      id: corpus
      with:
        path: .fgo/corpus
        key: fgo-${{ inputs.sanitizer }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: fgo-${{ inputs.sanitizer }}-
    - name: Build and fuzz
      shell: bash
      env:
        FGO_CI_BUILD: ${{ inputs.build }}
        FGO_CI_SECONDS: ${{ inputs.seconds }}
        FGO_CI_FAIL_ON: ${{ inputs.fail-on }}
        FGO_CI_SANITIZER: ${{ inputs.sanitizer }}
        FGO_CI_BASE: ${{ inputs.base }}
      run: |
        # The log has the names of files, which the runner must not take for commands.
        token=$(cat /proc/sys/kernel/random/uuid)
        echo "::stop-commands::$token"
        status=0
        "$GITHUB_ACTION_PATH/job.sh" 2>&1 || status=$?
        printf '\n::%s::\n' "$token"
        if [[ -f .fgo/out/comment.md ]]; then
          cat .fgo/out/comment.md >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
    - if: ${{ !cancelled() && hashFiles('.fgo/out/result.json') != '' }}
      uses: actions/cache/save@v5
      with:
        path: .fgo/corpus
        key: ${{ steps.corpus.outputs.cache-primary-key }}
    # An artifact's paths may not have a colon, as the names of saved inputs do.
    - if: ${{ !cancelled() && hashFiles('.fgo/out/result.json') != '' }}
      shell: bash
      run: tar -czf "$RUNNER_TEMP/fgo.tar.gz" --exclude=queue .fgo/out
    - if: ${{ !cancelled() && hashFiles('.fgo/out/result.json') != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: fgo-${{ inputs.sanitizer }}
        path: ${{ runner.temp }}/fgo.tar.gz
        overwrite: true
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && hashFiles('.fgo/out/fgo.sarif') != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: .fgo/out/fgo.sarif
        category: fgo-${{ inputs.sanitizer }}
