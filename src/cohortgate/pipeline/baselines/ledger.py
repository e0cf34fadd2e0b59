"""`baselines.json`, which git tracks: every promotion, and the lines of succession between cohorts."""

from cohortgate.core.hashing import digest
from cohortgate.core.options import Role
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Summary
from cohortgate.formats.storage.atomic import json_text, write_file
from cohortgate.pipeline.baselines.promotion import Promotion
from cohortgate.pipeline.runs.project import BASELINES
from cohortgate.results.stored import read_stored


class Ledger(Record):
    """Every promotion, oldest first."""

    schema_version: int = 1
    promotions: list[Promotion]

    @classmethod
    def read(cls) -> "Ledger":
        if not BASELINES.exists():
            return cls(promotions=[])
        return read_stored(BASELINES, cls, remedy="Restore it from git.")

    def write(self) -> None:
        write_file(BASELINES, json_text(self.model_dump(mode="json")))

    def baseline_for(self, summary: Summary, dataset: str | None) -> Promotion | None:
        """Return the latest promotion on a result's cohort, or on any version of its dataset.

        So going back to an earlier cohort does not bring back an earlier, weaker baseline.
        """
        own = (
            found
            for found in reversed(self.promotions)
            if found.cohort == summary.fingerprints.cohort or (dataset and found.dataset == dataset)
        )
        return next((found for found in own if is_comparable(found, summary)), None)

    def latest_on(self, dataset: str) -> list[Promotion]:
        """Return a dataset's latest baseline under each definition and selection of cases."""
        own = (found for found in self.promotions if found.dataset == dataset)
        return list({(found.definition, found.selection): found for found in own}.values())

    def line(self, last: Promotion) -> list[Promotion]:
        """Return the promotions of a cohort and definition up to `last`, with those that they succeed."""
        return [self.promotions[index] for index in sorted(self._line(self.promotions.index(last)))]

    def lines(self) -> list[list[Promotion]]:
        """Return every line that no later promotion continues, the most recent first."""
        lines: list[list[Promotion]] = []
        for last in reversed(self.promotions):
            if not any(last in line for line in lines):
                lines.append(self.line(last))
        return lines

    def _line(self, last: int) -> set[int]:
        earlier = self.promotions[: last + 1]
        own = {
            index
            for index, found in enumerate(earlier)
            if found.cohort_and_definition == earlier[last].cohort_and_definition
        }
        succeeded = {link.run_id for index in own if (link := earlier[index].succeeds)}
        forerunners = (index for index, found in enumerate(earlier[:last]) if found.run_id in succeeded)
        return own.union(*map(self._line, forerunners))


def selection_of(summary: Summary) -> str:
    return digest(summary.settings[Role.COHORT])


def is_comparable(promotion: Promotion, summary: Summary) -> bool:
    """Return whether a promotion and a result can differ only in their cases and predictions."""
    return (promotion.definition, promotion.selection) == (
        summary.fingerprints.definition,
        selection_of(summary),
    )
