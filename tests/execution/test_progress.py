import os
import subprocess
import sys
from contextlib import suppress

SCRIPT = """
import time
from cohortgate.execution.progress import step, track

for _ in range(2):
    with step("Scoring [red]"):
        for number in track(range(3), "Reading"):
            print(number)
            time.sleep(0.15)
"""


def test_a_log_gets_no_progress():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (list("012012"), "")


def test_a_terminal_shows_each_step_and_piped_output_stays_piped():
    terminal, theirs = os.openpty()
    command, environment = [sys.executable, "-c", SCRIPT], os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux raises this at the end of a terminal's output.
            while chunk := os.read(terminal, 4096):
                shown += chunk
        assert process.stdout.read().split() == [b"0", b"1", b"2"] * 2
    os.close(terminal)
    assert b"Scoring [red]" in shown
    assert b"0 of 3" in shown
