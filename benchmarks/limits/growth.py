"""Time and peak memory of each task at a usual size and at ten times that, less those of a tiny run."""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterable
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.classification.speed import write_scene
from benchmarks.limits.command import Cost, cost_of
from cohortgate.formats.volumes.nifti import write_nifti

_TINY = 12
"""Enough for every task to give a result, so that starting up includes loading all that it needs."""


def _write_lines(path: str, lines: Iterable[object]) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def _write_table(path: str, cases: int, each: int, **columns: Any) -> None:
    ids = np.repeat([f"c{number}" for number in range(cases)], each)
    pd.DataFrame({"case": ids, **columns}).to_csv(path, index=False)


def segmentation(cases: int) -> str:
    """Three tubes through a 256x256x40 volume."""
    x, y = np.ogrid[:256, :256]
    for side, shift in (("reference", 0), ("prediction", 2)):
        plane = sum(n * (np.hypot(x - 64 * n - shift, y - 128) < 25) for n in (1, 2, 3))
        volume = np.repeat(np.asarray(plane, np.uint8)[..., None], 40, axis=2)
        for case in range(cases):
            write_nifti(Path(side, f"c{case}.nii.gz"), np.roll(volume, case, axis=1), np.eye(4))
    return "score segmentation reference prediction"


def boxes(cases: int) -> str:
    """Five objects and twenty detections an image."""
    rng = np.random.default_rng(0)
    objects = np.hstack([rng.uniform(0, 400, (5 * cases, 2)), rng.uniform(30, 90, (5 * cases, 2))])
    found = np.abs(objects.repeat(4, axis=0) + rng.normal(0, 5, (20 * cases, 4)))
    _write_table("r.csv", cases, 5, **dict(zip("xywh", objects.T, strict=True)))
    _write_table("p.csv", cases, 20, **dict(zip("xywh", found.T, strict=True)), score=rng.random(len(found)))
    return "score boxes r.csv p.csv reference_format=xywh prediction_format=xywh"


def findings(cases: int) -> str:
    rng = np.random.default_rng(0)
    for path in ("r.csv", "p.csv"):
        _write_table(path, cases, 1, **{f"f{n}": rng.choice(["present", "absent"], cases) for n in range(14)})
    return "score findings r.csv p.csv"


def classification(cases: int) -> str:
    write_scene(Path(), cases, 14)
    return "score classification reference.csv baseline.csv"


def table(cases: int, seed: int = 0) -> str:
    rng = np.random.default_rng(seed)
    _write_table("r.csv", cases, 1, site=np.resize(list("ABC"), cases))
    _write_table("p.csv", cases, 1, **{f"m{n}": rng.random(cases) for n in range(5)})
    return "score table r.csv p.csv"


def retrieval(cases: int) -> str:
    rng, documents = np.random.default_rng(0), [f"d{n}" for n in range(50)]
    _write_table(
        "r.csv", cases, 10, document=documents[:10] * cases, relevance=rng.integers(1, 4, 10 * cases)
    )
    _write_table("p.csv", cases, 50, document=documents * cases, score=rng.random(50 * cases))
    return "score retrieval r.csv p.csv"


def vlm(cases: int) -> str:
    """Three trials a task."""
    task = {"name": "Pneumothorax", "modality": "xray", "anatomy": "chest", "task_type": "diagnosis"}
    task |= {"difficulty": "basic", "condition_id": "pneumothorax", "reference_solution": "A pneumothorax."}
    graded = {
        "ground_truth": {"primary_diagnosis": "Left pneumothorax", "laterality": "left"},
        "pattern_checks": [{"name": "diagnosis", "check_type": "regex", "pattern": "pneumothorax"}],
    }
    for n in range(cases):
        _write_lines(f"tasks/T-{n}.yaml", [{"id": f"T-{n}", "image_ref": f"{n}.png", **task, **graded}])
    answers = ["There is a left pneumothorax.", "There is no pneumothorax."]
    lines = [
        {
            "task_id": f"T-{n}",
            "model": "m",
            "trial": trial,
            "response": f"Film {n}. {answers[n % 3 == trial]}",
        }
        for n in range(cases)
        for trial in range(3)
    ]
    _write_lines("saved.jsonl", lines)
    return "score vlm tasks saved.jsonl"


def agent(cases: int) -> str:
    asked = [{"id": f"c{n}", "question": f"What does report {n} say?"} for n in range(cases)]
    gold = {"category": "lookup", "difficulty": "easy", "expected_tools": ["lookup"]}
    call = {"event": "tool_call", "tool": "lookup", "arguments": {}, "ok": True, "result": "No effusion."}
    for own in asked:
        start = {"event": "start", "question": own["question"], "provider": "openai", "model": "m"}
        _write_lines(f"traces/{own['id']}.jsonl", [start, call, {"event": "final", "converged": True}])
    _write_lines("gold.jsonl", (own | gold for own in asked))
    saved = (
        own | {"answer": 'It says "No effusion."', "trace_path": f"traces/{own['id']}.jsonl"} for own in asked
    )
    _write_lines("records.jsonl", saved)
    return "score agent gold.jsonl records.jsonl"


def compare(cases: int) -> str:
    for seed, name in enumerate(("baseline", "candidate")):
        cost_of(f"{table(cases, seed)} --out {name}")
    return "compare baseline candidate"


SCENES: dict[str, tuple[Callable[[int], str], int, str]] = {
    "segmentation": (segmentation, 40, "cases"),
    "boxes": (boxes, 1000, "images"),
    "findings": (findings, 2000, "cases"),
    "classification": (classification, 2000, "cases"),
    "table": (table, 5000, "cases"),
    "retrieval": (retrieval, 1000, "queries"),
    "vlm": (vlm, 200, "tasks"),
    "agent": (agent, 500, "questions"),
    "compare": (compare, 5000, "cases"),
}


def measure(write: Callable[[int], str], size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        command = write(size)
        cost = cost_of(f"{command} --out out")
        if not Path("out").is_dir():
            raise SystemExit(f"cohortgate {command} failed:\n{cost.errors}")
        return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SCENES), help=f"Of {', '.join(SCENES)}.")
    print("| Scene | Usual size | CPU s | At ten times | MB | At ten times |\n|---|---|--:|--:|--:|--:|")
    for name in parser.parse_args().scenes:
        write, size, unit = SCENES[name]
        start, *costs = (measure(write, own) for own in (_TINY, size, 10 * size))
        figures = [f"{cost.cpu_s - start.cpu_s:.1f}" for cost in costs]
        figures += [f"{cost.peak_mb - start.peak_mb:.0f}" for cost in costs]
        print(f"| {name} | {size:,} {unit} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
