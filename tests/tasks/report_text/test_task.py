import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from tests.tasks.report_text.scenes import EFFUSION, NORMAL, notes, reports, score, table, values
from tests.views import facts, viewer

CLINICAL = ["finding_recall", "finding_precision", "finding_f1"]
MAYBE = "Possible pneumonia."


def saved(path, frame):
    frame.to_csv(path, index=False)
    return str(path)


def test_findings_are_counted_over_all_cases_and_one_by_one():
    true = [f"{EFFUSION} Mild cardiomegaly.", EFFUSION, NORMAL, NORMAL]
    result = score(true, [EFFUSION, NORMAL, "There is a right pneumothorax.", NORMAL])
    assert values(result, *CLINICAL) == pytest.approx([1 / 3, 1 / 2, 2 / 5])
    assert values(result, *(f"{name}/pleural effusion" for name in CLINICAL)) == pytest.approx(
        [0.5, 1, 2 / 3]
    )
    assert b"c001,pleural effusion,asserted,denied\n" in result.files["findings.csv"]


@pytest.mark.parametrize(
    ("doubted", "expected"), [("asserted", [1, 1]), ("denied", [1 / 2, 1 / 2]), ("ignored", [1 / 2, 1])]
)
def test_the_rule_for_doubted_findings(doubted, expected):
    sure = "There is pneumonia."
    result = score([MAYBE, sure, EFFUSION], [sure, MAYBE, EFFUSION], doubted=doubted)
    assert values(result, *CLINICAL[:2]) == expected


def test_a_model_that_asserts_nothing_never_looks_good():
    true, own = reports()
    fair, silent = score(true, own), score(true, [NORMAL] * 60)
    assert values(silent, *CLINICAL) == [0, None, 0]
    assert "asserts no finding" in notes(silent)
    verdicts = [cohortgate.compare(fair, silent, {"require": {"metric": n, "margin": 0.1}}) for n in CLINICAL]
    assert [own.verdict for own in verdicts] == ["fail", "inconclusive", "fail"]


def test_bleu_is_gated_in_each_subgroup():
    true, own = reports()
    reference = table(true, site=["A", "B"] * 30)
    old, new = score(reference, own), score(reference, [NORMAL if n % 2 else true[n] for n in range(60)])
    rules = {"require": {"metric": "bleu_4", "margin": 0.05, "by": "site"}}
    checks = cohortgate.compare(old, new, rules).judgement.checks
    assert {own.level: own.verdict for own in checks if own.level} == {"A": "pass", "B": "fail"}


def test_the_users_own_findings():
    result = score(
        ["A hiatal hernia.", "No hernia."], ["Herniation."] * 2, findings={"Hernia": ["hernia", "herniation"]}
    )
    assert values(result, "finding_recall/hernia", "finding_precision") == [1, 0.5]


def test_a_folder_reads_as_a_table_does(tmp_path):
    true, own = reports(6)
    for case, text in table(own).to_numpy():
        (tmp_path / f"{case}.txt").write_text(f"{text}\r\n", encoding="utf-16")
    assert score(true, tmp_path).digest == score(true, own).digest


@pytest.mark.parametrize(
    ("heading", "yes", "no", "maybe", "blank"),
    [
        ("Report Impression", 1.0, 0.0, -1.0, None),
        ("Reports", 1.0, 0.0, -1.0, None),
        ("Report Impression", 1, 2, 3, 0),
    ],
)
def test_another_tools_labels_are_found_by_their_text(tmp_path, heading, yes, no, maybe, blank):
    labels = pd.DataFrame(
        {heading: ["z", "y", "x"], "Edema": [maybe, no, yes], "No Finding": [blank, yes, blank]}
    )
    path = saved(tmp_path / "labeled_reports.csv", labels)
    files = {"reference_labels": path, "prediction_labels": path}
    result = score(["x", "y", "z"], ["x", "x", "y"], **files)
    assert values(result, *CLINICAL) == [0.5, 0.5, 0.5]
    assert b"c002,edema,doubted,denied\n" in result.files["findings.csv"]
    with pytest.raises(InputError, match="labeller"):
        cohortgate.compare(result, score(["x", "y", "z"], ["x", "x", "y"], labeller="other", **files))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"Reports": ["x"], "Edema": [1]}, "no labels for the reports of 1 case: c001"),
        ({"case": ["c000", "c001"], "text": ["x", "old"], "Edema": [1, 0]}, "no labels for the reports of 1"),
        ({"Reports": ["x", "y"], "Edema": [1, 0.7]}, "line 3: 'Edema' is 0.7"),
        ({"Reports": ["x", "y", "x"], "Edema": [1, 0, 0]}, "line 4 gives other labels"),
        ({"Edema": [1, 0]}, "`case` or the labelled texts"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, labels, message):
    path = saved(tmp_path / "labels.csv", pd.DataFrame(labels))
    with pytest.raises(InputError, match=message):
        score(["x", "y"], ["y", "x"], reference_labels=path, prediction_labels=path)


