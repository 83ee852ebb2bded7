"""Installs the peers on first use, and says how to start each."""
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("PEERS_CACHE") or f"{tempfile.gettempdir()}/peers-{os.getuid()}").resolve()
CONDA_PACKAGES = ["python=3.11", "ndcctools", "distributed", "ray-core"]


def call(*command):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def apt(*packages):
    status = subprocess.run(["dpkg-query", "-W", "-f=${db:Status-Status} ", *packages],
                            capture_output=True, text=True).stdout.split()
    if status == ["installed"] * len(packages):
        return
    if os.geteuid() != 0:
        sys.exit(f"peers: as root, first: apt-get install {' '.join(packages)}")
    apt_get = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=900"]
    call(*apt_get, "update")
    call(*apt_get, "install", "--no-install-recommends", *packages)


def conda():
    env = CACHE / "conda"
    if not (env / "ready").exists():
        shutil.rmtree(env, ignore_errors=True)
        call("micromamba", "create", "-qy", "-p", env, "-c", "conda-forge", *CONDA_PACKAGES)
        (env / "ready").touch()
    return env


def compiled(compiler, name, *flags):
    apt("g++")
    source = HERE / name
    binary = CACHE / f"{source.stem}-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}"
    if not binary.exists():
        call(compiler, "-O2", "-o", binary, source, *flags)
    return binary


def make_cache():
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.geteuid():
        sys.exit(f"peers: {CACHE} belongs to another user; set PEERS_CACHE")


def command_of(peer, case, n):
    """Install what the peer needs; return the command that runs the case."""
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        apt("iproute2")
        if peer == "xargs":
            return ["sh", "-c", f"seq {n} | xargs -n1 -P{2 if case == 'bag' else 1} /bin/true"]
        if peer == "simgrid":
            apt("libsimgrid-dev")
            return [compiled("g++", "sim.cpp", "-std=c++17", "-lsimgrid"), case, str(n)]
        env = conda()
        if peer == "workqueue-c":
            flags = [f"-I{env}/include/cctools", f"-L{env}/lib", f"-Wl,-rpath,{env}/lib"]
            return [compiled("gcc", "hold.c", *flags, "-lwork_queue", "-ldttools", "-lssl", "-lcrypto", "-lz", "-lm"), str(n)]
        return [env / "bin/python", "-I", HERE / "executors.py", peer, case, str(n)]
