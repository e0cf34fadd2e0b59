import pytest

from cohortgate import InputError
from cohortgate.core.options import Options, Role
from cohortgate.results.registry import NAMES, load_task
from cohortgate.tasks.segmentation.options import SegmentationOptions


@pytest.mark.parametrize("task", NAMES)
def test_every_option_belongs_to_one_fingerprint(task):
    options = load_task(task).options
    assert all(options.role(name) in Role for name in options.model_fields)


def test_defaults_are_left_out_of_fingerprints():
    assert Options(split=0, ids="string").fingerprinted(Role.COHORT) == {"split": "0"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"splt": "a"}, "unknown key 'splt'. Did you mean 'split'?"),
        ({"missing": "skip"}, "missing: found 'skip', but it should be 'error' or 'empty'."),
        ({"bins": {"age": [60, 40]}}, "bins: the edges of 'age' must be a rising list, such as [40,60]."),
        ({"tolerance_mm": -1}, "tolerance_mm: found -1, but it should be greater than or equal to 0."),
        ({"tolerance_mm": {1: True}}, "tolerance_mm.1: a number is needed, not true or false."),
        ([1], "found [1], but `key: value` pairs are needed."),
    ],
)
def test_an_error_gives_the_place_and_one_cause(values, message):
    with pytest.raises(InputError) as caught:
        SegmentationOptions.parse(values, source="options")
    assert str(caught.value) == f"options: {message}"
