import: tsx
require: test/support/isolate.ts
# A backstop against a hang. Speed is measured in bench/.
timeout: 600000
slow: 600000
fail-zero: true
forbid-only: true
