"""Drives Spillway through one case, as a user would. Started by measure.py, which ends what it leaves."""
import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

BINARY, INTERFACE, CASE, JOB, *FLAGS = sys.argv[1:]
SLOTS = ["-j", "2"]


def start(*args, **streams):
    return subprocess.Popen([BINARY, *args], **{"stdout": sys.stderr, **streams})


def finish(*args):
    """Return the command's peak memory."""
    _, status, usage = os.wait4(start(*args).pid, 0)
    if status != 0:
        sys.exit(f"spillway {args[0]} failed")
    return usage.ru_maxrss / 1024


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def a_task_sleeps():
    for name in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if name.read_text() == "sleep\n":
                return True
    return False


def run():
    began, args = time.monotonic(), ["run", JOB, "--state", "state", *SLOTS]
    if CASE != "hold":
        finish(*args)
        return time.monotonic() - began, {}
    controller = start(*args)
    while not a_task_sleeps():
        if controller.poll() is not None:
            sys.exit("spillway run has ended")
        time.sleep(0.01)
    return time.monotonic() - began, {"server_rss_mib": peak_mib(controller)}


def serve():
    began = time.monotonic()
    service = start("serve", *SLOTS, stderr=subprocess.PIPE, text=True)
    if "serving" not in (line := service.stderr.readline()):
        sys.exit(line)
    if CASE == "hold":
        began = time.monotonic()
        client = finish("submit", JOB)
        return time.monotonic() - began, {"server_rss_mib": peak_mib(service), "client_rss_mib": client}
    if CASE != "cold":
        Path("warm-up.txt").write_text("/bin/true\n")
        finish("submit", "warm-up.txt", "--wait")
        began = time.monotonic()
    finish("submit", JOB, "--wait")
    return time.monotonic() - began, {}


def simulate():
    began = time.monotonic()
    result = json.loads(subprocess.check_output([BINARY, "simulate", JOB, "--json", *FLAGS]))
    return time.monotonic() - began, {"makespan_s": result["makespan"]}


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("SPILLWAY_")]:
        del os.environ[name]
    os.environ.update(SPILLWAY_STATE=os.path.abspath("state"), XDG_CACHE_HOME=os.path.abspath("cache"))
    seconds, figures = {"run": run, "serve": serve, "simulate": simulate}[INTERFACE]()
    print(json.dumps({"run_s": seconds, "first_result_s": seconds, **figures}))
