# A gate for a controller. For .github/workflows in this repository, where the controller is the example operator.
# In another repository, replace "uses: ./" with "uses: <owner>/<repository>@<commit>".
name: Drill the controller
on: pull_request
permissions:
  contents: read

jobs:
  restore:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: ./
        with:
          args: >-
            --lab-apply examples/greeter/deploy --lab-bin manager=examples/greeter/operator.mjs
            --lab-arg manager=--fixed --pin greeter/greeter
            --approver on-survivor --strict-watches --require-exposure
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: quorum-drill
          path: quorum-drill-results

  explore:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: ./
        with:
          command: explore
          args: >-
            --lab-apply examples/database/deploy --lab-bin manager=examples/database/operator.mjs
            --pin shop/operator --workload examples/database/workload
