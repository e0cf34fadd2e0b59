"""What the page asks of a study. Each question comes with the keys of the page's own address."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pydantic import ValidationError

from cohortgate.core.errors import InputError
from cohortgate.core.metric import case_metrics, leading_metrics, overall_metrics
from cohortgate.core.observations import Slice, axes_of, subgroup_column
from cohortgate.core.views import CaseView
from cohortgate.report.causes import blocking
from cohortgate.report.digits import figure
from cohortgate.report.wording import sentence, side_names
from cohortgate.review import plots
from cohortgate.review.cases import CHANGES, Cases, Column, Filter
from cohortgate.review.marks import MARKS, Mark, MarksFile, short_hash
from cohortgate.review.study import Study
from cohortgate.review.viewer import Viewer, side_name
from cohortgate.stats.sums import Indices, Mask

Address: TypeAlias = Mapping[str, str]
Document: TypeAlias = dict[str, Any]
PAGE_ROWS = 50
_SUBGROUP = "in."


class Review:
    """One study with its marks."""

    def __init__(self, study: Study, marks: Path) -> None:
        self.study, self._viewer = study, Viewer(study)
        self._checks = study.judgement.checks if study.judgement else []
        self._blocking = blocking(study.judgement) if study.judgement else []
        self._of_sides, self._forest = lru_cache(4)(self._open), lru_cache(64)(self._draw_forest)
        self._estimating = threading.Lock()
        self.marks = MarksFile(marks, self._cases({}).ids.tolist())

    def outline(self, address: Address) -> Document:
        """Return what the page needs before any case: the sides, metrics and subgroups, and the verdict."""
        study, cases = self.study, self._cases(address)
        subgroups: dict[str, list[str]] = {}
        for axis, level in cases.arms.slices:
            subgroups.setdefault(str(axis), []).append(str(level))
        judgement, result = study.judgement, next(iter(cases.sides.values()))[0]
        return {
            "name": study.name,
            "task": result.task,
            "title": side_names(judgement) if judgement else None,
            "verdict": judgement and judgement.verdict,
            "sentence": judgement and sentence(judgement),
            "blocking": [
                own.model_dump(include={"metric", "axis", "level", "verdict"}) | {"subject": subject}
                for subject, own in {own.subject: own for own in self._blocking if own.metric}.items()
            ],
            "models": study.ranking
            and [own.model_dump() for own in study.ranking.overall if own.name in study.results],
            "chosen": list(cases.sides),
            "sides": [side_name(name) for name in cases.sides],
            "metric": self._first_metric(cases),
            "metrics": {
                name: own.model_dump(include={"direction", "ideal", "unit"})
                for name, own in cases.arms.declarations.items()
            },
            "subgroups": subgroups,
            "cases": len(cases.ids),
            "marks": MARKS,
            "marks_file": str(self.marks.path),
            "notes": study.notes,
        }

    def page(self, address: Address) -> Document:
        """Return one page of the list."""
        cases, wanted = self._cases(address), self._filter(address)
        column, marks = cases.column_for(wanted), self.marks.of(self._model(cases))
        rows = cases.ordered(wanted)
        rows = rows[self._marked_as(address, cases, marks)[rows]]
        pages = max(1, -(-len(rows) // PAGE_ROWS))
        page = min(max(int(asked) if (asked := address.get("page", "")).isdecimal() else 1, 1), pages)
        shown = rows[(page - 1) * PAGE_ROWS :][:PAGE_ROWS]
        return {
            "metric": column.metric,
            "limit": figure(cases.limit(column.metric)) if cases.paired else None,
            "total": len(rows),
            "marked": len(cases.among([case for case, own in marks.items() if own.mark])),
            "first": (page - 1) * PAGE_ROWS + 1,
            "page": page,
            "pages": pages,
            "rows": [
                described | _values(column, row)
                for row, described in zip(shown, self._described(cases, shown, marks), strict=True)
            ],
        }

    def case(self, address: Address) -> Document:
        """Return a case's values, its mark, and its neighbours in the list."""
        cases, wanted = self._cases(address), self._filter(address)
        row, marks = cases.row_of(address.get("case", "")), self.marks.of(self._model(cases))
        # A case keeps its place when its new mark takes it off a list of the unmarked.
        rows = cases.ordered(wanted)
        rows = rows[self._marked_as(address, cases, marks)[rows] | (rows == row)]
        at = int(found[0]) if len(found := np.flatnonzero(rows == row)) else None
        listed, declared = cases.listed_metric(wanted.metric), cases.arms.declarations
        overall, own_class = overall_metrics(declared), listed.partition("/")[2]
        by_case = case_metrics(declared)
        names = [name for name in by_case if name.partition("/")[2] == own_class]
        names += [name for name in by_case if name in overall and declared[name].headline]
        return self._described(cases, np.array([row]), marks)[0] | {
            "within": [str(part) for part in wanted.subgroups if part.axis not in axes_of(cases.table)],
            "position": None if at is None else at + 1,
            "page": (at or 0) // PAGE_ROWS + 1,
            "total": len(rows),
            "previous": cases.ids[rows[at - 1]] if at else None,
            "next": cases.ids[rows[at + 1]] if at is not None and at + 1 < len(rows) else None,
            "values": [
                {"metric": name} | _values(cases.column_for(wanted.model_copy(update={"metric": name})), row)
                for name in dict.fromkeys([listed, *names])
            ],
        }

    def forest(self, address: Address) -> Document:
        cases, metric = self._cases(address), self._filter(address).metric
        cases.listed_metric(metric)
        with self._estimating:
            return {"rows": self._forest(cases, metric)}

    def scatter(self, address: Address) -> Document:
        return plots.scatter(self._cases(address), self._filter(address))

    def view(self, address: Address) -> CaseView:
        return self._viewer.view(self._cases(address), address.get("case", ""), self._filter(address).metric)

    def read_ahead(self) -> None:
        """Open the worst case before it is asked for, which also loads the task's readers."""
        first = self.page({})
        for row in first["rows"][:1]:
            self.view({"case": row["case"], "metric": first["metric"]})

    def mark(self, address: Address, cells: Mapping[str, str]) -> None:
        """Set a case's `mark`, its `comment` or both."""
        cases, case = self._cases(address), address.get("case", "")
        cases.row_of(case)
        if cells.get("mark", "") not in ("", *MARKS):
            raise InputError(f"There is no mark {cells['mark']!r}.")
        model = self._model(cases)
        # A comment alone does not renew a mark that was made on other files.
        is_renewed = "mark" in cells or not self.marks.of(model).get(case, Mark()).mark
        self.marks.set(case, model, **cells, **({"seen": _seen(cases, case)} if is_renewed else {}))

    def _cases(self, address: Address) -> Cases:
        """Return the study's sides. In a ranking they are the two models that the address names."""
        names = list(self.study.results)
        if self.study.ranking:
            model = address.get("model") or names[0]
            against = address.get("against") or next((name for name in names if name != model), model)
            if unknown := {model, against} - set(names):
                raise InputError(f"There is no model {unknown.pop()!r} here.")
            names = list(dict.fromkeys([against, model]))
        return self._of_sides(*names)

    def _open(self, *names: str) -> Cases:
        limits = self.study.judgement.change_limits if self.study.judgement else {}
        return Cases({name: self.study.results[name] for name in names}, limits)

    def _draw_forest(self, cases: Cases, metric: str) -> list[Document]:
        return plots.forest(cases, metric, self._checks)

    def _model(self, cases: Cases) -> str:
        return list(cases.sides)[-1] if self.study.ranking else ""

    def _first_metric(self, cases: Cases) -> str:
        """Return the metric of the worst check, the first contest or the first headline."""
        checked = [own.metric for own in (*self._blocking, *self._checks)]
        contests, declared = (
            self.study.ranking.contests if self.study.ranking else (),
            cases.arms.declarations,
        )
        names = [*checked, *contests, *leading_metrics(declared), *declared]
        return next(name for name in names if name and name in declared)

    def _filter(self, address: Address) -> Filter:
        given: Document = {key: address[key] for key in Filter.model_fields if address.get(key)}
        given["subgroups"] = sorted(
            Slice(key.removeprefix(_SUBGROUP), level)
            for key, level in address.items()
            if key.startswith(_SUBGROUP)
        )
        given["metric"] = given.get("metric") or self._first_metric(self._cases(address))
        try:
            return Filter.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"The address has a wrong {problem['loc'][0]}: {problem['msg']}.") from None

    def _marked_as(self, address: Address, cases: Cases, marks: Mapping[str, Mark]) -> Mask:
        if not (asked := address.get("mark")):
            return np.ones(len(cases.ids), np.bool_)
        chosen = np.zeros(len(cases.ids), np.bool_)
        kinds = MARKS if asked in ("any", "none") else [asked]
        chosen[cases.among([case for case, own in marks.items() if own.mark in kinds])] = True
        return ~chosen if asked == "none" else chosen

    def _described(self, cases: Cases, rows: Indices, marks: Mapping[str, Mark]) -> list[Document]:
        found, arms = [], cases.arms
        for row, cells in zip(rows, cases.table.iloc[rows].to_dict("records"), strict=True):
            own = marks.get(cells["case"], Mark())
            found.append(
                {
                    "case": cells["case"],
                    "patient": cells["patient"],
                    "status": "unscored" if arms.unscored[row] else "missing" if arms.missing[row] else "",
                    "subgroups": {axis: cells[subgroup_column(axis)] for axis in axes_of(cases.table)},
                    "mark": own.mark,
                    "comment": own.comment,
                    "outdated": bool(own.seen) and own.seen != _seen(cases, cells["case"]),
                }
            )
        return found


def _values(column: Column, row: int) -> Document:
    sides = float(column.baseline[row]), float(column.candidate[row])
    return {
        "baseline": figure(sides[0], apart=_defined(sides)),
        "candidate": figure(sides[1], apart=_defined(sides)),
        "difference": figure(float(column.difference[row]), signed=True),
        "change": CHANGES[column.change[row]],
    }


def _defined(sides: tuple[float, float]) -> tuple[float | None, float | None]:
    return sides if np.isfinite(sides).all() else (None, None)


def _seen(cases: Cases, case: str) -> str:
    table = cases.arms.candidate[0].case_table
    row = table.iloc[cases.row_of(case)]
    return short_hash(row["reference_hash"], row["prediction_hash"])
