"""Show a question with its image, each side's reply, what was read from it and the judge's reasons."""

from cohortgate.core.figures import Excerpt
from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, ViewRequest
from cohortgate.formats.images.case_images import CaseImages
from cohortgate.results.case_records import CaseRows
from cohortgate.tasks.vqa.marks import ANSWERS_FILE
from cohortgate.tasks.vqa.options import VqaOptions

_TOLD = {"reply": "reply", "read": "read as", "reason": "no answer, since", "judge": "the judge's reasons"}


def open_view(request: ViewRequest[VqaOptions]) -> ShowCase:
    images = CaseImages(request.images, request.sides[-1].options)
    tables = {side.name: CaseRows(side.files.get(ANSWERS_FILE)) for side in request.sides}

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        rows = {side: row for side, table in tables.items() for row in table.of(case)}
        if not rows:
            return CaseView()
        asked = [*rows.values()][-1]
        facts = [Fact("Outcome", {side: row["outcome"] for side, row in rows.items()})]
        # Reports quote facts, so these hold an option's letter or a yes or no, and never free text.
        chosen = {REFERENCE: asked["answer"]} | {side: row["read"] or "none" for side, row in rows.items()}
        if all(len(own) == 1 or own.lower() in ("yes", "no", "none") for own in chosen.values()):
            facts.append(Fact("Answer", chosen))
        texts = {"Question": asked["question"], "Right answer": asked["answer"]} | {
            f"{side}: {label}": rows[side][column]
            for side in reversed(rows)
            for column, label in _TOLD.items()
        }
        shown = [images.show(name or case) for name in asked["image"].split("|")] if pixels else []
        return CaseView(
            films=tuple(film for image in shown for film in image.films),
            facts=tuple(facts),
            texts=tuple(Excerpt(label=label, text=text) for label, text in texts.items() if text),
            warnings=tuple(warning for image in shown for warning in image.warnings),
        )

    return show
