"""A corpus with awkward ids, and a provider that hangs."""

import threading
from contextlib import contextmanager
from dataclasses import replace

from cohortgate.models.agent.film_reports import build
from cohortgate.tasks.retrieval.reports import Report, read_reports, write_reports
from tests.llm_servers import HttpError, LlmServer, ToolCalls

DICOM_UID = "1.2.156.14702.1.1000.16.0.20200311113603875"


def awkward_corpus(folder):
    """The demo's corpus, with a case whose id is a DICOM UID, and the report 26, which has no image."""
    build(folder)
    reports = read_reports(folder)
    reports += [
        replace(reports[1], uid="25", image_id=DICOM_UID, findings="A pacemaker is in place."),
        Report("26", findings="A spiculated mass is seen.", impression="We recommend a CT."),
    ]
    write_reports(folder / "reports.csv", reports)
    return folder


@contextmanager
def hanging_provider():
    """After one tool call, the question "Hang" gets nothing until the event is set, and then a 500."""
    released = threading.Event()

    def script(request):
        if request.prompt != "Hang":
            return "At once."
        if not request.results:
            return ToolCalls(("get_report_by_image", {"image_id": "1"}))
        released.wait(300)
        return HttpError(500)

    with LlmServer(script) as server:
        try:
            yield server, released
        finally:
            released.set()
