"""Compare results or hold one to goals, and keep the verdict on disk."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.core.scorecard import Scorecard
from cohortgate.core.waiver import Waiver
from cohortgate.execution.progress import step
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document, is_damaged, opens_with
from cohortgate.formats.tables import csv_bytes
from cohortgate.gate.comparable import Named
from cohortgate.gate.judge import ComparisonData, judge
from cohortgate.gate.rules import Rules, RulesSource, read_rules
from cohortgate.gate.verdict import Judgement
from cohortgate.report.case_sheet import rounded_all
from cohortgate.report.contents import CONTENTS_FILE, is_stored_contents, stored_contents
from cohortgate.report.html import REPORT_FILE, comparison_report, goal_report
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.page import Page, is_own_page
from cohortgate.results.changes import facts_of
from cohortgate.results.display import Brief, Shown
from cohortgate.results.frames import checks_frame, verdict_brief
from cohortgate.results.locations import LOCATIONS_FILE, bundles_file, has_own_locations
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result
from cohortgate.results.seeds import seed_notes
from cohortgate.results.stored import read_stored

VERDICT_FILE = "verdict.json"
MOST_PICTURES = 50
_CHANGES_FILE = "cases.csv"

Bundle: TypeAlias = Scorecard | Named | Path | str
Bundles: TypeAlias = Bundle | Sequence[Bundle]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown, ComparisonData):
    """What `compare` and `check` return: a verdict, with the checks and the cases behind it."""

    results: tuple[list[Scorecard], list[Scorecard]]
    """The baseline's results and the candidate's, as two lists. The first is empty after `check`."""

    @classmethod
    def of(
        cls,
        baseline: Sequence[Named],
        candidate: Sequence[Named],
        rules: Rules,
        *,
        on_shared: bool = False,
        removed: Mapping[str, str] | None = None,
        waive: Collection[str] = (),
    ) -> "Comparison":
        ruling = judge(
            baseline,
            candidate,
            rules,
            on_shared=on_shared,
            removed=removed,
            notes=seed_notes(baseline, candidate),
            waivers=_waivers([*baseline, *candidate], is_asked=bool(waive)),
            waive=waive,
        )
        results = [named.card for named in baseline], [named.card for named in candidate]
        return cls(ruling.judgement, ruling.arms, ruling.changes, results)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each check.

        Its main columns are `metric`, `axis`, `level`, `verdict`, `baseline`, `candidate`, `estimate`, `low`,
        `high` and `limit`. `low` and `high` bound `estimate`, which is held against `limit`. The estimate is
        the difference, the candidate's value for a goal, the share for `broken_by`, or for a signed bias the
        change in distance from zero.
        """
        return checks_frame(self.judgement)

    def _brief(self) -> Brief:
        return verdict_brief(self.judgement)

    @step("Writing the verdict")
    def save(self, folder: Path | str, *, pictures: int = 0, images: Path | str | None = None) -> None:
        """Write the comparison in one step. An earlier one there is replaced, and other files are kept.

        `pictures` draws that many of the most broken cases in the report, which then holds their pixels.
        `images` says where their images are: a folder, or a pattern with `{case}`.
        """
        check_comparison_folder(Path(folder), of_goals=not self.arms.baseline)
        if not 0 <= pictures <= MOST_PICTURES:
            raise InputError(f"pictures is {pictures}. Give a number from 0 to {MOST_PICTURES}.")
        contents = {
            **self._reports(self._pictures(pictures, images)),
            **bundles_file(Path(folder), {"baseline": self.results[0], "candidate": self.results[1]}),
            VERDICT_FILE: json_text(self.judgement.model_dump(mode="json")).encode(),
        }
        with replace_folder(Path(folder), COMPARISON) as draft:
            for name, content in contents.items():
                (draft / name).write_bytes(content)

    def _pictures(self, count: int, images: Path | str | None) -> list[Plate]:
        if not count:
            return []
        from cohortgate.results.pictures import broken_pictures  # Only drawing needs the imaging libraries.

        return broken_pictures(self.judgement, self.results, count, str(images) if images else None)

    def _page(self, pictures: Sequence[Plate] = ()) -> Page:
        drawn = [
            side[0].figures if isinstance(side[0], Result) else ()
            for side in (self.arms.baseline, self.arms.candidate)
            if side
        ]
        if not self.arms.baseline:
            return goal_report(self, *drawn)
        listed = [*self.judgement.broken, *self.judgement.fixed]
        return comparison_report(self, *drawn, facts=facts_of(listed, *self.results), pictures=pictures)

    def _reports(self, pictures: Sequence[Plate]) -> dict[str, bytes]:
        reports = self._with_contents(self._page(pictures))
        if not self.arms.baseline:
            return reports
        figures = {
            column: rounded_all(self.changes[column].to_numpy(float))
            for column in ("baseline", "candidate", "difference")
        }
        return {**reports, _CHANGES_FILE: csv_bytes(self.changes.assign(**figures))}

    def _with_contents(self, page: Page) -> dict[str, bytes]:
        return {
            REPORT_FILE: page,
            CONTENTS_FILE: stored_contents(page, self.judgement.model_dump(mode="json")),
        }


