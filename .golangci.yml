version: "2"

run:
  allow-parallel-runners: true
  build-tags: [node]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - godox
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Errors for agents follow Postgres's style, where a hint ends with a full stop.
      - linters: [staticcheck]
        text: "ST1005: error strings should not end with punctuation"

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
