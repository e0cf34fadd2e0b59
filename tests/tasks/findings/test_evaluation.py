import json
import traceback

import pytest

import cohortgate
from cohortgate.evaluation import evaluate_manifest
from tests.tasks.findings.scenes import SECRET, by_hand, labels, random_cases, write_manifest

KNEE = {" PCL ": "Abnormal", "ACL": "normal"}
TORN, NORMAL = {"acl": "torn"}, {"acl": "normal"}
COUNTS = ["true_positives", "false_positives", "false_negatives"]


def stored(folder, cases, change=lambda document: document):
    path = folder / "baseline.json"
    path.write_text(json.dumps(change(evaluate_manifest(write_manifest(folder, cases)))))
    return path


def test_the_document_has_medchecks_keys_in_order_and_its_fingerprint(tmp_path):
    document = evaluate_manifest(write_manifest(tmp_path, {" case-001": (KNEE, {"acl": "NORMAL"}, "knee ")}))
    acl, pcl = labels({"acl": "normal", "pcl": "abnormal"})
    block = dict(zip(COUNTS, [1, 0, 1], strict=True)) | {"precision": 1.0, "recall": 0.5, "f1": 2 / 3}
    block |= {"case_count": 1, "exact_match_count": 0, "exact_match_rate": 0.0}
    case = {"id": "case-001", "subgroup": "knee", "expected": [acl, pcl], "actual": [acl], "matches": [acl]}
    case |= {"unexpected": [], "missing": [pcl], "exact_match": False, "metrics": block}
    expected = {
        "schema_version": 1,
        "cohort_fingerprint": "32a609ee52d2fde066f1968868229822b686cc98bbce92fe3cf94758ceae36be",
        "aggregate": block,
        "cases": [case],
        "subgroups": {"knee": block},
        "limitations": document["limitations"],
        "baseline_compared": False,
        "regressions": [],
        "passed": True,
    }
    assert json.dumps(document) == json.dumps(expected)
    assert len(document["limitations"]) == 5


def test_the_empty_cohort(tmp_path, caplog):
    document = evaluate_manifest(write_manifest(tmp_path, {}))
    assert (
        document["cohort_fingerprint"] == "4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945"
    )
    assert document["aggregate"]["f1"] is document["aggregate"]["exact_match_rate"] is None
    assert "has no cases" in caplog.text


def test_labels_are_folded_but_ids_and_accents_are_kept(tmp_path):
    cases = {"a": ({"Fuß": "x"}, {"FUSS": "X"}), "B": ({"\xe9": "x"}, {"e\u0301": "x"}), "A": (TORN, {})}
    found = evaluate_manifest(write_manifest(tmp_path, cases))["cases"]
    assert [(case["id"], case["exact_match"]) for case in found] == [("A", False), ("B", False), ("a", True)]
    assert [found[0]["metrics"][name] for name in ("precision", "recall", "f1")] == [None, 0, 0]
    assert found[0]["subgroup"] == "ungrouped"


def test_counts_match_sets_worked_out_apart(tmp_path):
    cases = random_cases(1, size=100)
    document = evaluate_manifest(write_manifest(tmp_path, cases))
    assert tuple(map(document["aggregate"].get, COUNTS)) == by_hand(cases)
    left = by_hand(cases, lambda case, _: cases[case][2] == "left")
    assert tuple(map(document["subgroups"]["left"].get, COUNTS)) == left


def test_one_flipped_status_is_eight_regressions_and_its_repair_none(tmp_path):
    right, wrong = {"a": (TORN, TORN, "knee")}, {"a": (TORN, NORMAL, "knee")}
    baseline = stored(tmp_path, right)
    document = evaluate_manifest(write_manifest(tmp_path, wrong), baseline=baseline)
    moves = zip([*COUNTS, "exact_match_count"], [1, 0, 0, 1], strict=True)
    moves = [{"metric": metric, "baseline": before, "current": 1 - before} for metric, before in moves]
    assert document["regressions"] == [
        {"scope": s} | move for s in ("aggregate", "subgroup:knee") for move in moves
    ]
    assert (document["baseline_compared"], document["passed"]) == (True, False)
    baseline = stored(tmp_path, wrong)
    assert evaluate_manifest(write_manifest(tmp_path, right), baseline)["passed"]


def test_a_loss_that_a_gain_cancels_is_shown(tmp_path, cli, caplog):
    baseline = stored(tmp_path, {"a": (TORN, TORN), "b": (TORN, NORMAL)})
    manifest = write_manifest(tmp_path, {"a": (TORN, NORMAL), "b": (TORN, TORN)})
    assert evaluate_manifest(manifest, baseline)["passed"]
    run = cli("evaluate", manifest, "--baseline", baseline, "--output", tmp_path / "out.json")
    assert run.code == 0
    for text in (caplog.text, run.out):
        assert "1 case lost a matching label or gained a wrong one: a." in text