def compare(
    baseline: Bundles,
    candidate: Bundles,
    rules: RulesSource = None,
    *,
    on: Literal["shared"] | None = None,
    waive: str | Collection[str] | None = None,
) -> Comparison:
    """Judge a new model, the candidate, against the baseline, and return a `Comparison`.

    Each side is a `Result` or a bundle's folder, or a list of them with one for each training seed.
    `rules` is a YAML file or a dict. Without it, the headline metrics are watched in every subgroup.
    Results of different cohorts or definitions raise `InputError`. With `on="shared"` the cohorts' cases
    may differ, and the gate judges those whose reference, patient and subgroups are unchanged.
    `waive` names a difference that the task lets you accept, such as the vlm task's `"judge"`. The verdict
    then carries a caveat.
    """
    if on not in (None, "shared"):
        raise InputError(
            f"on is {on!r}. Give 'shared' to compare on the cases that both results have unchanged, or leave "
            "it out."
        )
    parsed = read_rules(rules)
    return Comparison.of(
        named_results(baseline, "baseline"),
        named_results(candidate, "candidate"),
        parsed,
        on_shared=bool(on),
        waive=[waive] if isinstance(waive, str) else waive or (),
    )


def check(result: Bundles, rules: RulesSource) -> Comparison:
    """Judge one model against goals, with no baseline, and return a `Comparison`.

    `result` is a `Result` or a bundle's folder, or a list of them with one for each training seed.
    `rules` is a YAML file or a dict, whose `require` rules each give `at_least`, `at_most`, `within` or
    `max_gap`. A rule that needs a baseline raises `InputError`.
    """
    parsed = read_rules(rules)
    return Comparison.of([], named_results(result, "candidate"), parsed)


def _waivers(results: Sequence[Named], *, is_asked: bool) -> Sequence[Waiver]:
    """Return the task's waivers where they matter. Otherwise a comparison needs no task to be installed."""
    if is_asked:
        return load_task(results[-1].card.task).waivers
    if len({own.card.fingerprints.definition for own in results}) > 1:
        with suppress(InputError):
            return load_task(results[-1].card.task).waivers
    return ()


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    has_page = is_own_page(folder / REPORT_FILE, "(?:Pass|Fail|Inconclusive): ")
    known = {
        VERDICT_FILE: document(folder / VERDICT_FILE, "schema_version", "rules_hash", "checks", "candidate")
        or (has_page and is_damaged(folder / VERDICT_FILE)),
        REPORT_FILE: has_page,
        CONTENTS_FILE: is_stored_contents(folder),
        LOCATIONS_FILE: has_own_locations(folder),
        _CHANGES_FILE: opens_with(
            folder / _CHANGES_FILE, "case,patient,change,metric,baseline,candidate,difference\n"
        ),
    }
    return [name for name in known if known[name]] if known[VERDICT_FILE] else None


COMPARISON = Output("a verdict", VERDICT_FILE, _written)


def check_comparison_folder(folder: Path, *, of_goals: bool = False) -> None:
    """Refuse a folder in which saving would overwrite anything but an earlier comparison."""
    check_replaceable(
        folder, COMPARISON, [VERDICT_FILE, REPORT_FILE, CONTENTS_FILE, *([] if of_goals else [_CHANGES_FILE])]
    )


def read_judgement(path: Path) -> Judgement:
    return read_stored(path, Judgement, remedy="Compare again.")


def split_seeds(text: str) -> list[str]:
    """Split a list of bundles at its commas, unless it is the name of one folder."""
    return [text] if Path(text).exists() else [part.strip() for part in text.split(",") if part.strip()]


def named_results(bundles: Bundles, role: str, name: str | None = None) -> list[Named]:
    """Load one model's seeds. A single result that has no folder is called `name`, or after its role."""
    if isinstance(bundles, str):
        bundles = split_seeds(bundles)
    elif isinstance(bundles, Scorecard | Named | Path):
        bundles = [bundles]
    if not bundles:
        raise InputError(f"The {role} is empty. Give at least one result.")
    return [
        _named(bundle, (name or f"the {role}") if len(bundles) == 1 else f"{role} {number}")
        for number, bundle in enumerate(bundles, start=1)
    ]


def _named(bundle: Bundle, fallback: str) -> Named:
    if isinstance(bundle, Named):
        return bundle
    return (
        Named(fallback, bundle) if isinstance(bundle, Scorecard) else Named(str(bundle), Result.load(bundle))
    )
