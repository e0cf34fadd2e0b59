"""Two models, each judged by the other's vendor: the refusal, and both ways through it."""

import json
import re
import shlex
from pathlib import Path

import pytest

import cohortgate
from cohortgate import InputError, Result
from cohortgate.report.markdown import verdict_markdown
from cohortgate.tasks.vlm.panel import panel_grades
from cohortgate.tasks.vlm.records import Grade
from tests.llm_servers import LlmServer
from tests.tasks.vlm.scenes import grade, task, transcript, verdict, write_lines, write_tasks

IDS = [f"T-{number:02}" for number in range(12)]
CAVEAT = "The baseline was judged by strict and the candidate judged by lenient"


def scored(name, judge, *, passed, rubric=None, **options):
    """Write a run of RadSlice's, in which old answers rightly and new wrongly, and a bundle of its grades."""
    judged = {"detection_layer": 2, "judge_result": {"judge_model": judge, "rubric": rubric}} if judge else {}
    answer, vendor = ("Left pneumothorax.", "openai") if name == "old" else ("Normal.", "anthropic")
    answers = [transcript(own, answer, model=name, metadata={"provider": vendor}) for own in IDS]
    write_lines(Path(f"runs/{name}/transcripts.jsonl"), answers)
    grades = [grade(own, passed, model=name, **judged) for own in IDS]
    write_lines(Path(f"runs/{name}/grades.jsonl"), grades)
    cohortgate.score("vlm", "tasks", f"runs/{name}", **options).save(name)


def fair(request):
    return verdict() if '"answer": "Left' in request.prompt else verdict(0, failure_class="A")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tasks(Path("tasks"), *map(task, IDS))
    scored("old", "strict", passed=False)
    scored("new", "lenient", passed=True)
    with LlmServer(fair) as running:
        for name, vendor in [("third", "acme"), ("own", "openai")]:
            Path(f"{name}.yaml").write_text(json.dumps(running.settings(model_id=name, vendor=vendor)))
        yield running


def offered(done):
    assert done.code == 2
    text = done.err.replace("PROVIDER:MODEL", "third.yaml").replace("TASKS", "tasks")
    text = text.replace("BASELINE_TRANSCRIPTS", "runs/old").replace("CANDIDATE_TRANSCRIPTS", "runs/new")
    return [shlex.split(line)[1:] for line in text.splitlines() if line.strip().startswith("cohortgate ")]


def test_both_offered_commands_run(cli, server):
    Path("my rules.yaml").write_text("require: [{metric: pass_rate, margin: 0.5}]")
    regrade, waive = offered(cli("compare", "old", "new", "--rules", "my rules.yaml", "--out", "v"))
    assert cli(*waive).code == 0
    assert cli(*regrade).code == 1
    found = json.loads(Path("regraded/verdict/verdict.json").read_text())
    assert ("waived" in found, found["checks"][0]["limit"], found["checks"][0]["difference"]) == (
        False,
        -0.5,
        -1,
    )
    assert cli("compare", "regraded/baseline", "regraded/candidate").code == 1
    asked = len(server.requests)
    assert (cli(*regrade, "--no-cache").code, len(server.requests)) == (1, asked)


def test_the_analysis_offers_both_too(cli):
    regrade, waive = offered(cli("vlm", "analyze", "runs/new", "--tasks", "tasks", "--compare", "runs/old"))
    assert CAVEAT in cli(*waive, "--out", "a.json").out
    assert CAVEAT in json.loads(Path("a.json").read_text())["models"]["new"]["regression"]["caveat"]
    assert cli(*regrade).code == 1


def test_the_caveat_is_in_every_form_of_the_verdict_and_its_evidence_verifies(cli):
    done = cli("compare", "old", "new", "--waive", "judge", "--out", "v")
    markdown = verdict_markdown(cohortgate.compare("old", "new", waive="judge").judgement)
    for text in (done.out, markdown, Path("v/verdict.json").read_text(), Path("v/report.html").read_text()):
        assert CAVEAT in text
    (digest,) = set(re.findall("[0-9a-f]{64}", cli("report", "--evidence", "v", "--out", "e.zip").out))
    done = cli("report", "--verify", "e.zip", "--digest", digest)
    assert (done.code, CAVEAT in done.out) == (0, True)


