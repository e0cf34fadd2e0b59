import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, recall_score

import cohortgate
from cohortgate import InputError
from cohortgate.agreement import compare_readers


def table(column="x", /, *values, **more):
    return pd.DataFrame({"case": [f"c{number}" for number in range(len(values))], column: values, **more})


def test_classification_equals_scikit_learn_with_the_ties_left_out():
    rng = np.random.default_rng(0)
    truth = rng.random(60) < 0.4
    labels = {name: (truth ^ (rng.random(60) < 0.2)).astype(int) for name in "abc"}
    scores = truth + rng.normal(size=60)
    readers = {name: table("x", *own) for name, own in labels.items()}
    summary = compare_readers(
        "classification", readers, table("x", *scores), options={"threshold": 0.3}
    ).summary
    for pair in summary.pairs:
        assert pair.kappa["x"].value == pytest.approx(cohen_kappa_score(*map(labels.get, pair.readers)))
    for name, own in summary.by_reader.items():
        first, second = (labels[other] for other in "abc" if other != name)
        agreed = first == second
        assert own.ties == (~agreed).sum() > 0
        for found, called in ((own.reader, labels[name]), (own.model, scores >= 0.3)):
            assert found["sensitivity/x"].value == pytest.approx(recall_score(first[agreed], called[agreed]))


def test_an_uncertain_reader_needs_a_rule_and_may_abstain(tmp_path):
    readers = {"a": table("x", 1, -1, 0, 1), "b": table("x", 1, 1, 0, -1), "c": table("x", 1, 1, 0, 0)}
    with pytest.raises(InputError, match="uncertain="):
        compare_readers("classification", readers)
    found = compare_readers(
        "classification", readers, table("x", 1, 0, 0, 0), options={"uncertain": "ignore"}
    )
    own = found.summary.by_reader["a"]
    assert own.reader["sensitivity/x"].denominator == own.model["sensitivity/x"].denominator == 1
    assert "tie on 1 label" in found.write_majority(tmp_path / "new.csv")[0]
    assert (tmp_path / "new.csv").read_text() == "case,x\nc0,1\nc1,1\nc2,0\nc3,-1\n"


def test_classes_are_those_of_any_reader_and_the_commonest_wins(tmp_path):
    readers = {"a": table("grade", *"llhh"), "b": table("grade", *"lmhm"), "c": table("grade", *"lmll")}
    found = compare_readers("classification", readers)
    assert found.summary.pairs[0].kappa["grade"].value == pytest.approx(
        cohen_kappa_score([*"llhh"], [*"lmhm"])
    )
    found.write_majority(tmp_path / "new.csv")
    assert pd.read_csv(tmp_path / "new.csv")["grade"].tolist() == ["l", "m", "h", "-1"]
    result = cohortgate.score("classification", tmp_path / "new.csv", readers["b"], uncertain="ignore")
    assert result.metrics["sensitivity/macro"].value == 1


def test_a_reader_who_writes_uncertain_for_a_class_abstains():
    readers = {"a": table("label", "l", "h", "uncertain"), "b": table("label", *"lhh")}
    model = table("prediction", *"lhh")
    summary = compare_readers("classification", readers, model, options={"uncertain": "ignore"}).summary
    assert (summary.options["classes"], summary.kappa["label"].value) == (["h", "l"], 1)


@pytest.mark.parametrize("task", ["classification", "findings"])
def test_the_majority_keeps_subgroups_and_stays_out_of_the_readers_pattern(cli, tmp_path, task):
    for name in "ab":
        table("x", 1, 0, subgroup=["A", "B"]).to_csv(tmp_path / f"{name}.csv", index=False)
    pattern, inside = tmp_path / "{rater}.csv", tmp_path / "majority.csv"
    assert cli("agreement", task, pattern, "--out", tmp_path / "out", "--majority", inside).code
    assert not (tmp_path / "out").exists()
    found = compare_readers(task, pattern)
    with pytest.raises(InputError, match="take the majority for a reader"):
        found.write_majority(inside)
    found.write_majority(tmp_path / "new/majority.csv")
    assert (tmp_path / "new/majority.csv").read_text() == "case,subgroup,x\nc0,A,1\nc1,B,0\n"


