import math

import pandas as pd
import pytest

from cohortgate import InputError
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import observation_table, slices_of, table_digest

CASES = pd.DataFrame({"case": ["a", "b"], "patient": ["q", "p"], "subgroup.site": ["s10", "s2"]})
ROWS = pd.DataFrame({"case": list("aab"), "metric": list("yxx"), "numerator": [1, 2, 3], "denominator": 1})


def test_the_digest_sees_values_and_not_the_order_of_a_tasks_rows():
    same, shuffled, other = (
        table_digest(observation_table(rows, CASES))
        for rows in (ROWS, ROWS[::-1], ROWS.assign(numerator=[2, 1, 3]))
    )
    assert same == shuffled != other


@pytest.mark.parametrize("levels", [["s2", "s10"], ["<5", "5-10"], ["10-20", ">=20"], ["zebra", "unknown"]])
def test_subgroups_come_in_reading_order(levels):
    table = observation_table(ROWS, CASES.assign(**{"subgroup.site": levels[::-1]}))
    assert [part.level for part in slices_of(table)] == levels


@pytest.mark.parametrize("fault", [{"numerator": math.nan}, {"case": "stranger"}])
def test_a_tasks_impossible_rows_stop_the_run(fault):
    with pytest.raises(ValueError, match="finite numbers, for cases of the cohort"):
        observation_table(ROWS.assign(**fault), CASES)


def test_an_axis_cannot_belong_to_both_cases_and_items():
    with pytest.raises(InputError, match="site have the names of subgroup axes"):
        observation_table(ROWS.assign(**{"subgroup.site": "x"}), CASES)


def test_rounding_leaves_twelve_digits_and_valid_json():
    assert repr(rounded({"a": (2 / 3, -0.0, math.nan, math.inf, 10**15)})) == repr(
        {"a": [0.666666666667, 0.0, None, None, 10**15]}
    )
