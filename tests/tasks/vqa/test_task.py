import io
import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import cohortgate
from cohortgate import InputError, plugin
from cohortgate.core.views import Side, ViewRequest
from cohortgate.tasks.vqa.options import VqaOptions
from cohortgate.tasks.vqa.task import TASK
from tests.llm_servers import PROVIDERS, HttpError, LlmServer

score = partial(cohortgate.score, "vqa")
RAD = [
    {
        "qid": n,
        "image_name": image,
        "question": text,
        "answer": answer,
        "answer_type": kind,
        "question_type": "PRES",
    }
    for n, (image, text, answer, kind) in enumerate(
        [
            ("a.png", "Is there an effusion?", "Yes", "CLOSED"),
            ("a.png", "Where is it?", "left lower lobe", "OPEN"),
            ("b.png", "Is it a CT or an MRI?", "CT", "CLOSED "),
            ("b.png", "How many kidneys?", 2, "OPEN"),
        ]
    )
]
SAID = pd.DataFrame({"case": range(4), "reply": ["Yes.", "the left lung", "", "two"]})


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI", "ANTHROPIC", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", "test-key")
    (tmp_path / "rad.json").write_text(json.dumps(RAD, indent=1))


def saved(name, text):
    Path(name).write_text(text)
    return name


def answers(result):
    return pd.read_csv(io.BytesIO(result.files["answers.csv"]), dtype=str, na_filter=False)


def notes(result):
    return "\n".join(result.summary.notes)


def test_metrics_worked_by_hand():
    result = score("rad.json", SAID)
    assert {name: own.value for name, own in result.metrics.items()} == pytest.approx(
        {
            **dict.fromkeys(["accuracy", "accuracy/closed", "accuracy/open"], 0.5),
            "token_recall": (1 / 3 + 1) / 2,
            "token_f1": (2 / 5 + 1) / 2,
            "unanswered_rate": 0.25,
        }
    )
    assert list(answers(result)["outcome"]) == ["correct", "wrong", "unanswered", "correct"]
    assert list(result.case_table["patient"]) == ["a.png", "a.png", "b.png", "b.png"]
    assert "1 unanswered question as wrong: 2." in notes(result)


def test_an_answer_may_be_an_options_number():
    both = pd.DataFrame({"case": [1, 2], "options": "CT|MRI|PET", "answer": [1, 2], "reply": ["B", "PET"]})
    with pytest.raises(InputError, match="set first_option"):
        score(both)
    assert score(both, first_option=0).metrics["accuracy"].value == 1
    assert score(both, first_option=1).metrics["accuracy"].value == 0
    with pytest.raises(InputError, match="no option 0"):
        score(both.assign(answer=0), first_option=1)


def test_it_passes_the_checks_of_a_plug_in():
    assert plugin.check_task(TASK, pd.DataFrame(RAD), SAID).metrics["accuracy"].value == 0.5


def test_named_patients_come_before_images():
    cohort = pd.DataFrame({"case": range(4), "patient_id": "p"})
    assert set(score("rad.json", SAID, cohort).case_table["patient"]) == {"p"}


def test_other_headings_and_one_file_give_the_same_cohort():
    both = (
        pd.DataFrame(RAD).rename(columns={"qid": "n", "answer": "truth"}).assign(old=SAID["reply"], new="no")
    )
    both.to_csv("both.csv", index=False)
    found = score("both.csv", columns={"case": "n"}, reference_column="truth", prediction_column="old")
    usual = score("rad.json", SAID)
    assert found.fingerprints.cohort == usual.fingerprints.cohort
    assert found.fingerprints.definition == usual.fingerprints.definition


@pytest.mark.parametrize(
    "options", [["CT", "MRI"], "['CT', 'MRI']", "['CT' 'MRI']", "CT|MRI", "A. CT; B. MRI"]
)
def test_lmms_eval_samples(options):
    doc = {"id": "q1", "question": "Which?", "options": options, "answer": "B"}
    line = {"doc_id": 0, "doc": doc, "target": "B", "filtered_resps": ["An MRI."], "mmmu_acc": {"id": "q1"}}
    for path in (saved("s.jsonl", json.dumps(line)), saved("s.json", json.dumps({"logs": [line]}, indent=1))):
        assert answers(score(path))[["case", "read", "outcome"]].to_numpy().tolist() == [
            ["q1", "B", "correct"]
        ]


def test_mmmus_mappings_by_id():
    key = {"q": {"question_type": "multiple-choice", "ground_truth": "C"}}
    result = score(saved("key.json", json.dumps(key)), saved("out.json", '{"q": "(C)"}'))
    assert result.metrics["accuracy/closed"].value == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"doc_id": 0, "input": "Where is it?", "filtered_resps": ["x"]}, "doc_id counts rows"),
        ({"case": 0, "resps": [["yes", "no"]]}, "several replies"),
        ({"case": 0, "answer": "yes"}, "no column named 'reply'"),
        ("yes", "line 1: expected an object"),
    ],
)
def test_bad_replies_are_refused(line, message):
    with pytest.raises(InputError, match=message):
        score("rad.json", saved("p.jsonl", json.dumps(line)))


