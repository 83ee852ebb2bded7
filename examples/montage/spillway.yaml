# Four workers on this machine.
pools:
  - name: lab
    provider: local
    types:
      - {name: worker, cpus: 1, max: 4}
