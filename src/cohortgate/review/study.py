"""Open a result, a verdict or a ranking, and find the bundles behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.gate.verdict import Judgement, Side
from cohortgate.ranking.outputs import RANKING_FILE
from cohortgate.ranking.summary import RankingSummary
from cohortgate.results.comparison import VERDICT_FILE, read_judgement, split_seeds
from cohortgate.results.locations import follow, located, read_locations
from cohortgate.results.result import RESULT_FILE, Result, read_summary
from cohortgate.results.stored import read_stored

_MARKERS = (VERDICT_FILE, RANKING_FILE, RESULT_FILE)


@dataclass(frozen=True)
class Given:
    """The paths that the user gave, which take the place of those that the folder remembers."""

    images: str | None = None
    reference: Path | None = None
    prediction: Path | None = None
    baseline_prediction: Path | None = None
    baseline: str | None = None
    candidate: str | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """What is under review."""

    folder: Path
    results: Mapping[str, Sequence[Result]]
    """Each side's training seeds, with the side under review last. A ranking's models are in rank order."""
    given: Given
    judgement: Judgement | None = None
    ranking: RankingSummary | None = None
    notes: Sequence[str] = field(default_factory=tuple)

    @property
    def name(self) -> str:
        """The folder's name or, in a project, the run's."""
        folder = self.folder.resolve()
        return folder.parent.name if folder.match("data/runs/*/comparison") else folder.name

    @property
    def predictions(self) -> dict[str, Path]:
        """The predictions that the user gave, by side."""
        given = {"baseline": self.given.baseline_prediction, list(self.results)[-1]: self.given.prediction}
        return {side: path for side, path in given.items() if path}


def open_study(path: Path, given: Given) -> Study:
    for own in (given.reference, given.prediction, given.baseline_prediction):
        if own and not located(own):
            raise InputError(f"{own} does not exist. Check the path.")
    folder = _folder(path)
    if (folder / VERDICT_FILE).is_file():
        return _of_verdict(folder, given)
    if (folder / RANKING_FILE).is_file():
        _refuse(folder, "a ranking", given, "prediction", "baseline_prediction", "baseline", "candidate")
        return _of_ranking(folder, given)
    _refuse(folder, "one result", given, "baseline_prediction", "baseline", "candidate")
    return Study(folder, {"prediction": [Result.load(folder)]}, given)


def _folder(path: Path) -> Path:
    """Return the folder to review. A run's folder, and its copy under `metrics/`, stand for its verdict."""
    path = path.parent if path.is_file() else path
    whole = path.resolve()
    is_copy = whole.parent.name == "metrics" and (path / "plan.json").is_file()
    run = whole.parents[1] / "data" / "runs" / whole.name if is_copy else path
    for folder in [*[path] * (not is_copy), run / "comparison", run / "results" / "candidate"]:
        if any((folder / name).is_file() for name in _MARKERS):
            return folder
    if is_copy:
        raise InputError(f"The results behind {path} are not in {run}. Run `dvc pull` or `dvc repro`.")
    found = f"has none of {listing(_MARKERS)}" if path.exists() else "does not exist"
    raise InputError(f"{path} {found}. Give a folder that `score`, `compare`, `check` or `rank` wrote.")


def _refuse(folder: Path, kind: str, given: Given, *names: str) -> None:
    if flags := [f"--{name.replace('_', '-')}" for name in names if getattr(given, name)]:
        raise InputError(f"{folder} holds {kind}, to which {listing(flags)} cannot apply. Leave that out.")


def _of_verdict(folder: Path, given: Given) -> Study:
    judgement, results = read_judgement(folder / VERDICT_FILE), {}
    if not judgement.baseline:
        _refuse(folder, "one model's goals", given, "baseline", "baseline_prediction")
    for role in ("baseline", "candidate") if judgement.baseline else ("candidate",):
        sides: list[Side] = getattr(judgement, role)
        named = [Path(word) for word in split_seeds(getattr(given, role) or "") if word]
        results[role] = [
            _judged(folder, role, side, named or list(_leads(folder, role, side))) for side in sides
        ]
    notes = []
    if not judgement.has_todays_method:
        notes.append("An earlier statistical method gave this verdict. The intervals here are today's.")
    judged = [side.result for side in (*judgement.baseline, *judgement.candidate)]
    if [own.digest for seeds in results.values() for own in seeds] != judged:
        notes.append("The same files were scored again after this verdict. The values here are the new ones.")
    return Study(folder, results, given, judgement=judgement, notes=notes)


def _leads(folder: Path, role: str, side: Side) -> Iterator[Path]:
    """Yield where a bundle may be. The first release kept only its name, as typed in some working folder."""
    stored = read_locations(folder).bundles.get(role, ())
    yield from filter(None, (follow(folder, own.path) for own in stored))
    yield from sorted(folder.glob(f"{role}*"))  # A promoted baseline's copy, or an unpacked evidence archive.
    yield folder.resolve().parent / "results" / role
    yield from (above / side.name for above in (Path.cwd(), *folder.resolve().parents))


def _judged(folder: Path, role: str, side: Side, leads: Sequence[Path]) -> Result:
    """Return the result that a verdict judged, and never another that has taken its place."""
    bundles = [lead for lead in leads if (lead / RESULT_FILE).is_file()]
    for bundle in bundles:
        if read_summary(bundle).fingerprints == side.fingerprints:
            return Result.load(bundle)
    found = f"{bundles[0]} holds another result" if bundles else "its bundle was not found"
    raise InputError(
        f"{folder} judged {side.name} as its {role}, but {found}. "
        f"Give the bundle with --{role} DIR, or compare again."
    )


def _of_ranking(folder: Path, given: Given) -> Study:
    ranking = read_stored(folder / RANKING_FILE, RankingSummary, remedy="Rank again.")
    stored, results, lost = read_locations(folder).bundles, {}, []
    for name in (place.name for place in ranking.overall):
        seeds = [
            Result.load(bundle)
            for own in stored.get(name, ())
            if (bundle := follow(folder, own.path)) and (bundle / RESULT_FILE).is_file()
        ]
        if seeds and [own.digest for own in seeds] == [own.result for own in stored[name]]:
            results[name] = seeds
        else:
            lost.append(name)
    cause = f"{counted(len(lost), 'model')} had no saved bundle, or it has moved or changed: {listing(lost)}."
    if not results:
        found = f"In {folder}, {cause}"
        if not stored:
            found = f"{folder} names no bundles, so it has no cases to show. Was it ranked from score tables?"
        raise InputError(f"{found} Save each model with `cohortgate score --out`, and rank those folders.")
    return Study(folder, results, given, ranking=ranking, notes=[f"Left out, since {cause}"] if lost else [])
