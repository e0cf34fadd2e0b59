"""Start `cohortgate` by forking a process that has imported it, which saves two or three seconds each time.

The fork has the caller's arguments, folder, environment and streams. Use the real program where the start
itself is tested, or the process is killed.
"""

import atexit
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from cohortgate.cli import main
from cohortgate.results.registry import NAMES, load_task

CLIENT = """#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode())
    server.shutdown(socket.SHUT_WR)
    sys.exit(server.recv(1)[0])
"""
IMPORTED = "runs.command tracking.delivery baselines.promote reports stages.judging"


@functools.cache
def folder():
    """Return the folder to put first on PATH. The server ends with the tests."""
    home = Path(tempfile.mkdtemp())
    (home / "cohortgate").write_text(CLIENT.format(python=sys.executable, address=str(home / "socket")))
    (home / "cohortgate").chmod(0o755)
    with socket.create_server(str(home / "socket"), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen([sys.executable, "-P", __file__], stdin=listener, cwd=home)
    atexit.register(shutil.rmtree, home)
    atexit.register(server.kill)
    return home


def serve():
    """Return in a fork, once for each client."""
    before, parent = dict(os.environ), os.getppid()
    for module in IMPORTED.split():
        import_module(f"cohortgate.pipeline.{module}")
    for task in NAMES:
        load_task(task)
    for module in ("mlflow.store.tracking.sqlalchemy_store", "dvc.repo"):
        import_module(module)
    set_by_imports = dict(os.environ.items() - before.items())
    listener = socket.socket(fileno=os.dup(0))
    listener.settimeout(5)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while os.getppid() == parent:
        try:
            client, _ = listener.accept()
        except TimeoutError:
            continue
        with client:
            if not os.fork():
                return become(client, set_by_imports)
    sys.exit()


def become(client, set_by_imports):
    """Return in a process that stands in for the client. Its parent passes on the exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if child := os.fork():
        client.sendall(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
        os._exit(0)
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout, sys.stderr = (open(n, "w", buffering=1, closefd=False) for n in (1, 2))  # noqa: SIM115
    sys.argv, cwd, environment = json.load(client.makefile())
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(set_by_imports | environment)


if __name__ == "__main__":
    serve()
    main()
