# Both pools are processes on this machine, so the example needs no account and costs nothing.
pools:
  - name: lab
    provider: local
    types:
      - {name: server, cpus: 4, mips: 1000, max: 1}

  # Prices and a boot time make this pool stand in for a public cloud.
  # A second here costs about what a minute would cost there.
  - name: cloud
    provider: local
    boot: 2s
    max_vms: 6
    billing: {increment: 1s, minimum: 5s}
    types:
      - {name: rented, cpus: 4, mips: 1000, price: 10}
