"""Build a task from a reader of cases and a function that scores one case."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, about
from cohortgate.core.figures import Figure
from cohortgate.core.hashing import file_digest
from cohortgate.core.ids import unique_ids
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.task import Measurement, Request, Source
from cohortgate.execution.case_cache import CacheRecipe, CaseInputs

Score: TypeAlias = float | tuple[float, float] | None
"""A value, a numerator with its denominator, or None where the metric does not apply."""
_Pair: TypeAlias = tuple[str, Any, Any]
"""A case's id, reference and prediction, as they were read. A missing prediction is None."""
_HEADERS = (".mhd", ".nhdr", ".hdr")
"""Their voxels are in other files, so their bytes are no key for the cache."""


class _ScoredCase(NamedTuple):
    ratios: dict[str, tuple[float, float]]
    reference_hash: str
    prediction_hash: str


@dataclass(frozen=True, kw_only=True)
class ByCase:
    """A task's `measure`, for cases that are scored one at a time.

    It matches the two sides by id, hashes them, and scores them through the executor and the case cache.
    """

    read: Callable[[Source, Any], Iterable[tuple[str, Any]] | Mapping[str, Any]]
    """Given one side's source and the options, returns its cases as a dict or as pairs of id and value.

    A value holds numbers, text, lists, dicts, arrays and `Path`s. A value of None is an absent case.
    """
    score: Callable[[Any, Any, Any], Mapping[str, Score]]
    """Given one case's reference and prediction and the options, returns a dict by metric.

    Each entry is a number, a pair of a numerator and a denominator, or None where the metric does not apply.
    """
    metrics: Mapping[str, Metric]
    """The declaration of each metric, by name."""
    load: Callable[[Any], Any] = lambda value: value
    """Optionally opens a value's files, before `score` gets the value.

    The fingerprints then cover what it returns, and not the files' bytes.
    """
    empty: Callable[[Any], Any] | None = None
    """Given a loaded reference, returns the prediction that `missing=empty` stands for.

    Without it, that option is refused.
    """
    figures: Callable[[pd.DataFrame, Any], Iterable[Figure]] | None = None
    """Optionally returns figures for the report, given the values and the options.

    The values are a DataFrame with a row for each case and a column for each metric.
    """

    def __call__(self, request: Request[Any]) -> Measurement:
        options = request.options
        if request.prediction is None:
            raise InputError("This task scores predictions against the reference. Give the predictions too.")
        if options.missing == "empty" and not self.empty:
            raise InputError(
                "This task cannot score a case that has no prediction. Leave out missing=empty, and give "
                "every case a prediction."
            )
        references, source = self._cases(request.reference, options, "reference")
        cohort = Cohort.of(references, source).select(request.listed, options)
        predictions, source = self._cases(request.prediction, options, "prediction")
        remedy = {} if self.empty else {"remedy": "Add them."}
        cohort = cohort.match(predictions, options, source=source, **remedy)

        work = {case: (case, references[case], predictions.get(case)) for case in cohort.cases}
        settings = options.model_dump(mode="json", exclude={"split", "bins", *options.unhashed_shared()})
        recipe = CacheRecipe[_Pair, _ScoredCase](_ScoredCase, settings, partial(_inputs, options))
        scored = request.executor.map(partial(self._score, options), work, "Scoring cases", recipe)
        rows = pd.DataFrame(
            [(case, name, *ratio) for case, own in scored.items() for name, ratio in own.ratios.items()],
            columns=["case", "metric", "numerator", "denominator"],
        )
        values = rows.assign(value=rows["numerator"] / rows["denominator"]).set_index(["case", "metric"])
        return Measurement(
            options=options.resolved(),
            cohort=cohort,
            declarations=self.metrics,
            rows=rows,
            reference_hashes={case: own.reference_hash for case, own in scored.items()},
            prediction_hashes={
                case: own.prediction_hash for case, own in scored.items() if own.prediction_hash
            },
            figures=tuple(self.figures(values["value"].unstack(), options)) if self.figures else (),
        )

    def _cases(self, source: Source, options: Options, side: str) -> tuple[dict[str, Any], str]:
        """Return one side's values by case, and what messages call that side."""
        name = f"the {side}" if isinstance(source, pd.DataFrame) else str(source)
        found = self.read(source, options)
        pairs = list(found.items() if isinstance(found, Mapping) else found)
        cases = unique_ids((str(case) for case, _ in pairs), options, source=name)
        return {case: own for case, (_, own) in zip(cases, pairs, strict=True) if own is not None}, name

    def _score(self, options: Options, pair: _Pair) -> _ScoredCase:
        case, reference, found = pair
        with about(f"Case {case}"):
            reference = self.load(reference)
            prediction = self.empty(reference) if found is None and self.empty else self.load(found)
            # Before scoring, which may change an array in place.
            hashes = _content_hash(reference), "" if found is None else _content_hash(prediction)
            scores = self.score(reference, prediction, options)
        return _ScoredCase({name: _ratio(own) for name, own in scores.items()}, *hashes)


def _ratio(score: Score) -> tuple[float, float]:
    numerator, denominator = (0, 0) if score is None else score if isinstance(score, tuple) else (score, 1)
    return float(numerator), float(denominator)


def _inputs(options: Options, pair: _Pair) -> CaseInputs | None:
    """Return a case's files and values, which are its key in the cache."""
    files = [file for path in options.paths.values() for file in _files(Path(path))]

    def name(path: Path) -> list[str]:
        files.extend(own := _files(path))
        return [file.relative_to(path.parent).as_posix() for file in own]

    facts = _content_hash(pair[1:], name)
    return None if any(file.suffix.lower() in _HEADERS for file in files) else CaseInputs(files, facts)


def _files(path: Path) -> list[Path]:
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def _file_hashes(path: Path) -> list[str]:
    try:
        return list(map(file_digest, _files(path)))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _content_hash(value: object, of_path: Callable[[Path], object] = _file_hashes) -> str:
    """Return `digest` of a JSON value that may also hold paths, arrays, images and label maps."""

    def as_json(part: Any) -> object:
        if isinstance(part, Path):
            return of_path(part)
        if isinstance(part, bytes):
            return hashlib.sha256(part).hexdigest()
        if hasattr(part, "content_hash"):
            return part.content_hash()
        if isinstance(part, pd.Series | pd.DataFrame):
            return [[axis.tolist() for axis in part.axes], part.to_numpy().tolist()]
        if isinstance(part, np.ma.MaskedArray):
            return [part.data, np.ma.getmaskarray(part)]
        if (array := np.asarray(part)).dtype.hasobject:
            raise InputError(
                f"a {type(part).__name__} cannot be hashed. Have the task give numbers, text, lists, dicts, "
                "paths or arrays, or an object with a content_hash() method."
            )
        if not array.ndim:
            return array.item()
        return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]

    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=as_json)
    return hashlib.sha256(text.encode()).hexdigest()
