# One hunt on four runners. For .github/workflows in this repository, or in one that has it as an npm dependency.
name: Hunt flakes
on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read

jobs:
  hunt:
    runs-on: ubuntu-24.04
    strategy:
      # A shard that finds a failure must not cancel the others.
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Allow the lab's user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci
      - name: Run this shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
          # The runners have conda, which would be tried first.
          QUORUM_DRILL_INSTALL_FROM: download
        # The run number is the same for every shard, and new each night.
        run: >-
          npx --no -- quorum-drill run --target lab --kill poweroff,ec2-stop --repeat 10
          --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD/$SHARDS" --artifacts "results/shard-$SHARD"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: results
          overwrite: true

  merge:
    needs: hunt
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: results
      - run: npx --no -- quorum-drill merge results/shard-* --artifacts merged
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: merged
          path: merged
          overwrite: true
