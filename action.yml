name: quorum-drill
description: Runs a drill or an exploration, and writes the verdict to the job summary
branding:
  icon: activity
  color: red

inputs:
  command:
    description: run for a drill, or explore for an exploration
    default: run
  args:
    description: The command's suites and flags. Quotes group words, and nothing else is expanded
    default: ""
  artifacts:
    description: The folder for the reports
    default: quorum-drill-results
  working-directory:
    description: The folder that relative paths start from
    default: .
  install-from:
    description: Where the lab's programs come from. One of download, conda and auto
    default: download
  cache:
    description: Whether to keep the lab's programs in the Actions cache
    default: "true"

outputs:
  verdict:
    description: pass, fail or unknown
    value: ${{ steps.summary.outputs.verdict }}
  exit-code:
    description: 0 for a pass, 1 for a failure, 2 for a refusal and 3 for no verdict
    value: ${{ steps.summary.outputs.exit-code }}
  result:
    description: The path of the command's JSON result
    value: ${{ steps.run.outputs.result }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        CACHE: ${{ inputs.cache }}
      run: |
        refuse() { echo "::error::$1" && exit 2; }
        [[ $COMMAND == run || $COMMAND == explore ]] || refuse "The input command must be run or explore."
        [[ $CACHE == true || $CACHE == false ]] || refuse "The input cache must be true or false."
        node -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 20 || (a == 20 && b >= 19) ? 0 : 1)' ||
          refuse "quorum-drill needs Node.js 20.19 or later. Add actions/setup-node before this step."

    # A GitHub-hosted machine is discarded after the job. On any other, this setting is for its owner to change.
    - name: Allow the lab's user namespaces
      if: runner.environment == 'github-hosted'
      shell: bash
      run: |
        if grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Build quorum-drill
      shell: bash
      run: node "$GITHUB_ACTION_PATH/scripts/prepare.js"

    - name: Name the cache
      id: cache
      if: inputs.cache == 'true' && runner.os == 'Linux'
      shell: bash
      # The installed links hold the folder's path, and the unpacked packages fit one release of the system.
      run: |
        folder=${XDG_CACHE_HOME:-$HOME/.cache}/quorum-drill
        digest=$({ echo "$folder"; grep -E '^(ID|VERSION_ID)=' /etc/os-release; cat "$GITHUB_ACTION_PATH"/lib/lab/install/*.ts; } | sha256sum)
        {
          echo "folder=$folder"
          echo "prefix=quorum-drill-$RUNNER_ARCH-${digest:0:16}-"
          echo "paths<<END"
          printf '%s\n' "$folder"/{programs,releases,system,nodes,packages}'-*'
          echo END
        } >>"$GITHUB_OUTPUT"

    - name: Restore the lab's programs
      id: restore
      if: steps.cache.outputs.prefix != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.cache.outputs.prefix }}
        restore-keys: ${{ steps.cache.outputs.prefix }}

    - name: Run quorum-drill
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
        ARTIFACTS: ${{ inputs.artifacts }}
        QUORUM_DRILL_INSTALL_FROM: ${{ inputs.install-from }}
      # xargs splits words as a shell does, and runs none of them. exec lets a cancelled job's signal reach the undo.
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/quorum-drill.XXXXXX")
        lines=${ARGS//$'\r'/}
        if ! xargs -r printf '%s\0' <<<"${lines//$'\\\n'/ }" >"$folder/words"; then
          echo "::error::The input args has a quote that is not closed." && exit 2
        fi
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done <"$folder/words"
        echo "result=$folder/result.json" >>"$GITHUB_OUTPUT"
        exec node "$GITHUB_ACTION_PATH/bin/quorum-drill.js" "$COMMAND" --json --artifacts "$ARTIFACTS" "${words[@]}" >"$folder/result.json"

    - name: Write the verdict to the job summary
      id: summary
      if: always() && steps.run.outputs.result != ''
      shell: bash
      env:
        RESULT: ${{ steps.run.outputs.result }}
      run: node "$GITHUB_ACTION_PATH/scripts/job-summary.js" "$RESULT"

    - name: List the installed programs
      id: installed
      if: ${{ !cancelled() && steps.cache.outputs.prefix != '' }}
      shell: bash
      env:
        FOLDER: ${{ steps.cache.outputs.folder }}
        PREFIX: ${{ steps.cache.outputs.prefix }}
      # Each whole install has a link.
      run: |
        [[ -d $FOLDER ]] || exit 0
        installs=$(find "$FOLDER" -maxdepth 1 -type l -printf '%f\n' | sort)
        [[ -z $installs ]] || echo "key=$PREFIX$(sha256sum <<<"$installs" | cut -c1-16)" >>"$GITHUB_OUTPUT"

    # Also after a failed drill, when actions/cache alone would save nothing.
    - name: Save the lab's programs
      if: ${{ !cancelled() && steps.installed.outputs.key != '' && steps.installed.outputs.key != steps.restore.outputs.cache-matched-key }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.installed.outputs.key }}
