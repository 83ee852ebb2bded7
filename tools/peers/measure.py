"""Times one command, with a network of only loopback and a process tree that ends with it."""
import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIMEOUT = float(os.environ.get("PEERS_TIMEOUT", 300))
ISOLATE = ("setpriv --pdeathsig KILL "
           "unshare --map-root-user --net --pid --fork --kill-child --mount-proc").split()


def measure(command, cache):
    """Return the command's figures, with those that it prints itself as JSON."""
    with tempfile.TemporaryDirectory(prefix="run-", dir=cache) as scratch:
        result = subprocess.run([*ISOLATE, sys.executable, Path(__file__).resolve(), *command],
                                cwd=scratch, env={**os.environ, "TMPDIR": scratch}, timeout=TIMEOUT,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{result.stderr[-4000:]}peers: {' '.join(map(str, command))} failed")
    return json.loads(result.stdout)


def machine_cpu():
    user, nice, system, _, _, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK")


def reap_all():
    while left := [int(p) for p in os.listdir("/proc") if p.isdigit() and p != "1"]:
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.wait()


def supervise(command):
    """As process 1 of the new namespaces: run the command, reap all it left, print the figures."""
    if os.getpid() != 1:
        sys.exit("measure.py is started by compare")
    subprocess.run([shutil.which("ip") or "/sbin/ip", "link", "set", "lo", "up"], check=True)
    busy, before = machine_cpu(), resource.getrusage(resource.RUSAGE_CHILDREN)
    with open("stdout", "w") as stdout:
        start = time.monotonic()
        status = subprocess.call(command, stdout=stdout)
    wall, busy = time.monotonic() - start, machine_cpu() - busy
    reap_all()
    if status != 0:
        sys.exit(f"exit status {status}")

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime - before.ru_utime - before.ru_stime
    figures = {"run_s": wall, "cpu_s": cpu, "server_rss_mib": usage.ru_maxrss / 1024}
    figures.update(json.loads(Path("stdout").read_text() or "{}"))
    if "first_result_at" in figures:
        figures["first_result_s"] = figures.pop("first_result_at") - start
    print(json.dumps({**figures, "wall_s": wall, "other_s": max(0, busy - cpu)}))


if __name__ == "__main__":
    supervise(sys.argv[1:])
