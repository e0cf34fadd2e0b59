"""`comparison.md`, with a row for each experiment, and `comparison_runs.csv`, with one for each run."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cohortgate.formats.tables import csv_bytes
from cohortgate.report.markdown import escape
from cohortgate.tasks.segmentation.aggregate.caveats import caveats
from cohortgate.tasks.segmentation.aggregate.cells import BLANK, bullets, page, spread, table
from cohortgate.tasks.segmentation.aggregate.definitions import Definition
from cohortgate.tasks.segmentation.aggregate.run import FOREGROUND, Run, by_experiment

_FOOTNOTE = (
    "Mean ± sample standard deviation over seeds. The 2D Dice is the best epoch's; the other figures are 3D "
    "means over patients, and HD95 and ASSD are those of fg."
)
_FOLDS = "Each fold has its own patients, so compare a row only with rows of the same fold."


def comparison_markdown(definitions: Sequence[Definition], notes: Sequence[str]) -> bytes:
    blocks = [block for each in definitions for block in _section(each, titled=len(definitions) > 1)]
    return page([*blocks, *map(escape, notes)])


def runs_csv(runs: Sequence[Run], definitions: Sequence[Definition]) -> bytes:
    records = {run: dict(run.fields) for run in runs}
    if len(definitions) > 1:
        for definition in definitions:
            for run in definition.runs:
                records[run]["definition"] = definition.number
    columns = sorted(
        {key for record in records.values() for key in record}, key=lambda key: (key.count("."), key)
    )
    cells = [[record.get(column) for column in columns] for record in records.values()]
    return csv_bytes(pd.DataFrame(cells, columns=columns, dtype=object))


def _section(definition: Definition, *, titled: bool) -> Iterator[str]:
    if titled:
        yield f"## Definition {definition.number}"
        yield escape(definition.description)
    names = [FOREGROUND, *definition.classes]
    headings = ["experiment", "model", "loss", "seeds", "val Dice 2D"]
    headings += [*(f"3D Dice {name}" for name in names), "HD95 mm", "ASSD mm"]
    yield table(headings, (_row(runs, names) for runs in by_experiment(definition.runs).values()))
    yield _FOOTNOTE + (f" {_FOLDS}" if len({run.fold for run in definition.runs}) > 1 else "")
    yield bullets(caveats(definition.runs))


def _row(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    figures = [*(("dice", name) for name in names), ("hd95", FOREGROUND), ("assd", FOREGROUND)]
    return [
        runs[0].experiment,
        *(_first(runs, key) for key in ("model", "loss")),
        str(len(runs)),
        spread([run.training_dice.get(FOREGROUND) for run in runs], "dice"),
        *(spread([run.score(metric, name) for run in runs], metric) for metric, name in figures),
    ]


def _first(runs: Sequence[Run], key: str) -> str:
    return next((str(run.fields[key]) for run in runs if run.fields.get(key) is not None), BLANK)
