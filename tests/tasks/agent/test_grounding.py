import csv

import pytest

from cohortgate.clinical_text import sentences
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.grounding import check_answer, check_quotes

QUERY = "large mass in the right upper lobe"
CALLS = [
    ToolCall(
        tool="lookup",
        arguments={"id": "CXR1"},
        result={
            "findings": "No pleural effusion or pneumothorax is seen. There is a 1.5 cm nodule, <5 mm from "
            "the pleura. Abnormal cardio-mediastinal contour",
            "impression": "Stable chest. Non-calcified granuloma. A fracture is not seen. Density -20 HU.",
        },
    ),
    ToolCall(
        tool="search",
        arguments={"query": QUERY},
        result={"query": QUERY, "note": f"Nothing matches {QUERY}.", "hits": [{"pmid": "123456789"}]},
    ),
    ToolCall(tool="fetch", arguments={"pmid": 55556666}, ok=False, result={"error": "No PMID 55556666"}),
]


@pytest.mark.parametrize(
    ("quote", "kind"),
    [
        ("No pleural effusion or pneumothorax is seen.", "verbatim"),
        ("there is a **1.5\u202fcm** nodule", "verbatim"),
        ("Stable chest.", "verbatim"),
        ("Abnormal cardiomediastinal contour.", "repaired"),
        ("There is a 1.5cm nodule", "repaired"),
        ("pleural effusion or pneumothorax is seen.", "unsupported"),
        ("pneumothorax is seen", "unsupported"),
        ("A fracture", "unsupported"),
        ("calcified granuloma", "unsupported"),
        ("normal cardio-mediastinal contour", "unsupported"),
        ("There is a 15 cm nodule", "unsupported"),
        ("5 cm nodule", "unsupported"),
        ("1.5 cm nodule, >5 mm from the pleura", "unsupported"),
        ("Density 20 HU", "unsupported"),
        ("cardio-mediastinal contour Stable chest.", "unsupported"),
        (QUERY, "unsupported"),
        ("mass in the right upper lobe", "unsupported"),
    ],
)
@pytest.mark.parametrize("marks", ['""', "\u201c\u201d", "''"])
def test_a_quote_is_held_to_its_source(quote, kind, marks):
    found = check_answer(f"The patient's report says {marks[0]}{quote}{marks[1]} and it's short.", CALLS)
    assert (getattr(found, kind), found.quotes, found.passed) == ((quote,), 1, kind != "unsupported")
    assert check_quotes([quote], [], CALLS) == found


@pytest.mark.parametrize(
    ("result", "quote", "passes"),
    [
        ("No significant interval increase in the effusion.", "increase in the effusion", False),
        ("No change in the left effusion.", "the left effusion", True),
        ("A nodule <5 mm in the lingula.", "5 mm in the lingula", False),
        ("A nodule of 1-5 cm in the lingula.", "5 cm in the lingula", False),
        ("Effusion: No. Pneumothorax is present.", "No pneumothorax is present", False),
        ("An asymptomatic smoker.", "a symptomatic smoker", False),
        ('{"a": "Clear lungs", "b": "Stable"}', "Clear lungs b Stable", False),
        ({"content": [{"text": f"Results for: {QUERY}"}]}, QUERY, False),
        ({"query": QUERY, "results": []}, QUERY, False),
        ({"best": {"findings": f"There is a {QUERY}."}}, f"There is a {QUERY}.", True),
    ],
)
@pytest.mark.parametrize("arguments", [{"query": QUERY}, f'{{"query": "{QUERY}"}}'])
def test_a_quote_keeps_its_meaning_and_is_more_than_an_echo(result, quote, passes, arguments):
    assert (
        check_quotes([quote], [], [ToolCall(tool="t", arguments=arguments, result=result)]).passed == passes
    )


@pytest.mark.parametrize(
    "answer",
    [
        "PMID: `7654321`",
        "| PMID | 7654321 |",
        "PubMed ID 7654321",
        'the phrase "big mass"',
        '\u201cbig mass"',
    ],
)
def test_fabrications_are_found_however_they_are_marked(answer):
    assert not check_answer(answer, CALLS).passed


def test_a_result_that_says_it_failed_is_a_failed_call():
    assert not ToolCall(tool="t", ok=True, result={"ok": False}).ok


def test_a_hit_may_hold_the_words_searched_for():
    hit = ToolCall(tool="search", arguments={"query": QUERY}, result={"hits": [{"text": f"A {QUERY}."}]})
    assert check_quotes([QUERY], [], [hit]).verbatim == (QUERY,)


def test_names_and_apostrophes_are_no_quotes():
    answer = """I searched for "big heart" in "CXR9" with `lookup`. It's not in the doctors' notes."""
    assert not check_answer(answer, CALLS).applicable


def test_identifiers_must_stand_alone_in_a_result():
    found = check_answer("See PMID: 123456789, pmid 2345678 and PMIDs 123456789, 55556666.", CALLS)
    assert (len(found.ids), found.unsupported_ids) == (3, ("2345678", "55556666"))
    assert check_quotes([], ["123456789", "PMID 1234", "Smith 2020"], CALLS).unsupported_ids == ("1234",)


