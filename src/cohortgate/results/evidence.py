"""One archive of verdicts with all that they rest on, and its verification."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, listing
from cohortgate.core.record import Record
from cohortgate.execution.progress import step
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import json_text
from cohortgate.formats.storage.sealed_archive import CHECKSUMS, unpack_sealed, write_sealed
from cohortgate.formats.text import read_bytes
from cohortgate.gate.comparable import Named
from cohortgate.gate.verdict import METHOD, Judgement
from cohortgate.report.wording import sentence, side_names
from cohortgate.results.comparison import VERDICT_FILE, Comparison, read_judgement
from cohortgate.results.locations import LOCATIONS_FILE
from cohortgate.results.recomputation import compared_again, differences, method_remark, with_ties_in_order
from cohortgate.results.result import Result
from cohortgate.results.stored import read_stored

_MANIFEST, _RULES = "evidence.json", "rules.json"
_ROLES = ("baseline", "candidate")
_OF_TIES = "This verdict's AP took boxes of equal score one by one, and comes out as recorded in that way."


class Packing(Record):
    """Where, when and by which code the archive was made."""

    at: str
    by: str
    versions: dict[str, str]
    commit: str | None
    dirty: bool | None
    code: str
    """The hash of cohortgate's source."""


class ArchivedVerdict(Record):
    verdict: str
    rules: str
    cohort: str
    definition: str
    data: dict[str, str]
    """The hash of each file, folder and piece of model code that the run read."""


class Manifest(Record):
    schema_version: int = 1
    origin: Packing
    environment: str
    """The hash of `packages.txt`."""
    comparisons: dict[str, ArchivedVerdict]


@dataclass(frozen=True)
class Exhibit:
    """A comparison's folder, and the bundles that were compared."""

    comparison: Path
    baseline: Sequence[Path]
    candidate: Sequence[Path]
    data: Mapping[str, str] = field(default_factory=dict)
    more: Mapping[str, Path] = field(default_factory=dict)
    """Other files to keep with it, by name."""


@dataclass(frozen=True)
class Verification:
    faults: list[str]
    verdicts: dict[str, Judgement]
    """The judgements that came out as recorded, by name."""
    remarks: dict[str, str] = field(default_factory=dict)
    """For each of those that an earlier method gave: what was compared, and today's verdict."""


@step("Packing the evidence")
def write_evidence(path: Path, exhibits: Mapping[str, Exhibit], origin: Packing, packages: str) -> str:
    """Write the archive and return its digest. Refuse a verdict that its bundles and rules do not give."""
    files, entries, lines = {"packages.txt": packages.encode()}, {}, []
    for name, exhibit in exhibits.items():
        recorded = read_judgement(exhibit.comparison / VERDICT_FILE)
        again = _recomputed(recorded, exhibit, recorded.rules)
        if differing := differences(recorded, again.judgement):
            raise InputError(
                f"{exhibit.comparison / VERDICT_FILE} is not what its bundles give now "
                f"({listing(differing, limit=3)}). Compare again."
            )
        if again.verdict is not recorded.verdict:
            raise InputError(
                f"{exhibit.comparison / VERDICT_FILE} is {recorded.verdict} by an earlier statistical "
                f"method, and would be {again.verdict} by today's. Compare again."
            )
        files |= {f"{name}/{file}": content for file, content in _contents(exhibit, recorded, again).items()}
        prints = recorded.candidate[0].fingerprints
        entries[name] = ArchivedVerdict(
            verdict=recorded.verdict,
            rules=recorded.rules_hash,
            cohort=prints.cohort,
            definition=prints.definition,
            data=dict(exhibit.data),
        )
        said = [
            f"{name}: {side_names(recorded)}",
            sentence(recorded),
            method_remark(recorded, again.judgement),
        ]
        lines.append("\n  ".join(filter(None, said)) + "\n")
    manifest = Manifest(
        origin=origin, environment=sha256(files["packages.txt"]).hexdigest(), comparisons=entries
    )
    files[_MANIFEST] = json_text(manifest.model_dump(mode="json")).encode()
    files["README.txt"] = "\n".join([*lines, _README]).encode()
    return write_sealed(path, files)


@step("Verifying the evidence")
def verify_evidence(path: Path, expected: str | None) -> Verification:
    """Check the files, against the `expected` digest if there is one, and compute each verdict again."""
    if expected is not None and not re.fullmatch("[0-9a-f]{64}", expected := expected.strip().lower()):
        raise InputError(
            f"{expected!r} is no digest. Give the 64 characters printed when the archive was made."
        )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        found, faults = unpack_sealed(path, root)
        if expected not in (None, found):
            faults.insert(0, f"The archive's digest is {found}, and not the one given.")
        if faults:
            return Verification(faults, {})
        try:
            return _verdicts(root)
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(path))) from None


