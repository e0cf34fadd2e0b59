import json

import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.core.errors import NothingScoredError
from cohortgate.tasks.vlm.judge import read_verdict
from cohortgate.tasks.vlm.records import DIMENSIONS
from tests.llm_servers import NO_TEMPERATURE, HttpError, LlmServer, Truncated, in_turn
from tests.tasks.vlm.scenes import task, transcript, verdict, write_lines, write_tasks

RIGHT = "There is a left pneumothorax."


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def judged(tmp_path):
    def run(script, answers=(RIGHT,), fields=None, line=None, judge=None, **options):
        ids = [f"T-{number}" for number in range(len(answers))]
        write_tasks(tmp_path / "tasks", *(task(own, **fields or {}) for own in ids))
        lines = [transcript(own, answer, **line or {}) for own, answer in zip(ids, answers, strict=True)]
        with LlmServer(script) as server:
            settings = server.settings(**{"max_retries": 0} | (judge or {}))
            path = write_lines(tmp_path / "answers.jsonl", lines)
            return cohortgate.score(
                "vlm", tmp_path / "tasks", path, judge=settings, **options
            ), server.requests

    return run


def first_grade(result):
    return json.loads(result.files["grades.jsonl"].splitlines()[0])


@pytest.mark.parametrize(
    "text",
    [
        f"Here is my verdict.\n```json\n{verdict()}\n```",
        f"{verdict()}\nOne might downgrade: {{but no}}",
        f"\ufeff{verdict()[:3]}\u200b{verdict()[3:]}",
        verdict(1, failure_class="None", severity=" "),
        json.dumps({"dimension_scores": dict.fromkeys(DIMENSIONS, "1"), "failure_class": None}),
    ],
)
def test_a_verdict_is_found_in_what_surrounds_it(text):
    found = read_verdict(text)
    assert (found.dimension_scores, found.failure_class) == (dict.fromkeys(DIMENSIONS, 1), None)


@pytest.mark.parametrize(
    "text",
    [
        "PASS",
        verdict()[:-1],
        verdict(8),
        verdict(finding_detection=1.9),
        verdict(-0.1),
        verdict(True),
        verdict(float("nan")),
        verdict(failure_class="B, or perhaps A"),
        verdict(finding_detection=None),
        json.dumps(dict.fromkeys(DIMENSIONS, 1)),
        verdict() + verdict(0),
    ],
)
def test_a_doubtful_verdict_is_unreadable(text):
    assert read_verdict(text) is None


@pytest.mark.parametrize(
    ("reply", "passed"),
    [
        (verdict(0.5), True),
        (verdict(0.49), False),
        *((verdict(failure_class=name), name in "CD") for name in "ABCDE"),
        (verdict(failure_class="b"), False),
    ],
)
def test_the_pass_rule(judged, reply, passed):
    assert judged(reply)[0].metrics["pass_rate"].value == passed


@pytest.mark.parametrize(
    ("fields", "weight"),
    [
        ({}, 0.25),
        (
            {"task_type": "incidental_detection", "truth": {"incidental_findings": [{"finding": "cyst"}]}},
            0.35,
        ),
        ({"task_type": "report_audit", "truth": {"provided_report": "Clear.", "report_errors": [{}]}}, 0.30),
    ],
)
def test_each_type_has_its_weights(judged, fields, weight):
    result, _ = judged(verdict(0, finding_detection=1), fields=fields)
    assert result.metrics["score"].value == weight


def test_an_overcall_that_the_judge_overlooks_still_costs(judged):
    result, _ = judged(verdict(), ["Left pneumothorax with a pleural effusion."])
    assert result.metrics["score"].value == 0.9


def test_the_judge_sees_text_alone_and_is_recorded(judged):
    result, (request,) = judged(verdict(0, failure_class="A", severity="Critical"), line={"model": "acme-9"})
    assert (request.images, request.body["temperature"], "acme-9" in request.prompt) == ((), 0, False)
    assert json.loads(request.prompt)["answer"] == RIGHT
    assert first_grade(result)["judge_result"]["judge_version"] == "scripted-001"
    assert result.metrics["critical_miss_rate"].value == 1


