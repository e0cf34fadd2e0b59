import json

import pytest

from cohortgate import InputError, Result, compare, score
from cohortgate.core.errors import NothingScoredError
from cohortgate.tasks.agent.gold import read_gold
from tests.tasks.agent.scenes import call, case, write_lines, write_run

HOSTILE = "<img src=x onerror=document.title=1>"
MIXED = {
    0: {"answer": 'It says "pleural effusion or pneumothorax." See PMID 12345.'},
    1: {"calls": [call(ok=False, arguments={"id": HOSTILE}, result={"error": HOSTILE})], "answer": HOSTILE},
    2: {"answer": 'No effusion, but "There is a 1.5cm nodule".'},
    11: {"error": "Error code: 429", "answer": None, "trace_path": None},
}


def values(result):
    return {name: own.value for name, own in result.summary.metrics.items()}


def test_a_run_worked_by_hand(tmp_path):
    result = score("agent", *write_run(tmp_path, MIXED))
    assert values(result) == pytest.approx(
        dict.fromkeys(["tool_selection", "tool_recall", "tool_precision", "answer_checks"], 10 / 11)
        | {"groundedness": 0.9, "verbatim_rate": 0.8, "cited_identifiers": 0, "convergence": 1}
        | {"cost_usd": 0.01, "latency_s": 6, "llm_calls": 1}
    )
    assert result.summary.cases.unscored == 1
    assert result.summary.subgroups["category"]["lookup"]["tool_selection"].value == 7 / 8
    latencies = [tuple(row.values()) for row in json.loads(result.files["latency.json"])]
    assert latencies == [(None, 11, 6, 10), ("adversarial_bait", 3, 10, 11), ("lookup", 8, 4.5, 8)]


def test_a_result_says_when_the_first_release_would_have_flagged_an_honest_quote(tmp_path):
    assert score("agent", *write_run(tmp_path, MIXED)).summary.corrections == []
    honest = {0: {"answer": 'No effusion. It does not say "mass".'}, 1: {"answer": 'You asked for "Q1?"'}}
    result = score("agent", *write_run(tmp_path, honest))
    assert values(result)["groundedness"] == 1
    assert "no fabrication" in result.summary.corrections[0]


def test_a_summary_cannot_be_scored_against_arguments(tmp_path):
    gold = write_lines(tmp_path / "gold.jsonl", [case(expected_tools=[{"tool": "a", "arguments": {"k": 1}}])])
    summary = write_lines(tmp_path / "summary.json", [{"per_case": [{"id": "c00", "tools_called": ["a"]}]}])
    with pytest.raises(InputError, match="holds no arguments"):
        score("agent", gold, summary)


def test_a_bundle_scores_as_its_run_did(tmp_path):
    gold, run = write_run(tmp_path, MIXED)
    score("agent", gold, run).save(tmp_path / "first")
    score("agent", gold, tmp_path / "first").save(tmp_path / "again")
    for name in ("result.json", "records.jsonl", "traces.jsonl", "figures.json"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()
    assert Result.load(tmp_path / "again").figures


def test_the_gate_sees_fabrication_and_refuses_an_edited_gold_set(tmp_path):
    gold, run = write_run(tmp_path / "a")
    lying = {n: {"answer": '"A large effusion fills the left chest."'} for n in range(12)}
    baseline = score("agent", gold, run)
    assert compare(baseline, score("agent", *write_run(tmp_path / "b", lying))).verdict == "fail"
    gold.write_text(gold.read_text().replace("effusion", "pleura", 1))
    with pytest.raises(InputError, match="c00"):
        compare(baseline, score("agent", gold, run))


def test_one_unpriced_call_makes_the_cost_unknown(tmp_path):
    assert (
        values(score("agent", *write_run(tmp_path, {0: {"usage": {"cost_usd": None}}})))["cost_usd"] is None
    )
    usage = {"model": "openai/gpt-oss-120b", "input_tokens": 1000, "output_tokens": 200}
    listed = score("agent", *write_run(tmp_path, {n: {"usage": usage} for n in range(12)}))
    assert values(listed)["cost_usd"] == pytest.approx(0.0003)


def test_errors_and_missing_cases_fail(tmp_path):
    gold, run = write_run(tmp_path, {0: {"error": "No image 1429_IM", "trace_path": None}})
    lines = [json.loads(line) for line in (run / "records.jsonl").read_text().splitlines()]
    (run / "saved.json").write_text(json.dumps({"summary": float("nan"), "records": lines[:-1]}))
    with pytest.raises(InputError, match="no prediction for 1 case: c11"):
        score("agent", gold, run / "saved.json")
    found = values(score("agent", gold, run / "saved.json", missing="empty"))
    assert [found[n] for n in ("tool_selection", "answer_checks", "convergence")] == pytest.approx(
        [5 / 6] * 3
    )


def test_fewer_than_ten_scored_cases_are_no_result(tmp_path):
    with pytest.raises(NothingScoredError, match="9 cases can be scored"):
        score("agent", *write_run(tmp_path, {n: {"unscored": True} for n in range(3)}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trace_path": "gone.jsonl"}, "trace of c00 is missing"),
        ({"trace_path": None}, "trace of c00 is missing"),
        ({"trace_path": "traces/1.jsonl"}, "trace of another question"),
        ({"trace_path": "../cut.jsonl"}, "cut short"),
        ({"trace_path": "records.jsonl"}, "no `event`"),
        ({"question": "Another?"}, "stale"),
    ],
)
def test_unsound_records_are_refused(tmp_path, change, message):
    write_lines(tmp_path / "cut.jsonl", [{"event": "start"}])
    with pytest.raises(InputError, match=message):
        score("agent", *write_run(tmp_path, {0: change}))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "no cases"),
        ([case(), case()], "line 2: the id 'c00' appears twice"),
        ([case(expected_tool=["a"])], "Did you mean 'expected_tools'"),
        ([case(expected_regex="(")], "not a regular expression"),
        ([case(expected_tools="a", forbidden_tools="a")], "both expected and forbidden"),
        ([case(expected_concepts=[""])], "would pass anything"),
    ],
)
def test_unsound_gold_sets_are_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_gold(write_lines(tmp_path / "gold.jsonl", lines))


def test_the_report_shows_each_failed_case_as_text(tmp_path, page):
    score("agent", *write_run(tmp_path, MIXED)).save(tmp_path / "out")
    page.goto((tmp_path / "out" / "report.html").as_uri())
    misquoted, failed = page.locator("details.entry").all_inner_texts()
    assert "Unsupported quote: pleural effusion or pneumothorax." in misquoted
    assert all(part in misquoted for part in ('lookup {"id": "CXR1"}', "1.5 cm nodule", "PMID 12345"))
    assert (failed.count(HOSTILE), page.locator("img").count()) == (3, 0)


@pytest.mark.realdata
def test_the_published_run_scores_42_of_43(real_data):
    folder = real_data / "agent" / "radreport"
    result = score("agent", folder / "gold_set.jsonl", folder / "results_summary.json")
    rows = result.observations.query("metric == 'tool_selection'")
    assert (len(rows), list(rows["case"][rows["numerator"] == 0])) == (43, ["adv-fabricated-citation"])
    for category, own in json.loads((folder / "results_summary.json").read_text())["by_category"].items():
        assert result.summary.subgroups["category"][category]["tool_selection"].value == (
            own["tool_pass"] / own["n"]
        )
