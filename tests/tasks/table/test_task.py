import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, NothingScoredError

COHORT = pd.DataFrame({"case": list("abcd"), "patient": ["p", "p", "q", "r"], "site": list("XXYY")})
SCORES = pd.DataFrame({"case": list("abcd"), "dice": [0.2, 0.4, 0.6, 1.0], "hit": [0, 1, 1, 1]})
GAPPY = SCORES.assign(dice=[0.2, np.nan, 0.6, 1.0])


def score(scores=SCORES, reference=COHORT, **options):
    return cohortgate.score("table", reference, scores, **options)


def test_each_column_is_a_headline_mean():
    result = score(lower_is_better="HIT")
    assert {name: found.value for name, found in result.metrics.items()} == {"dice": 0.55, "hit": 0.75}
    assert result.subgroups["site"]["X"]["dice"].value == 0.3
    assert result.metrics["dice"].patients == 3
    declared = [(m.headline, m.proportion, m.direction) for m in result.declarations.values()]
    assert declared == [(True, False, "higher"), (True, True, "lower")]


def test_an_unstated_direction_is_noted():
    assert "Higher counts as better for dice, hit" in score().notes[0]
    assert score(lower_is_better=["hit"]).notes == []
    assert "Higher counts as better for hit." in score(near_zero="dice").notes[0]
    assert score(near_zero=["dice", "hit"]).notes == []


def test_a_signed_error_keeps_its_sign_and_is_worse_on_either_side():
    old, new = (score(SCORES.assign(dice=[-0.1, 0.1, 0, bias]), near_zero="Dice") for bias in (0.4, -0.8))
    assert (new.metrics["dice"].value, new.declarations["dice"].direction) == (-0.2, "zero")
    rules = {"never_worse": ["dice"]}
    assert [cohortgate.compare(*sides, rules).verdict for sides in ((old, new), (new, old))] == [
        "fail",
        "pass",
    ]


@pytest.mark.parametrize(
    ("options", "proportion"),
    [
        ({"near_zero": "hit"}, False),
        ({"ranges": {"hit": [0, None]}}, False),
        ({"ranges": {"hit": [0, 1]}}, True),
    ],
)
def test_zeros_and_ones_are_no_proportion_if_the_options_say_otherwise(options, proportion):
    binary, mixed = score(**options), score(SCORES.assign(hit=[0, 0.5, 1, 1]), **options)
    assert binary.declarations["hit"].proportion == proportion
    assert cohortgate.compare(binary, mixed, {"never_worse": ["dice"]}).verdict == "pass"


def test_equal_ranges_give_equal_results():
    result = score(ranges={"dice": (0.0, None), "hit": [0, 1]})
    assert result.declarations["dice"].range == (0, None)
    assert score(ranges={"HIT": [0, 1], "Dice": [0, None]}).digest == result.digest
    assert score(ranges={"dice": [None, None]}, near_zero=[]).digest == score().digest
    assert not {"ranges", "near_zero"} & score().summary.options.keys()


def test_a_range_allows_for_rounding_and_blanks():
    assert score(GAPPY.assign(dice=GAPPY.dice + 1e-7), ranges={"dice": [0, 1]}, blanks="undefined")


def test_a_range_lets_the_worst_case_guard_pass():
    scores = pd.DataFrame({"case": range(200), "dice": np.linspace(0.7, 0.9, 200)})
    rules = {"require": [{"metric": "dice", "margin": 0.05, "guard": "worst_case"}]}
    sides = [
        score(scores.assign(dice=scores.dice + step), scores[["case"]], ranges={"dice": [0, 1]})
        for step in (0, 0.01)
    ]
    (check,) = cohortgate.compare(*sides, rules).checks
    assert check.verdict == "pass"
    assert -0.05 < check.guarded < 0


