# A site whose partition "batch" overflows onto EC2. See README.md.
slurm:
  watch:
    - {partition: batch, budget: 200, max_wait: 30m}

pools:
  # The partition's own nodes, of which Spillway's jobs may use two nodes' worth at once.
  - name: campus
    provider: slurm
    partition: batch
    types:
      - {name: node, cpus: 32, memory: 120GiB, max: 2}

  - name: aws
    provider: ec2
    engine: slurm
    partition: batch
    callback: 10.0.0.5 # this machine, as the VPC sees it
    max_vms: 20
    # The site's own image has its version of slurmd, munge, its accounts and its mounts.
    image: ami-0123456789abcdef0
    types:
      - {name: c6i.2xlarge, cpus: 8, memory: 16GiB, price: 0.34}
