import threading

import pytest

from cohortgate import InputError
from cohortgate.execution.executor import Executor


def test_cases_run_side_by_side_and_keep_their_own_outcomes():
    second_done = threading.Event()

    def work(number):
        if number == 2:
            second_done.set()
        assert second_done.wait(10)
        return -number

    assert list(Executor(2).map(work, {"a": 1, "b": 2}, "").items()) == [("a", -1), ("b", -2)]


def test_bad_cases_are_reported_together():
    def refuse(number):
        raise InputError(f"file {number}")

    with pytest.raises(InputError, match=r"(?s)^205 cases cannot be used:\n  file 0.*199\n  and 5 more"):
        Executor().map(refuse, {str(number): number for number in range(205)}, "")


def test_a_bug_is_not_passed_off_as_bad_input():
    with pytest.raises(ZeroDivisionError):
        Executor().map(lambda number: 1 / number, {"a": 0}, "")
