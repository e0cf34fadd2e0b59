"""Show a case's image and labels, with each side's decisions and scores."""

import io
import math
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, Side, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.tasks.classification.metrics import SCORES_FILE
from cohortgate.tasks.classification.options import ClassificationOptions

_WORDS = {True: "positive", False: "negative"}


class _Call(NamedTuple):
    """One side's answer on one finding or class."""

    positive: bool
    """The reference's label."""
    called: bool
    score: float

    def written(self, decision: str) -> str:
        if self.score == -math.inf:
            return "no prediction"
        return decision if math.isnan(self.score) else f"{decision} ({self.score:.4g})"


class _Calls:
    """One side's answers, as they were counted."""

    def __init__(self, side: Side[ClassificationOptions]) -> None:
        self._side = side

    def of(self, case: str) -> dict[str, _Call]:
        """Return the answers by name. An ignored label has none."""
        counts = {own.metric: own.numerator for own in self._side.observed(case) if own.denominator}
        scores: Any = self._scores.loc[case] if case in self._scores.index else {}
        is_missing, calls = self._side.case(case).get("status") == "missing", {}
        for name in self._side.options.classes or self._side.options.findings or ():
            positive = f"sensitivity/{name}" in counts
            if (right := counts.get(f"{'sensitivity' if positive else 'specificity'}/{name}")) is None:
                continue
            # A Brier score is the square of the probability's distance from the label.
            probability = round(abs(positive - math.sqrt(counts.get(f"brier/{name}", math.nan))), 12)
            score = -math.inf if is_missing and probability == 0 else scores.get(name, probability)
            calls[name] = _Call(positive, bool(right) == positive, score)
        return calls

    @cached_property
    def _scores(self) -> pd.DataFrame:
        content = self._side.files.get(SCORES_FILE)
        return pd.read_parquet(io.BytesIO(content)) if content else pd.DataFrame()


def open_view(request: ViewRequest[ClassificationOptions]) -> ShowCase:
    options = request.sides[-1].options
    images, sides = CaseImages(request.images, options), {side.name: _Calls(side) for side in request.sides}

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        calls = {side: found for side, own in sides.items() if (found := own.of(case))}
        facts = _class(calls) if options.classes else _findings(calls, metric.partition("/")[2])
        image = images.show(case) if pixels else CaseImage()
        return CaseView(films=image.films, facts=tuple(facts), warnings=image.warnings)

    return show


def _class(calls: dict[str, dict[str, _Call]]) -> list[Fact]:
    values = {}
    for side, own in calls.items():
        values[REFERENCE] = next(name for name, call in own.items() if call.positive)
        values[side] = next((call.written(name) for name, call in own.items() if call.called), "no class")
    return [Fact("Class", values)] if values else []


def _findings(calls: dict[str, dict[str, _Call]], chosen: str) -> list[Fact]:
    """Return the chosen finding first, then those on which the sides differ, then the other errors."""
    by_name: dict[str, dict[str, _Call]] = {}
    for side, own in calls.items():
        for name, call in own.items():
            by_name.setdefault(name, {})[side] = call

    turned = [name for name, own in by_name.items() if len({call.called for call in own.values()}) > 1]
    right = [name for name, own in by_name.items() if all(c.called == c.positive for c in own.values())]
    bearing = [chosen] if chosen in by_name else turned or list(by_name)
    return [
        Fact(
            name,
            {
                REFERENCE: _WORDS[next(iter(by_name[name].values())).positive],
                **{side: call.written(_WORDS[call.called]) for side, call in by_name[name].items()},
            },
            aside=name not in bearing,
        )
        for name in sorted(by_name, key=lambda name: (name != chosen, name not in turned, name in right))
    ]
