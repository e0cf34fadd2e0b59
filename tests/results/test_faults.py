import math
import pickle
from dataclasses import replace
from typing import Annotated

import pandas as pd
import pytest

from cohortgate import InputError
from cohortgate.core.cohort import Cohort
from cohortgate.core.metric import Metric, Ranking
from cohortgate.core.options import Options, Role
from cohortgate.execution.executor import Executor
from cohortgate.results.scoring import score_task
from tests.results.errors_task import CASES, DECLARED, ERROR, FOUND, HARD, TRUTH, hard, setting, task, without

LISTED = pd.DataFrame({"case": CASES, "patient": list("ppqqrrss"), "split": ["tune"] * 2 + ["test"] * 6})
AUROC = DECLARED | {"auroc": Metric(estimator="auroc", ranking=Ranking(columns=()))}
AP = DECLARED | {"ap": Metric(estimator="ap", ranking=Ranking(columns=(0, 1)))}
RANKED = pd.DataFrame({"case": CASES, "curve": "auroc", "positives": [0.0, 1.0] * 4, "score": 0.5})
MARKED = RANKED.assign(outcomes=["FF", "H-"] * 4)


def scored(listed=None, given=None, **changes):
    return score_task(task(**changes), TRUTH, FOUND, listed, given or {}, Executor())


def narrowed(cohort):
    return replace(cohort, table=cohort.table.drop(index=HARD))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": without()}, r"skipped 2 cases \(c6, c7\), which have no row"),
        ({"rows": lambda rows: rows[:0]}, "skipped 8 cases"),
        ({"rows": without("error")}, r"skipped error in 2 cases \(c6, c7\)"),
        ({"rows": lambda rows: pd.concat([rows, rows[:1]])}, r"repeated row for error in 1 case \(c0\)"),
        ({"rows": lambda rows: pd.concat([rows, rows[:1]]).assign(item="a")}, "repeated row"),
        (
            {"rows": lambda rows: pd.concat([rows.assign(item="a", **{"subgroup.x": x}) for x in "ab"])},
            "repeated row",
        ),
        ({"rows": setting("error", numerator=-1)}, r"outside the .* error of c6 is -1 over 1, against \(0"),
        ({"declarations": DECLARED | {"error": Metric(range=(0, 5))}}, "outside the declared range"),
        ({"rows": setting("within", numerator=2)}, "above their trials for within"),
        ({"declarations": DECLARED | {"error": Metric(proportion=True)}}, "above their trials for error"),
        ({"rows": setting("error", numerator=math.nan)}, "not finite for error in 2 cases"),
        ({"rows": setting("error", denominator=math.inf)}, "not finite"),
        ({"rows": setting("error", denominator=-1)}, "negative denominator"),
        ({"rows": setting("error", denominator=0)}, "numerator with no denominator"),
        ({"rows": lambda rows: pd.concat([rows, rows[:1].assign(case="x")])}, r"\(x\) outside its cohort"),
        ({"rows": lambda rows: rows.drop(columns="denominator")}, "lack the columns denominator"),
        ({"rows": lambda rows: rows.assign(numerator="many")}, "`numerator` column of its rows"),
        ({"unscored": HARD}, "value for an unscored case"),
        ({"lost_shares": {"c1": -0.5}}, "outside 0 to 1"),
        ({"declarations": {}}, "declares no metric"),
        ({"declarations": {"error": ERROR}}, "rows for within, which it does not declare"),
        ({"declarations": DECLARED | {"within": ERROR.macro(["error"])}}, "rows for within"),
        ({"declarations": DECLARED | {"all": ERROR.macro(["eror"])}}, "all is made of eror"),
        ({"declarations": DECLARED | {"all": ERROR.macro(["all"])}}, "all is made of all"),
        ({"reference_hashes": {}}, "no reference hash for 8 cases"),
        ({"prediction_hashes": {}}, "no prediction hash for 8 cases"),
        ({"cohort": Cohort.of([*CASES, "c0"], "twice")}, r"cohort repeats 1 case \(c0\)"),
        ({"declarations": AUROC}, "no `rankings`, which auroc needs"),
        ({"declarations": AUROC, "rankings": RANKED.assign(case="x")}, "are outside its cohort"),
        ({"declarations": AUROC, "rankings": RANKED.assign(score=math.nan)}, "not a number"),
        ({"declarations": AUROC, "rankings": RANKED.assign(positives=-1)}, "negative or not finite"),
        ({"declarations": AUROC, "rankings": RANKED.assign(positives=2)}, "other than 1 and 0"),
        ({"declarations": AUROC, "rankings": RANKED.assign(curve="auc")}, "no declared metric"),
        ({"declarations": AP, "rankings": RANKED}, "rankings lack the columns outcomes"),
        ({"declarations": AP, "rankings": MARKED.assign(outcomes="F")}, "too short or misspelt"),
        ({"declarations": AP, "rankings": MARKED.assign(outcomes="Fx")}, "too short or misspelt"),
        ({"declarations": AP, "rankings": MARKED.assign(outcomes="FH")}, "4 cases .* more hits than"),
    ],
)
def test_a_fault_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=f"errors task has 1 fault.*\n.*{message}") as caught:
        scored(**changes)
    assert caught.value.exit_code == 2