def _verdicts(root: Path) -> Verification:
    manifest = read_stored(root / _MANIFEST, Manifest, remedy="Restore the archive.")
    faults, verdicts, remarks, release = [], {}, {}, manifest.origin.versions.get("cohortgate")
    for name, entry in manifest.comparisons.items():
        folder = root / name
        recorded = read_judgement(folder / VERDICT_FILE)
        baseline, candidate = (
            [folder / place for place in _bundle_folders(recorded, role)] for role in _ROLES
        )
        today = _recomputed(recorded, Exhibit(folder, baseline, candidate), read_json(folder / _RULES))
        again, of_ties = today.judgement, ""
        if differences(recorded, again) and (earlier := with_ties_in_order(recorded, today)):
            again, of_ties = earlier, f"{_OF_TIES} Today's verdict: {sentence(again)}"
        differing = differences(recorded, again) + ([_MANIFEST] if entry.verdict != recorded.verdict else [])
        if differing:
            faults.append(
                f"{name}: recorded as {entry.verdict} by cohortgate {release}, "
                f"and now {again.verdict}. These differ: {listing(differing, limit=5)}."
            )
        else:
            verdicts[name] = recorded
            if remark := of_ties or method_remark(recorded, again):
                remarks[name] = remark
    return Verification(faults, verdicts, remarks)


def _recomputed(recorded: Judgement, exhibit: Exhibit, rules: Mapping[str, Any]) -> Comparison:
    if recorded.method > METHOD:
        raise InputError(
            f"{exhibit.comparison / VERDICT_FILE} is of statistical method {recorded.method}, "
            f"and this release knows up to {METHOD}. Upgrade cohortgate."
        )
    baseline, candidate = (
        [
            Named(side.name, Result.load(bundle))
            for side, bundle in zip(getattr(recorded, role), getattr(exhibit, role), strict=True)
        ]
        for role in _ROLES
    )
    for side, named in zip([*recorded.baseline, *recorded.candidate], [*baseline, *candidate], strict=True):
        if side.fingerprints != named.card.fingerprints:
            raise InputError(
                f"{exhibit.comparison}: {side.name} has changed since this verdict. Compare again."
            )
    return compared_again(recorded, baseline, candidate, rules)


def _bundle_folders(judgement: Judgement, role: str) -> list[str]:
    seeds = len(getattr(judgement, role))
    return [role] if seeds == 1 else [f"{role}-{seed}" for seed in range(1, seeds + 1)]


def _contents(exhibit: Exhibit, recorded: Judgement, comparison: Comparison) -> dict[str, bytes]:
    """Return one comparison's files. Reports are drawn afresh, so that an edited one is never sealed."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "exhibit"
        replace(comparison, judgement=recorded).save(root)
        for role, results in zip(_ROLES, comparison.results, strict=True):
            for place, result in zip(_bundle_folders(recorded, role), results, strict=True):
                assert isinstance(result, Result)
                if lost := sorted(set(result.summary.files) - set(result.files)):
                    raise InputError(
                        f"{exhibit.comparison}: the {place} has lost {listing(lost)}. Score again."
                    )
                result.save(root / place)
        files = {
            own.relative_to(root).as_posix(): own.read_bytes()
            for own in root.rglob("*")
            if own.is_file() and own.name != LOCATIONS_FILE  # Paths mean nothing where an archive is read.
        }
    return files | {
        **{name: read_bytes(path) for name, path in exhibit.more.items()},
        VERDICT_FILE: read_bytes(exhibit.comparison / VERDICT_FILE),
        _RULES: json_text(recorded.rules).encode(),
        "exclusions.json": json_text(_exclusions(recorded, comparison)).encode(),
    }


def _exclusions(recorded: Judgement, comparison: Comparison) -> dict[str, object]:
    """Return every case and slice that the checks did not count in full."""
    arms = comparison.arms
    kinds = {
        "unscored": arms.unscored,
        "partly_unscored": (arms.lost_shares > 0) & ~arms.unscored,
        "missing": arms.missing,
    }
    cases = {kind: arms.case_table["case"][chosen].tolist() for kind, chosen in kinds.items()}
    cases["removed"] = list(recorded.removed_before_scoring)
    return {
        "cases": cases | (recorded.cohort_change.kinds if recorded.cohort_change else {}),
        "too_small_to_tell": [figures.subject for figures in recorded.untested],
        "notes": recorded.notes,
    }


_README = f"""\
Each folder holds a verdict with its report, its rules, what it excluded, and the results that it judged.
{_MANIFEST} has the hashes of the data, the code and the environment.

To check the files and compute the verdicts again, with the digest printed when this archive was made:
  cohortgate report --verify ARCHIVE --digest DIGEST
To check the files alone: `sha256sum {CHECKSUMS}` prints the digest,
and `sha256sum -c {CHECKSUMS}` checks the rest.

A pass means that the stated rules held on that cohort. cohortgate is not a medical device.
"""
