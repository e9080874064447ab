# `npx mocha` runs the drill itself, with one plan from the QUORUM_DRILL_* variables.
# The project's own tests use test/mocharc.yml.
import: tsx/esm
require: [scripts/prepare.js, lib/cli/mocha-fixture.ts]
spec: suites/*.ts