@pytest.mark.parametrize(
    ("true", "own", "options", "message"),
    [
        ([NORMAL, ""], [NORMAL] * 2, {}, "no words for 1 case: c001"),
        ([NORMAL] * 2, [NORMAL, ""], {}, "no prediction for 1 case: c001"),
        ([NORMAL], None, {}, "needs a prediction"),
        ([NORMAL], [NORMAL], {"prediction_column": "new"}, "no column 'new'"),
        ([NORMAL], [NORMAL], {"findings": ["oedema"]}, "built-in chest findings"),
        ([NORMAL], [NORMAL], {"reference_labels": "a.csv"}, "one tool must label both sides"),
        ([NORMAL], [NORMAL], {"labeller": "chexbert"}, "only names a tool"),
    ],
)
def test_bad_input_is_refused(true, own, options, message):
    with pytest.raises(InputError, match=message):
        score(true, own, **options)


@pytest.mark.parametrize("as_cohort", [False, True])
def test_no_report_reaches_a_bundle_or_a_verdict_unless_asked(tmp_path, as_cohort):
    secret = [f"Zebra sign. {EFFUSION}", f"Zebra sign. {NORMAL}", f"ZEBRA sign. {NORMAL}"] * 4
    path = saved(tmp_path / "all.csv", table(secret, old=secret, new=secret[::-1], site="A"))
    old, new = (score(path, None, path if as_cohort else None, prediction_column=n) for n in ("old", "new"))
    assert list(new.subgroups) == ["site"]
    new.save(tmp_path / "out/new")
    cohortgate.compare(old, new).save(tmp_path / "out/verdict")
    assert not [own for own in tmp_path.glob("out/*/*") if b"zebra" in own.read_bytes().lower()]
    kept = score(table(secret), secret, keep_texts=True)
    assert [own.text for own in viewer(kept)("c000", "", False).texts] == [secret[0]] * 2


def test_the_view_reads_the_reports_that_were_scored(tmp_path):
    path = saved(tmp_path / "all.csv", table([EFFUSION], old=[MAYBE], new=[NORMAL]))
    results = [score(path, None, prediction_column=name) for name in ("old", "new")]
    view = viewer(*results)("c000", "finding_recall", True)
    assert [own.text for own in view.texts] == [EFFUSION, MAYBE, NORMAL]
    said = {"reference": "asserted", "baseline": "not mentioned", "candidate": "denied"}
    assert facts(view)["pleural effusion"] == said
    assert not viewer(*results)("c000", "", False).texts

    saved(path, table([EFFUSION], old=[MAYBE], new=["Another text."]))
    view = viewer(*results)("c000", "", True)
    assert [own.text for own in view.texts] == [EFFUSION, MAYBE]
    assert "no longer has the prediction" in view.warnings[0]


def test_cider_is_not_compared_across_cohorts():
    true, own = reports()
    old, new = score(true[:30], own[:30]), score(true, own)
    found = cohortgate.compare(old, new, on="shared").judgement
    differences = {own.metric: own.difference for own in found.differences}
    assert (differences["cider_d"], differences["rouge_l"]) == (None, 0)
    assert "cider_d is not compared" in " ".join(found.notes)
    for rules in ({"require": {"metric": "cider_d", "margin": 1}}, {"never_worse": "*"}):
        with pytest.raises(InputError, match="Score both models on one cohort"):
            cohortgate.compare(old, new, rules, on="shared")
    assert cohortgate.compare(new, new, {"never_worse": "cider_d"}, on="shared").verdict == "pass"


def test_the_terminal_has_the_constant_beside_the_model(cli, tmp_path):
    path = saved(tmp_path / "all.csv", table([NORMAL] * 2, new=["Zebra."] * 2))
    done = cli("score", "report_text", path, "--out", tmp_path / "out", "prediction_column=new")
    assert ["rouge_l", "0.000", "1.000"] in [line.split() for line in done.out.splitlines()]


def test_init_keeps_the_candidates_labels_from_the_baseline(cli, tmp_path):
    path = saved(tmp_path / "all.csv", table([NORMAL]))
    sides = [word for side in ("reference", "prediction", "baseline") for word in (f"--{side}", path)]
    labels = [f"{side}_labels={path}" for side in ("reference", "prediction")]
    assert cli("init", tmp_path, "--task", "report_text", *sides, *labels).code == 0
    assert "prediction_labels" in (tmp_path / "conf/model/candidate.yaml").read_text()
    assert "prediction_labels" not in (tmp_path / "conf/model/baseline.yaml").read_text()
