# A search for variable stars in 48 fields of a simulated survey. See README.md.
name: variable-stars
deadline: 30s
budget: 3.00

tasks:
  - id: fetch
    each: {field: 1..48}
    run: bin/stars fetch -wait 3.5s "$field" > "out/curves/$field.csv"
    inputs: [bin/stars]
    outputs: [out/curves/$field.csv]
    runtime: 3.5s

  - id: index
    each: {field: 1..48}
    run: bin/stars index "out/curves/$field.csv" > "out/index/$field.csv"
    inputs: [bin/stars, out/curves/$field.csv]
    outputs: [out/index/$field.csv]
    runtime: 0.01s

  - id: select
    run: bin/stars select out/index/*.csv > out/candidates.csv
    inputs: [bin/stars, out/index/*.csv]
    outputs: [out/candidates.csv]
    runtime: 0.01s

  - id: period
    each: {part: 1..16}
    run: bin/stars period -wait 4s -part "$part" -of 16 out/candidates.csv > "out/periods/$part.csv"
    inputs: [bin/stars, out/candidates.csv]
    outputs: [out/periods/$part.csv]
    runtime: 4.2s

  - id: rank
    run: bin/stars rank out/periods/*.csv > out/variables.csv
    inputs: [bin/stars, out/periods/*.csv]
    outputs: [out/variables.csv]
    runtime: 0.01s

  - id: check
    run: bin/stars check -fields 48 out/variables.csv > out/report.txt
    inputs: [bin/stars, out/variables.csv]
    outputs: [out/report.txt]
    runtime: 0.01s