def test_findings_vote_on_statuses_and_no_label_is_an_answer(tmp_path):
    readers = {
        "a": table("x", "mild", "mild", "", "-1"),
        "b": table("x", "mild", "severe", "", "-1"),
        "c": table("x", "mild", "mild", "mild", "-1"),
    }
    found = compare_readers("findings", readers, table("x", "mild", "severe", "mild", ""))
    a, b, c = found.summary.by_reader.values()
    assert (a.ties, a.reader["precision"].value, a.model["recall"].value) == (2, 1, 0.5)
    assert (b.ties, b.reader["recall"].value) == (1, pytest.approx(2 / 3))
    assert (c.ties, c.reader["precision"].value) == (1, pytest.approx(2 / 3))
    found.write_majority(tmp_path / "new.csv")
    assert cohortgate.score("findings", tmp_path / "new.csv", readers["a"]).metrics["f1"].value == 1


@pytest.mark.parametrize("task", ["findings", "classification"])
def test_a_case_with_one_reader_is_left_out_and_named(task, tmp_path):
    found = compare_readers(task, {"a": table("x", 1, 0, 1), "b": table("x", 1, 0)})
    assert (found.summary.cases, found.summary.pooled.cases, found.summary.kappa["x"].denominator) == (
        3,
        2,
        2,
    )
    assert "Left out 1 case that only one reader read: c2." in found.summary.notes
    assert "a single reader in 1 case: c2" in found.write_majority(tmp_path / "new.csv")[0]


@pytest.mark.parametrize("task", ["findings", "classification"])
@pytest.mark.parametrize(
    ("other", "message"),
    [
        (table("y", 1, 0, patient=["p", "q"]), "different findings"),
        (table("x", 1, 0, patient=["p", "p"]), "more than one `patient`"),
        (table("x", "u", "v", patient=["p", "q"]), "spelled alike|same words"),
    ],
    ids=["columns", "patients", "words"],
)
def test_readers_tables_must_fit_together(task, other, message):
    with pytest.raises(InputError, match=message):
        compare_readers(task, {"a": table("x", 1, 0, patient=["p", "q"]), "b": other})


def test_a_case_that_would_be_a_formula_is_not_written_under_another_name(tmp_path):
    readers = {name: table("x", 1, 0).assign(case=["=1", "b"]) for name in "ab"}
    with pytest.raises(InputError, match="formula"):
        compare_readers("findings", readers).write_majority(tmp_path / "new.csv")


def test_the_commands_exit_code_is_the_verdict(cli, tmp_path):
    truth = np.arange(40) % 2
    for name, labels in {"r/<b>": truth, "r/c": truth, "model": 1 - truth}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table("x", *labels).to_csv(tmp_path / f"{name}.csv", index=False)
    words = "agreement", "classification", tmp_path / "r/{rater}.csv", "--out", tmp_path / "out"
    judged = cli(*words, "--model", tmp_path / "model.csv")
    assert (judged.code, "Fail" in judged.out) == (1, True)
    page = (tmp_path / "out/report.html").read_text()
    assert "Reader &lt;b&gt;" in page
    assert "<b>" not in page

    assert cli(*words, "--majority", tmp_path / "new.csv").code == 0
    assert not (tmp_path / "out/comparison").exists()
    assert cli(*words, "--majority", tmp_path / "new.csv").code == 2
    assert cli(*words, "--majority", tmp_path / "out/new.csv").code == 2
    assert "Choose one of" in cli("agreement", "table", *words[2:]).err


def test_a_slip_among_one_readers_labels_is_no_third_class():
    with pytest.raises(InputError, match="a label is 1, 0, -1 or blank"):
        compare_readers("classification", {"a": table("x", 1, 0, 1), "b": table("x", "1", "0", "l")})
