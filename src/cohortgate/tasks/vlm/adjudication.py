"""Physicians' records on an image (tier 1), a ground truth (2), an answer (3) and a miss's harm (4)."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

from pydantic import BeforeValidator, Field, field_validator

from cohortgate.core.errors import InputError, listing
from cohortgate.core.validation import Lenient, Text
from cohortgate.formats.documents import read_yaml

_OnImage: TypeAlias = Literal["CONFIRMED", "REJECTED", "NEEDS_RESOURCE"]
_OnTruth: TypeAlias = Literal["VALIDATED", "NEEDS_REVISION", "REJECTED"]
_OnHarm: TypeAlias = Literal["CONFIRMED_HIGH_RISK", "CONFIRMED_MODERATE", "OVERCALLED", "RECLASSIFY"]
_VERDICTS = {1: get_args(_OnImage), 2: get_args(_OnTruth), 4: get_args(_OnHarm)}
_FILE_NAME = re.compile(r"(?P<task_id>.+?)(?:_trial(?P<trial>\d+))?")


def _upper(word: object) -> object:
    return word.strip().upper() if isinstance(word, str) else word


def _name(reviewer: object) -> object:
    """Return a reviewer's name, whether it stands alone or beside their credentials."""
    if isinstance(reviewer, Mapping):
        reviewer = reviewer.get("name") or reviewer.get("id") or ""
    return " ".join(reviewer.split()) if isinstance(reviewer, str) else reviewer


Reviewer = Annotated[str, BeforeValidator(_name)]


class Adjudication(Lenient):
    task_id: Text
    date: datetime.datetime | None = None

    @field_validator("date", mode="before")
    @classmethod
    def _iso_date(cls, written: object) -> datetime.datetime | None:
        """Parse an ISO date. Pydantic would take 20260306 for a count of seconds."""
        if written == "":
            return None
        try:
            moment = datetime.datetime.fromisoformat(str(written).strip())
        except ValueError:
            raise ValueError(f"{written!r} is not a date. Write it as 2026-03-06") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


class ImageReview(Adjudication):
    verdict: Annotated[_OnImage, BeforeValidator(_upper)]


class TruthReview(Adjudication):
    verdict: Annotated[_OnTruth, BeforeValidator(_upper)]
    reviewer: Reviewer = ""


class HarmReview(Adjudication):
    verdict: Annotated[_OnHarm, BeforeValidator(_upper)]
    time_to_harm_category: Annotated[
        Literal["<1h", "1-6h", "6-24h", ">24h"] | None,
        BeforeValidator(lambda written: "".join(str(written).lower().split()) or None),
    ] = None


class _Reviewers(Lenient):
    reviewers: list[dict[str, Any] | str] = Field(default_factory=list)


Review = TypeVar("Review", bound=Adjudication)


class Filed(NamedTuple):
    """A record as it was written, and its file."""

    file: Path
    content: dict[str, Any]


def records(path: Path, tier: int) -> Iterator[Filed]:
    """Yield one tier's records from a file or folder. Above tier 1, a file's name may give task and trial."""
    for file in _files(path):
        document = read_yaml(file)
        for content in document if isinstance(document, list) else [document]:
            if not isinstance(content, dict):
                raise InputError(f"{file} holds no adjudication. Write `key: value` pairs, or remove it.")
            if _tier(file, content) == tier:
                named = _FILE_NAME.fullmatch(file.stem) if tier > 1 else None
                yield Filed(file, (named.groupdict() if named else {}) | content)


def excluded_tasks(path: Path) -> dict[str, str]:
    """Return why each task is left out: its image is not confirmed, or its ground truth is not validated."""
    images = _latest(_parsed(records(path, 1), ImageReview), lambda own: own.verdict)
    unconfirmed = {task: own.verdict for task, own in images.items() if own.verdict != "CONFIRMED"}
    truths = _truth_outcomes(path)
    unvalidated = {task: f"tier 2: {outcome}" for task, outcome in truths.items() if outcome != "VALIDATED"}
    return dict(sorted((unvalidated | unconfirmed).items()))


