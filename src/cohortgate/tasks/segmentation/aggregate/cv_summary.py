"""`cv_summary.md`: each cross-validation's folds, with the variation of folds and of seeds apart."""

from collections.abc import Iterator, Sequence

from cohortgate.formats.tables.cells import tidy
from cohortgate.report.markdown import escape
from cohortgate.tasks.segmentation.aggregate.caveats import caveats
from cohortgate.tasks.segmentation.aggregate.cells import bullets, figure, page, spread, table
from cohortgate.tasks.segmentation.aggregate.folds import CrossValidation, fold_notes
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES, deviation, mean
from cohortgate.tasks.segmentation.aggregate.run import FOREGROUND, Run

_FOOTNOTE = (
    "A fold's row is the mean ± sample standard deviation over its seeds. All runs have a deviation only "
    "where they differ in fold alone or in seed alone. (n NaN) counts the undefined patient rows of a "
    "class, and under fg the undefined class values of the runs. Folds after the last one found are not "
    "counted as missing."
)


def cv_markdown(studies: Sequence[CrossValidation], notes: Sequence[str]) -> bytes:
    described = len({study.definition.number for study in studies}) > 1
    blocks = []
    for study in studies:
        blocks += [f"## {escape(study.title)}", escape(study.completeness)]
        if described:
            blocks.append(escape(study.definition.description))
        names = [*study.definition.classes, FOREGROUND]
        for metric, measure in MEASURES.items():
            blocks += [f"## {measure.heading}", table(["", *names], _rows(study, metric, names))]
        blocks.append(bullets([*fold_notes(study, studies), *caveats(study.runs)]))
    return page([*blocks, _FOOTNOTE, *map(escape, notes)])


def _rows(study: CrossValidation, metric: str, names: Sequence[str]) -> Iterator[list[str]]:
    def over(label: str, runs: Sequence[Run], *, with_deviation: bool = True) -> list[str]:
        cells = [f"{label} ({len(runs)} runs)"]
        for name in names:
            values = [run.score(metric, name) for run in runs]
            text = spread(values, metric) if with_deviation else figure(mean(values), metric)
            cells.append(f"{text} ({gaps} NaN)" if (gaps := _undefined(runs, metric, name)) else text)
        return cells

    folds = list(study.folds.values())
    columns = [[[run.score(metric, name) for run in runs] for runs in folds] for name in names]
    both_vary = 1 < len(folds) < len(study.runs)
    for fold, runs in study.folds.items():
        yield over(f"fold {fold}", runs)
    yield over("all runs", study.runs, with_deviation=not both_vary)
    yield ["std of fold means", *(figure(deviation([map(mean, column)]), metric) for column in columns)]
    if both_vary:
        yield ["std between seeds", *(figure(deviation(column), metric) for column in columns)]
    if len(set(map(len, folds))) > 1:
        # A fold with more seeds weighs more among all runs.
        yield ["mean of fold means", *(figure(mean(map(mean, column)), metric) for column in columns)]


def _undefined(runs: Sequence[Run], metric: str, name: str) -> int:
    if name == FOREGROUND:
        return sum(run.score(metric, member) is None for run in runs for member in run.classes)
    written = tidy(name)
    return sum(row.name == written and row.values[metric] is None for run in runs for row in run.rows or ())