def test_every_fault_is_listed_and_survives_another_process():
    with pytest.raises(InputError, match="2 faults") as caught:
        scored(rows=without(), reference_hashes={})
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"rows": without(), "unscored": HARD},
        {"rows": setting(None, numerator=0, denominator=0), "unscored": HARD},
        {"rows": without("within"), "may_be_undefined": ["within"]},
        {"rows": setting("within", numerator=1 + 1e-7)},
        {"rows": lambda rows: pd.concat([rows.assign(item=item) for item in "ab"])},
        {"rows": lambda rows: pd.concat([rows.assign(**{"subgroup.side": side}) for side in "lr"])},
        {"prediction_hashes": {}, "given": {"missing": "empty"}},
        {"declarations": AUROC, "rankings": RANKED},
        {"declarations": AP, "rankings": MARKED},
    ],
)
def test_a_sound_measurement_gets_no_note(changes):
    assert scored(**changes).notes == []


@pytest.mark.parametrize(
    ("changes", "metrics"),
    [
        ({"rows": setting(None, numerator=0, denominator=0)}, "error, within"),
        ({"rows": without("within")}, "within"),
        ({"rows": lambda rows: rows[~hard(rows)].assign(item="lesion")}, "error, within"),
        ({"rows": without("error"), "declarations": DECLARED | {"error": Metric()}}, "error"),
        ({"declarations": AUROC, "rankings": RANKED[:6]}, "auroc"),
    ],
)
def test_what_may_be_undefined_or_skipped_is_scored_and_named(changes, metrics):
    assert scored(**changes).notes == [f"{metrics}: undefined, and so left out, in 2 cases (c6, c7)."]


class TestTheUsersCohort:
    @pytest.mark.parametrize("given", [{}, {"split": "test"}])
    def test_no_case_of_it_is_dropped(self, given):
        scored(LISTED, given)
        with pytest.raises(InputError, match=r"dropped 2 cases \(c6, c7\)"):
            scored(LISTED, given, cohort=narrowed, rows=without())

    def test_an_option_may_select_cases_with_a_note(self):
        class Selecting(Options):
            smallest_mm: Annotated[float, Role.COHORT] = 3

        result = scored(LISTED, cohort=narrowed, rows=without(), options=Selecting)
        assert result.notes[-1] == "The task left out 2 cases (c6, c7) of the cohort table."

    def test_its_patients_are_kept(self):
        with pytest.raises(InputError, match="patients are not those of"):
            scored(LISTED, cohort=Cohort.of(CASES, "the truth"))

    def test_no_case_is_added(self):
        with pytest.raises(InputError, match=r"scored 2 cases \(c6, c7\) that .* does not list"):
            scored(LISTED[:6], cohort=Cohort.of(CASES, "the truth"))
