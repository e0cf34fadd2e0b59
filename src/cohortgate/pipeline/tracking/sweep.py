"""Give a sweep's parent run a table and a plot of its jobs."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from cohortgate.core.metric import leading_metrics
from cohortgate.formats.tables import csv_bytes
from cohortgate.pipeline.runs.steps import RunFolder
from cohortgate.pipeline.tracking.publish import cause, estimates
from cohortgate.pipeline.tracking.store import Store
from cohortgate.report.html.forest import Forest, ForestRow
from cohortgate.report.html.page import render
from cohortgate.report.wording import with_unit

_MOST_PLOTS = 6


def sweep_tags(runs: Sequence[RunFolder]) -> dict[str, str]:
    """Return a count of the jobs' verdicts. The tag `verdict` is left to the runs that have one."""
    counts = Counter(map(_verdict, runs))
    return {"cause": ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))}


def log_sweep(store: Store, parent: str, title: str, runs: Sequence[RunFolder], ids: Sequence[str]) -> None:
    rows = [
        {
            "run": run.plan.config.title,
            "verdict": _verdict(run),
            "cause": cause(run.judgement) if run.judgement else "",
            **estimates(run.summary),
            "run_id": run_id,
        }
        for run, run_id in zip(runs, ids, strict=True)
    ]
    unlike = len({(run.summary.fingerprints.cohort, run.summary.fingerprints.definition) for run in runs}) > 1
    page = render("sweep.html", title=title, rows=rows, forests=_forests(runs), unlike=unlike)
    store.client.log_text(parent, csv_bytes(pd.DataFrame(rows)).decode(), "sweep.csv")
    store.client.log_text(parent, page.decode(), "sweep.html")


def _verdict(run: RunFolder) -> str:
    return run.judgement.verdict.value if run.judgement else "unjudged"


def _forests(runs: Sequence[RunFolder]) -> list[Forest]:
    """Return a plot for each leading metric, with a row for each job that has it."""
    declared = {
        name: run.summary.declarations[name]
        for run in runs
        for name in leading_metrics(run.summary.declarations)
    }
    return [
        Forest(
            title=with_unit(name, metric),
            subtitle="",
            quantity="Value",
            rows=[
                ForestRow(run.plan.config.title, _verdict(run), own.value, own.low, own.high, own.patients)
                for run in runs
                if (own := run.summary.metrics.get(name))
            ],
            better=metric.direction,
            ideal=metric.ideal,
        )
        for name, metric in list(declared.items())[:_MOST_PLOTS]
    ]
