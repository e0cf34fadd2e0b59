import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Slice, observation_table
from cohortgate.stats.confidence import wilson
from cohortgate.stats.estimates import estimate_result


def estimates(declarations=None, **columns):
    """Each row is a case, of the metric `m` and with a denominator of 1 unless `columns` say otherwise."""
    rows = pd.DataFrame({"metric": "m", "denominator": 1} | columns)
    rows["case"] = [f"c{i:03}" for i in rows.index]
    cases = rows[["case"]].assign(patient=rows.get("patient", rows["case"]), status="scored")
    return estimate_result(observation_table(rows, cases), None, cases, declarations or {"m": Metric()})


def scipy_wilson(successes, trials):
    return pytest.approx(tuple(stats.binomtest(successes, trials).proportion_ci(method="wilson")), abs=1e-11)


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 20), (7, 20), (20, 20), (999, 1000)])
def test_wilsons_interval_is_scipys(successes, trials):
    assert wilson(successes / trials, trials) == scipy_wilson(successes, trials)


@pytest.mark.parametrize("outcome", [0, 1])
def test_none_or_all_of_a_proportion_gets_wilsons_over_patients(outcome):
    found = estimates({"m": Metric.share()}, numerator=[outcome] * 12, patient=list("abcd") * 3)[WHOLE]["m"]
    assert (found.value, found.patients, found.denominator) == (outcome, 4, 12)
    assert (found.low, found.high) == scipy_wilson(4 * outcome, 4)


def test_whole_patients_are_resampled_in_the_order_of_their_ids():
    generator = np.random.default_rng(1)
    scores, patients = generator.random(60), [f"p{i}" for i in generator.integers(0, 15, 60)]
    by_patient = pd.Series(scores).groupby(patients).agg(["sum", "count"])
    expected = stats.bootstrap(
        by_patient.to_numpy().T,
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        n_resamples=10_000,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    found = estimates(numerator=scores, patient=patients)[WHOLE]["m"]
    assert (found.value, found.low, found.high) == pytest.approx(
        (scores.mean(), *expected.confidence_interval), abs=1e-11
    )


@pytest.mark.parametrize(("denominator", "value", "patients"), [([1, 0], 0.5, 1), ([0, 0], None, 0)])
def test_fewer_than_two_patients_give_a_mean_no_interval(denominator, value, patients):
    found = estimates(numerator=[0.5 * denominator[0], 0], denominator=denominator)[WHOLE]["m"]
    assert (found.value, found.low, found.high, found.patients) == (value, None, None, patients)


def test_a_macro_mean_weighs_its_defined_components_equally():
    declarations = dict.fromkeys("abc", Metric()) | {"fg": Metric().macro(list("abc"))}
    found = estimates(
        declarations, metric=list("aaabc"), numerator=[1, 1, 1, 0, 0], denominator=[1, 1, 1, 1, 0]
    )
    assert found[WHOLE]["fg"].value == 0.5


def test_an_items_axis_slices_only_the_metrics_that_it_applies_to():
    size = {"subgroup.size": ["small", "large", None]}
    found = estimates(dict.fromkeys("ab", Metric()), metric=list("aab"), numerator=[0.25, 1, 1], **size)
    assert {name: e.value for name, e in found[Slice("size", "small")].items()} == {"a": 0.25}