def test_an_unreadable_verdict_is_asked_for_once_more(judged):
    result, requests = judged(in_turn(Truncated(verdict(0)), verdict()))
    assert (result.metrics["pass_rate"].value, len(requests)) == (1, 2)


def test_a_score_off_the_scale_is_asked_again_and_then_unscored(judged):
    result, _ = judged(in_turn(verdict(1.9), verdict(0)), cache=False)
    assert (result.metrics["pass_rate"].value, len(result.summary.corrections)) == (0, 1)
    result, _ = judged(lambda request: verdict(1.9 if "odd" in request.prompt else 1), [RIGHT, "odd"])
    assert (result.summary.cases.unscored, len(result.summary.corrections)) == (1, 1)


def test_the_judges_temperature_can_be_removed_as_the_error_says(judged):
    def script(request):
        return NO_TEMPERATURE if "temperature" in request.body else verdict()

    with pytest.raises(InputError, match="temperature: null"):
        judged(script, judge={"provider": "anthropic"})
    result, _ = judged(script, judge={"provider": "anthropic", "temperature": None})
    assert result.metrics["pass_rate"].value == 1


def test_a_judge_with_other_parameters_is_another_judge(judged):
    plain, tuned = (judged(verdict(), judge=own)[0] for own in ({}, {"parameters": {"top_p": 0.5}}))
    assert plain.fingerprints.definition != tuned.fingerprints.definition


def test_the_judge_sees_no_thoughts(judged):
    _, (request,) = judged(verdict(), [f"<unused94>Perhaps.<unused95>{RIGHT}"])
    assert json.loads(request.prompt)["answer"] == RIGHT


def test_a_garbled_verdict_is_unscored_and_the_gate_sees_it(judged):
    def script(request):
        answer = json.loads(request.prompt)["answer"]
        return {"wrong": verdict(0, failure_class="B"), "odd": "???"}.get(answer, verdict())

    result, requests = judged(script, [*[RIGHT] * 8, "wrong", "odd"])
    assert result.metrics["pass_rate"].value == pytest.approx(8 / 9)
    assert (result.summary.cases.unscored, sum('"odd"' in request.prompt for request in requests)) == (1, 2)
    checks = cohortgate.compare(result, result).checks
    assert [check.verdict for check in checks if check.rule == "max_unscored"] == ["inconclusive"]


@pytest.mark.parametrize(("status", "error"), [(404, InputError), (500, NothingScoredError)])
def test_an_unreachable_judge_gives_no_score(judged, status, error):
    with pytest.raises(error):
        judged(HttpError(status))


def test_a_truncated_answer_is_not_judged(judged):
    result, requests = judged(verdict(), line={"truncated": True})
    assert (result.metrics["pass_rate"].value, requests) == (0, [])


def test_the_judge_comes_from_another_vendor_unless_the_user_insists(judged):
    kin = {"line": {"metadata": {"provider": "openai"}}, "judge": {"model_id": "gpt-9"}}
    with pytest.raises(InputError, match="same_vendor=true"):
        judged(verdict(), **kin)
    with pytest.raises(InputError, match="same_vendor=true"):
        judged(verdict(), line={"model": "scripted", "metadata": {"vendor": ["odd"]}})
    assert judged(verdict(), same_vendor=True, **kin)[0].metrics["pass_rate"].value == 1


def test_only_results_of_one_judge_compare(judged, tmp_path):
    one, again, other = (judged(verdict(), judge={"model_id": name})[0] for name in ("j1", "j1", "j2"))
    assert one.fingerprints == again.fingerprints
    for rival in (other, cohortgate.score("vlm", tmp_path / "tasks", tmp_path / "answers.jsonl")):
        with pytest.raises(InputError, match='graded_by is "judged by j1'):
            cohortgate.compare(one, rival)
    one.save("bundle")
    assert cohortgate.score("vlm", "tasks", "bundle").fingerprints.definition == one.fingerprints.definition
