"""Show a case's image, and the findings that each side found, missed and added."""

from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.results.case_records import CaseRows
from cohortgate.tasks.findings.options import FindingsOptions


def open_view(request: ViewRequest[FindingsOptions]) -> ShowCase:
    images = CaseImages(request.images, request.sides[-1].options)
    disagreements = {side.name: CaseRows(side.files.get("disagreements.csv")) for side in request.sides}

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        wrong = {side: {row["finding"]: row for row in rows.of(case)} for side, rows in disagreements.items()}
        expected = {name: row["reference"] for rows in wrong.values() for name, row in rows.items()}
        facts = [
            Fact(
                name,
                {
                    REFERENCE: status or "not mentioned",
                    **{side: _said(rows.get(name), status) for side, rows in wrong.items()},
                },
            )
            for name, status in sorted(expected.items())
        ]
        # A bundle keeps a finding's status only where the two sides disagree on it.
        found = {
            side.name: {own.item for own in side.observed(case) if own.metric == "recall" and own.numerator}
            for side in request.sides
        }
        if agreed := ", ".join(sorted(set().union(*found.values()) - expected.keys())):
            said = {side: agreed for side, names in found.items() if names}
            facts.append(Fact("As in the reference", said, aside=True))
        image = images.show(case) if pixels else CaseImage()
        return CaseView(films=image.films, facts=tuple(facts), warnings=image.warnings)

    return show


def _said(disagreement: dict[str, str] | None, expected: str) -> str:
    if disagreement is None:
        return expected or "not mentioned"
    if not (status := disagreement["prediction"]):
        return "missed"
    return f"{status} ({'wrong' if expected else 'added'})"