def harm_reviews(path: Path) -> dict[str, HarmReview]:
    """Return each task's latest tier-4 record."""
    return _latest(
        _parsed(records(path, 4), HarmReview),
        lambda own: " ".join(filter(None, (own.verdict, own.time_to_harm_category))),
    )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in (".yaml", ".yml"))
    if files := [file for file in found if not file.name.startswith(".")]:
        return files
    raise InputError(f"{path} holds no .yaml file. Give an adjudication file, or a folder of them.")


def _tier(file: Path, content: Mapping[str, Any]) -> int:
    """Return the tier that a record states, or else that of its verdict, or else that of its folder."""
    if (stated := content.get("adjudication_tier")) is not None:
        if str(stated) not in ("1", "2", "3", "4"):
            raise InputError(f"{file}: adjudication_tier is {stated!r}. Give 1, 2, 3 or 4.")
        return int(stated)
    fitting = [tier for tier, verdicts in _VERDICTS.items() if _upper(content.get("verdict")) in verdicts]
    if len(fitting) == 1:
        return fitting[0]
    folders = [found for part in file.absolute().parts[-3:-1] if (found := re.fullmatch("tier([1-4])", part))]
    return int(folders[-1][1]) if folders else 1


def _parsed(filed: Iterator[Filed], kind: type[Review]) -> list[tuple[Review, Path]]:
    return [(kind.parse(content, source=str(file)), file) for file, content in filed]


def _latest(reviews: Sequence[tuple[Review, Path]], says: Callable[[Review], str]) -> dict[str, Review]:
    """Return each task's latest review. An undated one may be the latest, so it must agree."""
    by_task = defaultdict(list)
    for review, file in reviews:
        by_task[review.task_id].append((review, file))
    latest = {}
    for task, own in sorted(by_task.items()):
        last = max((review.date for review, _ in own if review.date), default=None)
        rivals = [(review, file) for review, file in own if review.date in (last, None)]
        if len({says(review) for review, _ in rivals}) > 1:
            raise InputError(
                f"{listing(f'{file} ({says(review)})' for review, file in rivals)}: the verdicts on {task} "
                "differ, and their dates do not say which is the latest. Add a date or a time to each, or "
                "remove one."
            )
        latest[task] = rivals[0][0]
    return latest


def _truth_outcomes(path: Path) -> dict[str, str]:
    """Return each task's tier-2 outcome, from the latest verdict of each of its reviewers."""
    by_reviewer = defaultdict(list)
    for review, file in _parsed(_votes(path), TruthReview):
        by_reviewer[review.reviewer.casefold()].append((review, file))
    votes: dict[str, dict[str, str]] = defaultdict(dict)
    for reviewer, reviews in by_reviewer.items():
        for task, review in _latest(reviews, lambda own: own.verdict).items():
            votes[task][reviewer] = review.verdict
    return {task: _outcome(own) for task, own in votes.items()}


def _votes(path: Path) -> Iterator[Filed]:
    """Yield a tier-2 record for each reviewer. One who has no verdict of their own has the record's."""
    for file, content in records(path, 2):
        reviewers = _Reviewers.parse(content, source=str(file)).reviewers
        written = [own if isinstance(own, dict) else {"name": own} for own in reviewers]
        for number, own in enumerate(written, start=1):
            stated = {key: own[key] for key in ("verdict", "date") if key in own}
            yield Filed(file, content | stated | {"reviewer": _name(own) or f"reviewer {number}"})
        if not written or content.get("verdict"):
            yield Filed(file, content | ({"reviewer": ""} if written else {}))


def _outcome(votes: Mapping[str, str]) -> str:
    """Apply the two-reviewer rule. A verdict in nobody's name is their joint one, and must agree with it."""
    joint, named = votes.get(""), [verdict for reviewer, verdict in votes.items() if reviewer]
    if joint and (not named or joint != "VALIDATED"):
        return joint
    verdict, count = Counter(named).most_common(1)[0]
    if len(named) == 1:
        return f"{verdict} by only one reviewer"
    return verdict if 2 * count > len(named) else "the reviewers are split"
