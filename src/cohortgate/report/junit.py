"""Verdicts as JUnit XML: a suite for each run, and a test for each check."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree as ET

from cohortgate.core.printable import clipped, printable
from cohortgate.gate.verdict import Check, Judgement, Verdict
from cohortgate.report import wording
from cohortgate.report.standing import Standing

_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(standings: Sequence[Standing]) -> str:
    root = ET.Element("testsuites", name="cohortgate")
    for standing in standings:
        suite = ET.SubElement(root, "testsuite", name=standing.run)
        if judgement := standing.judgement:
            suite.extend(_check_case(standing.run, check, judgement) for check in judgement.checks)
        else:
            case = ET.SubElement(suite, "testcase", classname=standing.run, name="verdict")
            outcome = "error" if standing.exit_code else "skipped"
            ET.SubElement(case, outcome, message=clipped(standing.sentence))
    for group in [root, *root]:
        group.attrib |= {name: str(len(list(group.iter(tag)))) for name, tag in _COUNTED.items()}
    for element in root.iter():
        element.attrib = {name: printable(value) for name, value in element.items()}
    ET.indent(root)
    text = ET.tostring(root, encoding="unicode")
    return f"{_DECLARATION}\n{_NOT_XML.sub(_REPLACEMENT, text)}\n"


def _check_case(run: str, check: Check, judgement: Judgement) -> ET.Element:
    row = wording.check_row(check)
    case = ET.Element(
        "testcase", classname=f"{run}.{check.rule}", name=f"{wording.subject(check)}: {row.rule}"
    )
    headings, cells = wording.check_table(judgement, [check])
    figures = "\n".join(
        printable(f"{heading}: {cell}") for heading, cell in zip(headings, cells, strict=True)
    )
    if check.verdict is Verdict.PASS:
        ET.SubElement(case, "system-out").text = figures
    else:
        # A skipped test would look harmless, and "cannot tell" blocks.
        failed = check.verdict is Verdict.FAIL
        message = f"{wording.subject(check)}: {row.estimate} fails" if failed else wording.doubt(check)
        ET.SubElement(case, "failure", type=check.verdict.value, message=message).text = figures
    return case