def test_an_answer_must_be_an_option():
    with pytest.raises(InputError, match="row 1: the answer '1' is none of the options"):
        score(pd.DataFrame({"case": ["q"], "options": "CT|MRI", "answer": 1, "reply": "A"}))


def test_a_providers_error_is_unscored():
    result = score("rad.json", SAID.assign(error=["", "", "timeout", ""]))
    assert list(result.case_table["status"] == "unscored") == [False, False, True, False]
    assert result.metrics["accuracy"].value == pytest.approx(2 / 3)


def test_the_view_has_the_image_and_both_replies_and_its_facts_quote_neither():
    Image.new("L", (8, 6)).save("a.png")
    results = {
        "old": score("rad.json", SAID),
        "new": score("rad.json", SAID.assign(reply="Left lower lobe.")),
    }
    sides = tuple(Side(name, own, VqaOptions(), own.files, None) for name, own in results.items())
    view = TASK.view(ViewRequest(None, sides, "."))("1", "accuracy", True)
    texts = {own.label: own.text for own in view.texts}
    assert (texts["old: reply"], texts["new: read as"]) == ("the left lung", "Left lower lobe")
    assert [fact.values for fact in view.facts] == [{"old": "wrong", "new": "correct"}]
    assert [(film.width, film.height) for film in view.films] == [(8, 6)]


def test_doubts():
    truth = ["yes" if n * n % 7 < 2 else "no" for n in range(70)]
    asked = pd.DataFrame({"case": range(70), "answer": truth})
    constant, shifted = (notes(score(asked.assign(reply=own))) for own in ("No.", truth[1:] + truth[:1]))
    assert "commonest answer, 'no', would do as well on the 70 closed questions: 40 right" in constant
    assert "same text" in constant
    assert "shifted by one" in shifted
    assert "commonest" not in (perfect := notes(score(asked.assign(reply=truth))))
    assert "equals the right answer" in perfect
    assert "judge=" in notes(score(asked.assign(answer="liver", reply="a large fatty liver")))
    assert "repeat their question" in notes(score(asked.assign(question="Is it?", reply="Is it? Yes")))


@pytest.mark.parametrize(
    "failure", [HttpError(500), "It looks right.", '{"correct": true} {"correct": false}']
)
def test_the_judge_grades_open_answers_and_its_failure_is_unscored(failure):
    def script(request):
        return failure if "kidneys" in request.prompt else '{"reasoning": "Same place.", "correct": true}'

    with LlmServer(script) as server:
        result = score("rad.json", SAID, judge=server.settings(max_retries=0))
        with pytest.raises(InputError, match="favour their own vendor"):
            score("rad.json", SAID.assign(model="scripted"), judge=server.settings())
    assert list(answers(result)["outcome"]) == ["correct", "correct", "unanswered", "unscored"]
    assert answers(result)["judge"][1] == "Same place."
    assert result.metrics["accuracy"].value == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="graded_by"):
        cohortgate.compare(score("rad.json", SAID), result)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_asking_resumes_and_is_scored(provider, cli, tmp_path):
    (tmp_path / "images").mkdir()
    for name, shade in (("a", 0), ("b", 200)):
        Image.new("L", (8, 8), shade).save(f"images/{name}.png")
    down = ["kidneys"]
    with LlmServer(
        lambda own: HttpError(500) if any(word in own.prompt for word in down) else "Yes"
    ) as server:
        model = saved("model.yaml", json.dumps(server.settings(provider, max_retries=0)))
        words = "vqa", "ask", "rad.json", "--model", model, "--images", "images", "--out"
        assert "no reply to 1 question" in cli(*words, "asked").err
        down.clear()
        assert (cli(*words, "asked", "--no-cache").code, len(server.requests)) == (0, 5)
        assert (cli(*words, "again").code, len(server.requests)) == (0, 6)
        Image.new("L", (8, 8), 90).save("images/a.png")
        assert "Name a new output folder" in cli(*words, "asked").err
    assert {len(request.images) for request in server.requests} == {1}
    assert (tmp_path / "asked/replies.jsonl").read_text() == (tmp_path / "again/replies.jsonl").read_text()
    assert score("rad.json", "asked/replies.jsonl").metrics["accuracy"].value == 0.25


@pytest.mark.realdata
def test_mmmu_differs_from_its_parser_only_where_every_option_is_listed(real_data):
    path = real_data / "vqa/mmmu/llava1.5_13b.json"
    found, source = answers(score(path)).set_index("case"), pd.read_json(path).set_index("id")
    closed = found[found["type"] == "closed"]
    assert list(closed.index[closed["read"] != source["source_parser_choice"][closed.index]]) == [
        "validation_Pharmacy_27"
    ]
    assert list((found["outcome"] == "correct").groupby(source["subject"]).sum()) == [15, 12, 11, 7, 12]