@pytest.mark.parametrize(("judge", "more"), [(None, {}), ("lenient", {"rubric": "abc"})])
def test_only_the_judge_is_waived(cli, judge, more):
    scored("new", judge, passed=True, **more)
    assert "--waive" not in cli("compare", "old", "new").err
    assert "more than --waive judge covers" in cli("compare", "old", "new", "--waive", "judge").err
    analysis = ("vlm", "analyze", "runs/new", "--tasks", "tasks", "--compare", "runs/old")
    assert cli(*analysis, "--waive", "judge").code == 2


def test_no_other_setting_seed_or_cohort_gets_through():
    with pytest.raises(InputError, match="no 'k' to waive"):
        cohortgate.compare("old", "new", waive="k")
    with pytest.raises(InputError, match="define their metrics differently"):
        cohortgate.compare("old,new", "new", waive="judge")
    for name, k in [("old", 1), ("new", 2)]:
        judged = {"detection_layer": 2, "judge_result": {"judge_model": name}}
        lines = [grade(own, True, trial, **judged) for own in IDS for trial in (0, 1)]
        cohortgate.score("vlm", "tasks", write_lines(Path("g.jsonl"), lines), k=k).save(name)
    with pytest.raises(InputError, match="more than --waive judge covers"):
        cohortgate.compare("old", "new", waive="judge")
    write_tasks(Path("tasks"), task(IDS[0], name="Changed"))
    scored("new", "lenient", passed=True)
    with pytest.raises(InputError, match="different cohorts"):
        cohortgate.compare("old", "new", waive="judge")


def test_a_needless_waiver_leaves_no_caveat():
    scored("new", "strict", passed=True)
    assert cohortgate.compare("old", "new", waive="judge").judgement.waived == []


REGRADE = ("vlm", "compare", "runs/old", "runs/new", "--tasks", "tasks", "--judge", "third.yaml")


def test_a_panel_grades_both_on_the_tasks_that_were_answered(cli, server):
    write_tasks(Path("tasks"), task("UNASKED"))
    server.script = lambda request: verdict(0.8) if request.model == "own" else fair(request)
    assert cli(*REGRADE, "--judge", "own.yaml", "same_vendor=true").code == 1
    old, new = (Result.load(f"regraded/{role}") for role in ("baseline", "candidate"))
    assert [old.metrics["score"].value, new.metrics["score"].value] == pytest.approx([0.9, 0.4])
    assert old.summary.options["graded_by"].startswith("judged by the panel of own + third")
    assert set(old.subgroups) == {"modality", "anatomy", "difficulty"}


def test_faults_are_found_before_anything_is_paid_for(cli, server):
    assert "same_vendor=true" in cli(*REGRADE, "--judge", "own.yaml").err
    assert "given twice" in cli(*REGRADE, "--judge", "third.yaml").err
    assert "absent.yaml" in cli(*REGRADE, "--rules", "absent.yaml").err
    Path("cohort.csv").write_text("case,patient\n" + "".join(f"{own},P{own[:-1]}\n" for own in IDS))
    cohortgate.score("vlm", "tasks", "runs/old/transcripts.jsonl", cohort="cohort.csv").save("baseline")
    of_bundle = (*REGRADE[:2], "baseline", *REGRADE[3:])
    assert "Give it with --cohort" in cli(*of_bundle).err
    assert "Name another --out" in cli(*of_bundle, "--out", ".").err
    write_lines(Path("runs/new/transcripts.jsonl"), [transcript(own, "Normal.") for own in IDS[1:]])
    assert "has answered T-00" in cli(*REGRADE).err
    assert server.requests == []
    assert "11 shared cases" in cli(*REGRADE, "--on", "shared").out


@pytest.mark.parametrize(
    ("classes", "label", "passed"),
    [("A-", "A", False), ("A--", None, True), ("AB-", "A", False), ("BBA", "B", False), ("AC-", "C", True)],
)
def test_a_panel_fails_what_half_of_it_fails(classes, label, passed):
    grades = [
        [
            Grade(
                **grade(
                    "T", True, failure_class=None if own == "-" else own, judge_result={"judge_model": name}
                )
            )
        ]
        for name, own in zip("xyz", classes, strict=False)
    ]
    (joined,) = panel_grades(grades)
    assert (joined.failure_class, joined.passed) == (label, passed)
    grades[-1] = [grades[-1][0].model_copy(update={"status": "unscored"})]
    assert panel_grades(grades)[0].is_lost