def test_a_score_outside_its_range_names_the_file_and_row(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COHORT.to_csv("cases.csv", index=False)
    SCORES.assign(dice=[0.2, 0.4, 60, 100]).to_csv("scores.csv", index=False)
    done = cli("score", "table", "cases.csv", "scores.csv", "--out", "out", "ranges={dice:[null,1]}")
    assert done.code == 2
    assert (
        "scores.csv, line 4: 'dice' is 60.0, and ranges gives it [null,1]. It is outside that in 2 rows"
        in done.err
    )


@pytest.mark.parametrize(
    ("names", "warned"), [(["unet", "swin"], True), (["unet_seed1", "unet_seed2"], False)]
)
def test_different_models_are_no_seeds(names, warned):
    seeds = [score(SCORES.assign(model=name, dice=SCORES.dice / n)) for n, name in enumerate(names, start=2)]
    assert any("different models" in note for note in cohortgate.compare(score(), seeds).notes) == warned


def test_order_spelling_and_format_change_nothing(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("Scores\n HIT ;Case;Dice\nTRUE;d;1\n1;c;0,6\n1,0;b;0,4\n0;a;0,2\n", encoding="utf-16")
    assert score(path, COHORT[::-1]).digest == score().digest
    assert score(metrics=["hit", "Dice"]).digest == score().digest


def test_the_prediction_fingerprint_sees_changes_but_not_the_last_bit():
    prints = [score(SCORES.assign(dice=SCORES.dice + step)).fingerprints for step in (0, 2e-16, 1e-8)]
    assert prints[0] == prints[1] != prints[2]
    assert prints[0].definition == prints[2].definition


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_that_is_binary_on_one_side_only_still_compares(order, tmp_path):
    score().save(tmp_path / "binary")
    sides = [tmp_path / "binary", score(SCORES.assign(hit=[0, 0.5, 1, 1]))][::order]
    (check,) = cohortgate.compare(*sides, {"require": [{"metric": "hit", "margin": 0.1}]}).checks
    assert check.difference == -0.125 * order


@pytest.mark.parametrize(
    "change",
    [
        {"metrics": ["dice"]},
        {"lower_is_better": ["dice"]},
        {"blanks": "undefined"},
        {"near_zero": ["dice"]},
        {"ranges": {"dice": [0, 1]}},
    ],
)
def test_the_definition_covers(change):
    with pytest.raises(InputError, match=f"define their metrics differently:\n  {next(iter(change))}"):
        cohortgate.compare(score(), score(**change))


def test_an_undefined_blank_leaves_one_metric():
    result = score(GAPPY, blanks="undefined")
    assert [(m.value, m.denominator) for m in result.metrics.values()] == [(0.6, 3), (0.75, 4)]
    assert [note for note in result.notes if "undefined" in note] == [
        "dice is blank, and left out as undefined, for 1 case: b."
    ]


def test_an_unscored_case_leaves_every_metric_on_both_sides():
    result = score(GAPPY, blanks="unscored")
    assert (result.cases.unscored, result.metrics["hit"].denominator) == (1, 3)
    checks = cohortgate.compare(score(blanks="unscored"), result, {"never_worse": ["dice"]}).checks
    assert (checks[0].baseline, checks[0].candidate) == (0.6, 0.6)
    with pytest.raises(NothingScoredError):
        score(SCORES.assign(dice=np.nan), blanks="unscored")


def test_columns_that_describe_the_case_are_not_scored():
    cohort = COHORT.assign(age=[30, 30, 40, 50])
    export = SCORES.merge(cohort).assign(
        split="test", model="v2", file="scan.nii", age=["30.0", "30", "40", "50"]
    )
    result = score(export, cohort)
    assert result.metrics == score().metrics
    assert result.notes[0].endswith("not scored: age, site.")
    assert result.notes[1].endswith("not scored: file.")


def test_the_cohort_table_overrules_repeated_text():
    result = score(SCORES.assign(site=list("XXYy")))
    assert result.subgroups == score().subgroups
    assert result.notes[1].endswith("which is the one used, for 1 case: d.")


def test_one_file_can_be_both_tables():
    both = COHORT.merge(SCORES)
    assert score(both, both, metrics=["dice", "hit"]).fingerprints == score().fingerprints
    with pytest.raises(InputError, match=r"has no scores.*metrics=\["):
        score(both, both)


def test_one_bundle_is_one_model():
    both = pd.concat([SCORES.assign(model="old"), SCORES.assign(model="new", dice=0.5)])
    assert [score(both, model=name).metrics["dice"].value for name in ("old", "new")] == [0.55, 0.5]
    with pytest.raises(InputError, match="several models: new, old"):
        score(both)
    with pytest.raises(InputError, match="Did you mean 'new'"):
        score(both, model="neww")


def test_rows_outside_the_split_are_not_read():
    cohort = COHORT.assign(split=["train", "train", "test", "test"])
    assert score(GAPPY, cohort, split="test").metrics["dice"].value == 0.8


def test_a_second_cohort_table_selects_and_describes():
    result = score(cohort=pd.DataFrame({"case": list("abc"), "age": [30, 50, 70]}), bins={"age": [40]})
    assert (result.subgroups["age"][">=40"]["dice"].value, result.summary.patients) == (0.5, 2)
    assert result.subgroups["site"]["Y"]["dice"].value == 0.6


def test_bins_group_the_reference():
    result = score(reference=COHORT.assign(age=[30, 30, 50, 70]), bins={"age": [40]})
    assert result.subgroups["age"]["<40"]["dice"].value == 0.3


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (None, {}, "needs a prediction"),
        (GAPPY, {}, "row 2: 'dice' has no value.*1 case: b.*blanks=undefined"),
        (SCORES.assign(dice="NA"), {}, "4 cases"),
        (SCORES[:3], {"blanks": "unscored"}, "no prediction for 1 case: d. Add their rows"),
        (SCORES, {"missing": "empty"}, "no empty prediction"),
        (pd.concat([SCORES, SCORES[:1]]), {}, "more than once: a"),
        (SCORES.assign(dice=[1, np.inf, 1, 1]), {"blanks": "undefined"}, "row 2.*not finite"),
        (SCORES.assign(dice="inf"), {}, "not a number"),
        (SCORES.assign(dice="85%"), {}, "not a number"),
        (SCORES.assign(dice=["failed", "1", "1", "1"]), {}, "'failed' in column 'dice'"),
        (SCORES.assign(site=[1, 2, 3, 4]), {}, "'site' is '1', but the cohort table, row 1 has 'X'"),
        (SCORES.assign(patient=list("ppqq")), {}, "the patient 'q' has several cases"),
        (SCORES, {"metrics": ["dise"]}, "Did you mean 'dice'"),
        (SCORES, {"lower_is_better": ["hits"]}, "Did you mean 'hit'"),
        (SCORES, {"near_zero": ["hits"]}, "near_zero names 'hits'.*Did you mean 'hit'"),
        (
            SCORES,
            {"near_zero": "Hit", "lower_is_better": "hit"},
            "both near_zero and lower_is_better name hit",
        ),
        (SCORES, {"ranges": {"dise": [0, 1]}}, "ranges names 'dise'.*Did you mean 'dice'"),
        (SCORES, {"ranges": {"dice": [1, 0]}}, "must rise"),
        (SCORES, {"ranges": {"dice": [1]}}, "needs its lowest and highest"),
        (SCORES, {"ranges": {"dice": 1}}, "needs its lowest and highest"),
        (SCORES, {"ranges": {"dice": [0, np.inf]}}, "finite"),
        (SCORES, {"ranges": {"dice": [0, 1], "Dice": [0, 2]}}, "two ranges"),
        (SCORES, {"ranges": {"dice": [0.3, None]}}, "row 1: 'dice' is 0.2"),
        (SCORES, {"model": "v2"}, "needs a `model` column"),
    ],
)
def test_bad_input(scores, options, message):
    with pytest.raises(InputError, match=message):
        score(scores, **options)


def test_patients_that_only_the_scores_name_are_not_ignored():
    with pytest.raises(InputError, match="Add a `patient` column to the cohort table"):
        score(SCORES.merge(COHORT), COHORT.drop(columns="patient"))
