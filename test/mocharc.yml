# The ESM loader alone: with the CommonJS one too, a package can be loaded twice.
import: tsx/esm
require: [test/support/isolate.ts, lib/index.ts]
# A backstop against a hang. Speed is measured in bench/.
timeout: 600000
slow: 600000
fail-zero: true
forbid-only: true
# A failed test may leave a server listening.
exit: true
