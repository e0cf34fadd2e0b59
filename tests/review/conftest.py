import threading
from contextlib import ExitStack

import pytest

from cohortgate.review.server import application, listen, server_of
from tests.review.scenes import TOKEN, opened, write_tables


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def tables(_in_scratch):
    write_tables()


@pytest.fixture
def serve():
    """Start a real server for a folder, and return its address."""
    with ExitStack() as stack:

        def start(folder, **given):
            listener = stack.enter_context(listen(0))
            server = server_of(application(opened(folder, **given), TOKEN))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return "http://{}:{}".format(*listener.getsockname())

        yield start
