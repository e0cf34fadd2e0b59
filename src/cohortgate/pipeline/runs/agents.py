"""Set up an agent outside a run, from its file in conf/model/."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from hydra.utils import instantiate

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_json, read_yaml
from cohortgate.formats.storage.atomic import json_text, jsonl_text, write_file
from cohortgate.formats.storage.ownership import check_ours, document
from cohortgate.models.agent.bench import Bench
from cohortgate.models.agent.gold_builder import build_gold_set
from cohortgate.pipeline.runs.config import explained
from cohortgate.pipeline.runs.content import named_paths
from cohortgate.pipeline.runs.inputs import CODE, Inputs
from cohortgate.pipeline.runs.model_code import allow_project_imports, targets_in
from cohortgate.tasks.agent.records import RECORDS_FILE


def read_bench(config: Path, work: Path, corpus: Path | None = None, **overrides: Any) -> Bench:
    def build(settings: dict[str, Any]) -> Any:
        allow_project_imports()
        with explained():
            return instantiate(settings, _convert_="all")

    overrides |= {"corpus": corpus} if corpus else {}
    return Bench.read(config, work, build, **overrides)


def claim_folder(out: Path, config: Path, bench: Bench) -> None:
    """Stamp `out` with the agent and corpus, and refuse a folder that holds another's answers."""
    settings, inputs, path = read_yaml(config), Inputs("agent"), out / "agent.json"
    names = [bench.settings.corpus, *named_paths(settings), *(CODE + own for own in targets_in(settings))]
    stamp = {
        "schema_version": 1,
        "agent": digest([settings, [inputs.hash(n, source=str(config)) for n in names]]),
    }
    check_ours(path, lambda own: (document(own) or {}).keys() == stamp.keys())
    if path.is_file() and read_json(path) == stamp:
        return
    if (out / RECORDS_FILE).is_file() and (out / RECORDS_FILE).stat().st_size:
        raise InputError(f"{out} holds the answers of other settings, code or data. Name a new folder.")
    write_file(path, json_text(stamp))


def write_gold_set(
    config: Path, corpus: Path | None, out: Path, *, seed: int, per_category: int
) -> Counter[str]:
    """Build and write a gold set. Return how many cases each category has."""
    if out.exists():
        raise InputError(f"{out} exists, and may hold a person's edits. Remove it, or name another file.")
    with tempfile.TemporaryDirectory() as work:
        cases = build_gold_set(read_bench(config, Path(work), corpus), seed=seed, per_category=per_category)
    write_file(out, jsonl_text(cases))
    return Counter(case["category"] for case in cases)
