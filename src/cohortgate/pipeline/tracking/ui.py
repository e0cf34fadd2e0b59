"""Serve MLflow's interface on loopback, with one worker and none of its background jobs."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import psutil

from cohortgate.core.errors import InputError
from cohortgate.pipeline.tracking.address import tracking_uri
from cohortgate.pipeline.tracking.store import VIEW, VIEW_TAG, open_store

HOST = "127.0.0.1"
_RUNS_PAGE = "/#/experiments/{}/runs?workflowType=machine_learning"


def run_links(server: str) -> dict[str, str]:
    """Return a link to each experiment's runs and their verdicts. MLflow's own first page shows none."""
    with open_store(create=False) as store:
        experiments = sorted(store.experiments(), key=lambda experiment: str(experiment.name))
    return {
        experiment.name: server.rstrip("/")
        + _RUNS_PAGE.format(experiment.experiment_id)
        + (f"&viewStateShareKey={VIEW}" if VIEW_TAG in experiment.tags else "")
        for experiment in experiments
        if experiment.name != "Default"
    }


@contextmanager
def serving(port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Start MLflow's server, and yield its process once it answers. Stop it when the block ends."""
    refuse_taken(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    # Every user of the machine can read a command line, and the URI may hold a password.
    settings = {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = subprocess.Popen(command, env=os.environ | settings)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise InputError("MLflow's server stopped before it answered. Its own message is above.")
            time.sleep(0.25)
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            for worker in psutil.Process(server.pid).children(recursive=True):
                worker.terminate()
        server.terminate()
        server.wait()


def refuse_taken(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from None


def _answers(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{HOST}:{port}/health", trust_env=False).is_success
    return False