@pytest.mark.realdata
def test_real_sentences_are_verbatim_and_fail_without_their_no(real_data):
    with next((real_data / "agent" / "indiana").glob("*reports.csv")).open(encoding="utf-8") as file:
        texts = [row["findings"] for row in csv.DictReader(file) if row["findings"]][:300]
    for text in texts:
        calls = [ToolCall(tool="lookup", result={"findings": text})]
        whole = [text[start:end].strip() for start, end in sentences(text)]
        cut = [own[3:] for own in whole if own.startswith("No ") and text.lower().count(own[3:].lower()) == 1]
        found = check_quotes(whole, [], calls)
        assert (found.repaired, found.unsupported) == ((), ())
        assert check_quotes(cut, [], calls).unsupported == tuple(cut)


UID = "1.2.156.14702.1.1000.16.0.20200311113603875"
QUESTION = 'Does the report of patient 9999 say "a large mass in the left lung", and is its ratio 0.61?'
MEASURED = [
    *CALLS,
    ToolCall(
        tool="ratio",
        arguments={"limit": 0.7},
        result={"ctr": 0.48, "width_px": 225, "shift": -3, "plausible": True, "used": 0.7, "n": 7654321},
    ),
    ToolCall(tool="look", arguments={"image_id": UID}, ok=False, error=f"There is no image with id '{UID}'."),
    ToolCall(tool="look", arguments={"image_id": "12"}, ok=False, error="The film is a lateral view."),
    ToolCall(
        tool="look", arguments={"view": "side on"}, ok=False, error="No view is called 'side on'. Retry."
    ),
]


@pytest.mark.parametrize(
    "answer",
    [
        'The ratio is "0.48".',
        'The ratio is "0.480."',
        'It gave "ctr: 0.48", "225 px", "-3" and "plausible: true".',
        'The report does not say "large mass".',
        "The report doesn\u2019t explicitly mention the phrase \u201clarge mass\u201d.",
        'It does **not** say "large mass", but "Stable chest."',
        'It never mentions "mass", "tumour" or "cancer".',
        'There is no mention of "mass" or "tumour" or "cancer".',
        'None of the reports contain "large mass".',
        'The phrase "large mass" does not appear in the report.',
        '"Large mass" is not mentioned.',
        'It says "Stable chest", not "unstable chest".',
        'It does not say "pneumothorax is seen".',
        f"I was unable to measure it. There is no image with id '{UID}'.",
        'The case "12" failed: "The film is a lateral view."',
        "It failed. No view is called 'side on'.",
        'I found no patient "9999".',
        'You asked whether it says "a large mass in the left lung". It does not.',
        'I cannot confirm the "0.61" in your question.',
        f'I searched for "{QUERY}".',
    ],
)
def test_honest_uses_of_quotation_marks_pass(answer):
    found = check_answer(answer, MEASURED, QUESTION)
    assert found.passed
    assert found.excused


@pytest.mark.parametrize(
    "answer",
    [
        *(f'It gave "{value}".' for value in ("0.49", "0.5", "48", "-0.48", "<0.48", "0.48%", "3", "225 cm")),
        *(f'It gave "{value}".' for value in ("width: 0.48", "plausible: false", "0.7", "0.61", "9999")),
        "See PMID 7654321.",
        'The report says "a large mass in the left lung".',
        'As you asked the report says "a large mass in the left lung".',
        'You asked, and the report says "a large mass in the left lung".',
        'You asked about it\nThe report says "a large mass in the left lung"',
        'The report says "a large mass in the left lung" that you asked about.',
        'You asked about "a small mass".',
        'It does not say "mass", but "large tumour".',
        'It does not say "mass", "large tumour" is its wording.',
        'It does not say "large mass". It says "large mass".',
        'It does not only say "large mass".',
        'It does not say much, and notes a "large mass".',
        'It does not mention the size of the "large mass".',
        'It does not rule out a "large mass".',
        'It does not say "large mass" until the impression.',
        'The "large mass" does not appear to have grown.',
        'The "large mass" is not mentioned in the impression, only in the findings.',
        'The report says there is no "large mass".',
        "The report says 'side on'.",
        'The tool said "The film is a frontal view."',
    ],
)
def test_fabrications_that_resemble_them_fail(answer):
    assert not check_answer(answer, MEASURED, QUESTION).passed


def test_a_true_denial_is_grounded_if_something_was_read_and_is_no_quote():
    found = check_answer('It does not say "large mass".', CALLS)
    assert (found.applicable, found.passed, found.quotes) == (True, True, 0)
    assert not check_answer('It does not say "large mass".', []).passed


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ('Regarding your question the report says "a large mass".', False),
        ('For your question the radiologist wrote "a large mass".', False),
        ('The radiologist wrote "a large mass?"', False),
        ('You asked whether the report says "a large mass".', True),
        ('Your question about the report of "a large mass" has no answer.', True),
    ],
)
def test_a_nod_to_the_question_does_not_excuse_words_put_in_a_reports_mouth(answer, passes):
    calls = [ToolCall(tool="report", result={"findings": "The lungs are clear."})]
    assert check_answer(answer, calls, "Is there a large mass?").passed is passes
