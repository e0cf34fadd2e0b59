"""Show a case's image, and each side's value of each quantity."""

from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.results.case_records import CaseRows
from cohortgate.tasks.measurement.options import MeasurementOptions


def open_view(request: ViewRequest[MeasurementOptions]) -> ShowCase:
    options = request.sides[-1].options
    images = CaseImages(request.images, options)
    values = {side.name: CaseRows(side.files.get("values.csv")) for side in request.sides}

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        said: dict[str, dict[str, list[str]]] = {}
        for side, rows in values.items():
            own = rows.of(case)
            for quantity in dict.fromkeys(row["quantity"] for row in own):
                readings = [row for row in own if row["quantity"] == quantity]
                said.setdefault(quantity, {}).update(
                    (who, [row[column] for row in readings])
                    for who, column in ((REFERENCE, "reference"), (side, "prediction"))
                )
        facts = tuple(
            Fact(
                quantity,
                {who: _written(readings, options.unit_of(quantity)) for who, readings in own.items()},
                aside=metric.partition("/")[2] in said.keys() - {quantity},
            )
            for quantity, own in said.items()
        )
        image = images.show(case) if pixels else CaseImage()
        return CaseView(films=image.films, facts=facts, warnings=image.warnings)

    return show


def _written(readings: list[str], unit: str) -> str:
    return ", ".join(f"{float(text):g} {unit}".rstrip() if text else "no value" for text in readings)
