"""A builder of small benchmarks: a folder of tasks, and a corpus."""

import hashlib
import io

import numpy as np
import yaml
from PIL import Image

from tests.tasks.vlm.scenes import task, write_tasks

OPEN = {"source": "atlas", "license": "CC-BY-4.0", "license_tier": "commercial_safe"}


def picture(seed=0):
    png = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 255, (40, 40), np.uint8)).save(png, format="PNG")
    return png.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def write_corpus(folder, sources=None, images=None):
    folder.mkdir(parents=True, exist_ok=True)
    if sources is not None:
        (folder / "image_sources.yaml").write_text(
            yaml.safe_dump({"schema_version": "2.1", "images": sources})
        )
    for ref, content in (images or {}).items():
        (folder / "images" / ref).parent.mkdir(parents=True, exist_ok=True)
        (folder / "images" / ref).write_bytes(content)
    return folder


def write_benchmark(root, sources, images=None, tasks=None):
    """By default each listed image has one task. Returns the two arguments of the commands."""
    tasks = tasks or [task(f"T-{number}", image_ref=ref) for number, ref in enumerate(sources, 1)]
    return write_tasks(root / "configs/tasks", *tasks), write_corpus(root / "corpus", sources, images)