def test_a_baseline_needs_no_cases(tmp_path, caplog):
    baseline = stored(tmp_path, {"a": (TORN, TORN)}, lambda document: document | {"cases": None})
    assert evaluate_manifest(tmp_path / "manifest.json", baseline)["passed"]
    assert "lacks the labels of its cases" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: [d], "must be an object"),
        (lambda d: d | {"schema_version": 2}, "same cases"),
        (lambda d: d | {"schema_version": True}, "same cases"),
        (lambda d: d | {"cohort_fingerprint": "0"}, "same cases"),
        (lambda d: d | {"subgroups": []}, "`subgroups` must be an object"),
        (lambda d: d | {"subgroups": {}}, "no counts for subgroup:ungrouped"),
        (lambda d: d | {"aggregate": None}, "no counts for aggregate"),
        *[
            (lambda d, bad=bad: d | {"aggregate": d["aggregate"] | {"false_negatives": bad}}, "non-negative")
            for bad in (-1, True, 0.0, "0", None)
        ],
    ],
)
def test_a_bad_baseline(tmp_path, change, message):
    baseline = stored(tmp_path, {"a": (TORN, TORN)}, change)
    with pytest.raises(ValueError, match=f"^Baseline .*{message}"):
        evaluate_manifest(tmp_path / "manifest.json", baseline)


ENTRY = {"id": "a", "report": "reports/0.json", "expected": []}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"cases": []}, "must be an array"),
        (["a"], "entry 1: a case must be an object"),
        ([ENTRY, ENTRY | {"id": " a "}], "entry 2: duplicate case 'a'"),
        ([ENTRY | {"id": 7}], "`id` must be a non-blank string"),
        ([ENTRY | {"id": "\ud800"}], "half of a Unicode character"),
        ([ENTRY | {"report": " "}], "`report` must be"),
        ([ENTRY | {"report": "lost.json"}], "case 'a'.*lost.json: no such file"),
        ([ENTRY | {"subgroup": None}], "`subgroup` must be"),
        ([ENTRY | {"subgroup": ""}], "`subgroup` must be"),
        ([ENTRY | {"expected": None}], "`expected` must be a list"),
        ([ENTRY | {"expected": ["acl"]}], "label 1 of `expected`: a label must be an object"),
        ([ENTRY | {"expected": [{"name": "acl"}]}], "`status` must be"),
        ([ENTRY | {"expected": labels({"acl": "x", "ACL ": "x"})}], "duplicate structure 'acl'"),
    ],
)
def test_a_bad_manifest(tmp_path, content, message):
    manifest = write_manifest(tmp_path, {"a": (TORN, TORN)})
    manifest.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=message):
        evaluate_manifest(manifest)


def test_reports_may_hold_nan_and_be_named_in_other_ways(tmp_path):
    manifest = write_manifest(tmp_path, {"a": ({}, {})})
    (tmp_path / "reports/0.json").write_text('{"findings": [], "confidence": NaN}')
    for path in (str(tmp_path / "reports/0.json"), "reports\\0.json"):
        manifest.write_text(json.dumps([ENTRY | {"report": path}]))
        assert evaluate_manifest(manifest)["cases"][0]["exact_match"]


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ('{"patient": {"name": "NAME"', "valid JSON"),
        ('{"patient": {"name": NAME}}', "valid JSON"),
        ('{"patient": {"NAME": 1, "NAME": 2}, "findings": []}', "a key appears twice"),
        ('[{"patient": "NAME"}]', "report must be an object"),
        ('{"patient": "NAME"}', "`findings` must be a list"),
        ('{"findings": [{"name": {"patient": "NAME"}}]}', "`name` must be"),
    ],
)
def test_errors_quote_nothing_of_the_patient(tmp_path, report, message):
    manifest = write_manifest(tmp_path, {"a": (TORN, TORN)})
    (tmp_path / "reports/0.json").write_text(report.replace("NAME", SECRET))
    for read in (evaluate_manifest, lambda path: cohortgate.score("findings", path)):
        with pytest.raises(ValueError, match=message) as caught:
            read(manifest)
        assert SECRET.split()[0].lower() not in "".join(traceback.format_exception(caught.value)).lower()


def test_outputs_hold_nothing_of_the_patient(tmp_path, cli):
    manifest, out = write_manifest(tmp_path, random_cases(0)), tmp_path / "out"
    runs = [
        cli("score", "findings", manifest, "--out", out),
        cli("evaluate", manifest, "--output", out / "e.json"),
    ]
    assert [run.code for run in runs] == [0, 0]
    texts = [run.out + run.err for run in runs] + [path.read_text("latin-1") for path in out.iterdir()]
    texts.append(cohortgate.Result.load(out).observations.to_csv())
    assert SECRET.split()[0].lower() not in "".join(texts).lower()
