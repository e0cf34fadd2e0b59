"""Gather the evidence of a project's runs, or of comparisons that were made by hand."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from cohortgate.core.errors import InputError, NothingScoredError
from cohortgate.execution.own_source import source_digest
from cohortgate.gate.verdict import Side
from cohortgate.pipeline.runs import provenance
from cohortgate.pipeline.runs.plan import PLAN_FILE
from cohortgate.pipeline.runs.project import CONF, PROMOTED, STAGE_RUNS
from cohortgate.pipeline.runs.steps import RunFolder
from cohortgate.pipeline.stages.check import standings
from cohortgate.results.comparison import VERDICT_FILE, read_judgement
from cohortgate.results.evidence import Exhibit, Packing, write_evidence


def archive(wanted: Sequence[str], out: Path) -> tuple[str, list[str]]:
    """Write an evidence archive, and return its digest and the names inside.

    `wanted` has runs' names and comparisons' folders. By default, every gated run is taken.
    """
    if out.exists():
        raise InputError(f"{out} exists, and evidence is never overwritten. Name a new file with --out.")
    folders = [Path(word) for word in wanted if _holds_verdict(Path(word))]
    names = [word for word in wanted if Path(word) not in folders]
    exhibits = _of_runs(names) if names or not wanted else {}
    for folder in folders:
        name = re.sub(r"[^\w.=-]", "_", folder.resolve().name)
        if name in exhibits:
            raise InputError(f"Two comparisons are called {name}. Rename a folder, or write two archives.")
        exhibits[name] = _by_hand(folder) if (folder / VERDICT_FILE).is_file() else _of_run(RunFolder(folder))
    origin = Packing(
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        by=provenance.user(),
        versions=provenance.main_versions(),
        commit=provenance.commit(),
        dirty=provenance.is_dirty(),
        code=source_digest(),
    )
    return write_evidence(out, exhibits, origin, provenance.all_versions()), list(exhibits)


def _holds_verdict(folder: Path) -> bool:
    return (folder / VERDICT_FILE).is_file() or (RunFolder(folder).comparison / VERDICT_FILE).is_file()


def _of_runs(names: Sequence[str]) -> dict[str, Exhibit]:
    """Return the runs' exhibits. Refuse a run that should have a verdict and has none."""
    exhibits = {}
    for standing in standings(names):
        run = RunFolder(STAGE_RUNS / standing.run)
        if standing.state == "not gated" and not names:
            continue
        if standing.judgement is None:
            raise InputError(f"The run {standing.run} has no verdict that holds. {standing.sentence}")
        if not run.is_complete or run.judgement != standing.judgement:
            raise InputError(f"{run.path} lacks the recorded verdict's files. Run `dvc repro` or `dvc pull`.")
        rules = run.plan.config.rules_name
        exhibits[standing.run] = _of_run(
            run, **({"rules.yaml": CONF / "rules" / f"{rules}.yaml"} if rules else {})
        )
    if not exhibits:
        raise NothingScoredError(
            "No run has a baseline or goals, so there is no verdict. Name a baseline under a run's "
            "`baseline` key in params.yaml."
        )
    return exhibits


def _of_run(run: RunFolder, **more: Path) -> Exhibit:
    against = run.plan.config.baseline
    baseline = run.comparison / "baseline" if against == PROMOTED else run.bundle("baseline")
    more |= {PLAN_FILE: run.comparison / PLAN_FILE}
    return Exhibit(run.comparison, [baseline] if against else [], [run.bundle()], run.plan.inputs, more)


def _by_hand(folder: Path) -> Exhibit:
    """Return the exhibit of a folder that `compare` or `check` wrote, whose verdict names the bundles."""

    def bundle(side: Side) -> Path:
        if not Path(side.name).exists():
            raise InputError(
                f"{folder / VERDICT_FILE} is about {side.name}, but there is no bundle at that path from "
                "here. Change to the folder where `compare` or `check` was run."
            )
        return Path(side.name) if Path(side.name).is_dir() else Path(side.name).parent

    judgement = read_judgement(folder / VERDICT_FILE)
    return Exhibit(folder, [*map(bundle, judgement.baseline)], [*map(bundle, judgement.candidate)])
