"""Generated files for each task. They must never change, since the kept bundles were scored from them.

`python -m tests.compatibility.studies FOLDER` writes what a release stores, for a new schema version.
"""

import json
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import cohortgate
from cohortgate.pipeline.stages.evidence import archive
from tests.volumes import write_label_map

N = np.arange(24)
CASES = pd.DataFrame({"case": [f"c{n:02}" for n in N]})
COHORT = CASES.assign(patient=[f"p{n // 2}" for n in N], site=np.where(N % 2, "A", "B"))
RIGHT = N % 5 != 0


def lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def segmentation(folder):
    for n, case in enumerate(CASES["case"]):
        for side, length in (("labels", 8), ("found", 4 + n % 5)):
            mask = np.zeros((10, 4, 4), np.uint8)
            mask[1 : 1 + length, 1:3, 1] = 1
            write_label_map(folder / side / f"{case}.nii.gz", mask)
    return folder / "labels", folder / "found"


def boxes(_):
    reference = CASES.assign(image_width=100, image_height=100, x=10, y=10, w=40, h=40)
    return reference, CASES.assign(x=10 + 3 * (N % 7), y=10, w=40, h=40, score=0.4 + N / 50)


def findings(_):
    return CASES.assign(mass=N % 3 == 0), CASES.assign(mass=(N % 3 == 0) == RIGHT)


def classification(_):
    return CASES.assign(mass=N % 4 < 2), CASES.assign(mass=0.3 * (N % 4 < 2) + N % 7 / 10)


def measurement(_):
    return CASES.assign(age=20 + 3 * N), CASES.assign(age=20 + 3 * N + N % 7 - 2.5)


def report_text(_):
    texts = np.array(
        ["The lungs are clear.", "There is a small left pleural effusion.", "Mild cardiomegaly."]
    )
    return CASES.assign(text=texts[N % 3]), CASES.assign(text=texts[N % 3 * RIGHT])


def table(_):
    return COHORT, CASES.assign(quality=N % 7 / 8)


def vlm(folder):
    (folder / "tasks").mkdir()
    for case in CASES["case"]:
        task = {
            "id": case,
            "name": "Air",
            "modality": "xray",
            "anatomy": "chest",
            "task_type": "diagnosis",
            "difficulty": "basic",
            "image_ref": f"{case}.png",
            "condition_id": "pneumothorax",
            "ground_truth": {"primary_diagnosis": "Pneumothorax"},
            "pattern_checks": [{"name": "diagnosis", "check_type": "regex", "pattern": "pneumothorax"}],
        }
        (folder / "tasks" / f"{case}.yaml").write_text(json.dumps(task))
    answers = np.where(RIGHT, "There is a pneumothorax.", "The lungs are clear.")
    said = CASES.rename(columns={"case": "task_id"}).assign(model="m", trial=0, response=answers)
    return folder / "tasks", lines(folder / "transcripts.jsonl", said.to_dict("records"))


def vqa(_):
    answers = np.where(N % 3, "yes", "liver")
    return CASES.assign(answer=answers), CASES.assign(reply=np.where(RIGHT, answers, "I cannot tell."))


def agent(folder):
    asked = CASES.rename(columns={"case": "id"}).assign(question="Is there fluid?")
    for n in N:
        call = {
            "tool": "lookup" if RIGHT[n] else "search",
            "arguments": {},
            "result": {"text": "No effusion."},
        }
        events = [
            {"event": "start", "question": "Is there fluid?", "provider": "local", "model": "m"},
            {"event": "tool_call", "ok": True, **call},
            {"event": "final", "converged": True, "wall_time_s": 1.5},
        ]
        lines(folder / f"{n}.jsonl", events)
    gold = asked.assign(category="lookup", difficulty="easy", expected_tools=[["lookup"]] * len(N))
    records = asked.assign(answer='It says "No effusion."', trace_path=[f"{n}.jsonl" for n in N])
    return (
        lines(folder / f"{name}.jsonl", own.to_dict("records"))
        for name, own in (("gold", gold), ("records", records))
    )


def retrieval(folder):
    (folder / "qrels").write_text("".join(f"c{n:02} 0 d{n % 4} 1\n" for n in N))
    (folder / "run").write_text("".join(f"c{n:02} Q0 d{d} {d + 1} {4 - d} m\n" for n in N for d in range(3)))
    return folder / "qrels", folder / "run"


STUDIES = {
    study.__name__: study
    for study in (
        segmentation,
        boxes,
        findings,
        classification,
        measurement,
        report_text,
        table,
        vlm,
        vqa,
        agent,
        retrieval,
    )
}
OPTIONS = {"boxes": {"reference_format": "xywh", "prediction_format": "xywh"}}


def scored(task):
    with tempfile.TemporaryDirectory() as folder:
        return cohortgate.score(
            task, *STUDIES[task](Path(folder)), None if task == "table" else COHORT, **OPTIONS.get(task, {})
        )


def keep(folder):
    for task in STUDIES:
        scored(task).save(folder / task)
    worse = cohortgate.score("table", COHORT[2:], CASES.assign(quality=N % 7 / 8 - N % 2 / 4))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        scored("table").save("old")
        worse.save("new")
        rules = {"require": {"metric": "quality", "margin": 0.1, "by": "site"}}
        cohortgate.compare("old", "new", rules, on="shared").save("verdict")
        digest, _ = archive(["verdict"], folder / "evidence.zip")
    (folder / "evidence.digest").write_text(f"{digest}\n")


if __name__ == "__main__":
    keep(Path(sys.argv[1]).resolve())
