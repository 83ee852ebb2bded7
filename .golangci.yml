version: "2"

run:
  timeout: 15m
  build-tags: [clouds, engines, ordeal]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/spillway/spillway]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # The core is a deterministic state machine. The rest, and tests, may use clocks and chance.
      - linters: [forbidigo]
        path-except: ^(autoscaler|sla|workflow)/
      - linters: [forbidigo, gocognit]
        path: _test\.go$

  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)$
          msg: the core has no clock, and is told the time
        - pattern: ^context\.With(Timeout|Deadline)
          msg: the core bounds a search by steps, not by seconds
        - pattern: ^rand\.(N|Int.*|Uint.*|Float.*|NormFloat64|ExpFloat64|Perm|Shuffle)$
          msg: the core draws only from a seeded generator
        - pattern: ^(fmt\.(Print|Scan).*|print|println|filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir))$
          msg: the core does no I/O

    depguard:
      rules:
        pure-core:
          list-mode: lax
          files: ["${config-path}/autoscaler/**", "${config-path}/sla/**", "${config-path}/workflow/**", "!$test"]
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: log, desc: the core does no I/O}
            - {pkg: io/ioutil, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: golang.org/x/sys, desc: the core does no I/O}
            - {pkg: database/sql, desc: the core does no I/O}
            - {pkg: github.com/spillway/spillway/jobs/, desc: the core is handed jobs and reads no files}
            - {pkg: github.com/spillway/spillway/providers/, desc: the core knows only the contract of a provider}
            - {pkg: crypto/rand, desc: the core draws only from a seeded generator}
            - {pkg: math/rand$, desc: use a seeded generator of math/rand/v2}
          allow:
            - github.com/spillway/spillway/jobs/units
            - github.com/spillway/spillway/providers/recycle
        autoscaler-parts:
          list-mode: lax
          files: ["${config-path}/autoscaler/*/**", "!$test"]
          deny:
            - pkg: github.com/spillway/spillway/autoscaler$
              desc: autoscaler imports its parts, so put what they share in autoscaler/plan

        # internal may import all of these, and nothing can import cmd.
        sla:
          list-mode: lax
          files: ["${config-path}/sla/**", "!$test"]
          deny: &project
            - pkg: github.com/spillway/spillway/
              desc: "a folder imports only those before it: sla, jobs, workflow, providers, autoscaler, simulator, client, internal, cmd"
          allow:
            - github.com/spillway/spillway/sla
        jobs:
          list-mode: lax
          files: ["${config-path}/jobs/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
        workflow:
          list-mode: lax
          files: ["${config-path}/workflow/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
            - github.com/spillway/spillway/workflow
        providers:
          list-mode: lax
          files: ["${config-path}/providers/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
            - github.com/spillway/spillway/workflow
            - github.com/spillway/spillway/providers
        autoscaler:
          list-mode: lax
          files: ["${config-path}/autoscaler/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
            - github.com/spillway/spillway/workflow
            - github.com/spillway/spillway/providers
            - github.com/spillway/spillway/autoscaler
        simulator:
          list-mode: lax
          files: ["${config-path}/simulator/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
            - github.com/spillway/spillway/workflow
            - github.com/spillway/spillway/providers
            - github.com/spillway/spillway/autoscaler
            - github.com/spillway/spillway/simulator
        client:
          list-mode: lax
          files: ["${config-path}/client/**", "!$test"]
          deny: *project
          allow:
            - github.com/spillway/spillway/sla
            - github.com/spillway/spillway/jobs
            - github.com/spillway/spillway/workflow
            - github.com/spillway/spillway/providers
            - github.com/spillway/spillway/autoscaler
            - github.com/spillway/spillway/simulator
            - github.com/spillway/spillway/client
