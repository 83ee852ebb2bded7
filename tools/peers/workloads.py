"""The peers' workloads as Spillway's job files. Each function yields the lines of one."""

WIDTH, OFFSETS = 200, (0, 1, 67)
PERIOD = 541  # of the runtimes


def runtime(task):
    return 60 + task * 7919 % PERIOD


def bag(n):
    return ["/bin/true"] * n


def chain(n):
    yield "tasks:"
    for i in range(n):
        yield f"- {{id: t{i}, run: /bin/true" + (f", needs: t{i - 1}}}" if i else "}")


def held_list(n):
    return (f"sleep 600.{i}" for i in range(n))


def held_sweep(n):
    return ["tasks:", f"- {{id: t, each: {{i: 1..{n}}}, run: sleep 600}}"]


def simulated_sweeps(n):
    """The tasks of one sweep share their runtime, so there is a sweep for each."""
    yield "tasks:"
    for first in range(min(n, PERIOD)):
        last = n - 1 - (n - 1 - first) % PERIOD
        yield f"- {{id: t{first}, kind: t, each: {{i: {first}..{last} step {PERIOD}}}, runtime: {runtime(first)}}}"


def simulated_bag(n):
    yield "tasks:"
    yield from (f"- {{id: t{i}, runtime: {runtime(i)}}}" for i in range(n))


def simulated_dag(n):
    yield "tasks:"
    for i in range(n):
        layer = (i // WIDTH - 1) * WIDTH
        needs = ", ".join(f"t{layer + (i - offset) % WIDTH}" for offset in OFFSETS)
        yield f"- {{id: t{i}, runtime: {runtime(i)}" + (f", needs: [{needs}]}}" if layer >= 0 else "}")


def fleet(priced):
    yield from ["pools:", "- name: fleet", "  provider: openstack", "  boot: 60s", "  max_vms: 100", "  types:"]
    for speed in range(1, 5):
        price = f", price: 0.0{speed}" if priced else ""
        yield f"  - {{name: x{speed}, cpus: 1, memory: 4GiB, mips: {speed}000, max: 25{price}}}"


def write(path, lines):
    if not path.exists():
        with open(path, "w") as file:
            file.writelines(line + "\n" for line in lines)
    return path
