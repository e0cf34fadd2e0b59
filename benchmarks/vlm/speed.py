"""Time the whole of `cohortgate score vlm`, with patterns alone, on seeded tasks and answers."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

FINDINGS = ("pneumothorax", "effusion", "consolidation", "nodule", "atelectasis", "fracture", "mass", "edema")
SIDES, ZONES = ("left", "right"), ("upper", "middle", "lower")


def task(number: int, rng: random.Random) -> dict:
    (main, minor, *absent), side, zone = rng.sample(FINDINGS, 4), rng.choice(SIDES), rng.choice(ZONES)
    return {
        "id": f"XRAY-{number:04}",
        "name": f"{side} {main}",
        "modality": "xray",
        "anatomy": "chest",
        "difficulty": rng.choice(["basic", "intermediate", "advanced"]),
        "task_type": "diagnosis",
        "image_ref": f"xray/{number}.dcm",
        "condition_id": main,
        "ground_truth": {
            "primary_diagnosis": main,
            "laterality": side,
            "key_findings": [{"finding": minor, "location": f"{side} {zone} zone"}],
            "negatives": [f"No {name}" for name in absent],
        },
        "pattern_checks": [
            {"name": "diagnosis", "check_type": "regex", "pattern": rf"\b{main}\b"},
            {"name": "finding", "check_type": "contains", "pattern": minor, "required": False},
        ],
        "reference_solution": f"There is a {side} {main}, with {minor}.",
    }


def answer(spec: dict, rng: random.Random) -> str:
    """Return four sentences, with measurements that make nearly every answer unlike the others."""
    main = spec["condition_id"] if rng.random() < 0.7 else rng.choice(FINDINGS)
    side, (minor, *absent) = rng.choice(SIDES), rng.sample(FINDINGS, 3)
    return (
        f"Findings: There is a {rng.randint(3, 90)} mm {side} {main} in the {rng.choice(ZONES)} zone. "
        f"Possible {minor}, {rng.randint(3, 90)} mm from the {rng.choice(SIDES)} hilum. "
        f"No {absent[0]} or {absent[1]} is seen.\nImpression: {side} {main}."
    )


def write_scene(folder: Path, tasks: int, trials: int = 3) -> None:
    rng, lines = random.Random(0), []
    (folder / "tasks").mkdir(parents=True)
    for spec in (task(number, rng) for number in range(tasks)):
        (folder / "tasks" / f"{spec['id']}.yaml").write_text(yaml.safe_dump(spec))
        lines += [
            {"task_id": spec["id"], "model": "seeded", "trial": trial, "response": answer(spec, rng)}
            for trial in range(trials)
        ]
    (folder / "transcripts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2000)
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as folder:
        write_scene(Path(folder), tasks)
        command, times = (
            [sys.executable, "-m", "cohortgate", "score", "vlm", "tasks", "transcripts.jsonl"],
            [],
        )
        for number in range(3):
            start = time.perf_counter()
            subprocess.run([*command, "--out", f"out{number}"], cwd=folder, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    print(f"{tasks:,} tasks by 3 trials: {sorted(times)[1]:.1f} s, the median of three runs")


if __name__ == "__main__":
    main()
