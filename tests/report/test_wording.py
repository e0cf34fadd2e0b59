"""The digits of a figure, and what a verdict leads with."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cohortgate
from cohortgate.report import causes, wording
from cohortgate.report.html import comparison_report, result_report
from cohortgate.report.markdown import verdict_markdown
from tests.report import scenes
from tests.report.test_html import words


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (0.00131, 0.00125, "0.00131 → 0.00125"),
        (0.8101, 0.8104, "0.8101 → 0.8104"),
        (1234.2, 1234.4, "1,234.2 → 1,234.4"),
        (1.21e-5, 1.24e-5, "1.21e-05 → 1.24e-05"),
        (9.9999, 10.0, "9.9999 → 10.000"),
        (0.3, 0.1 + 0.2, "0.300 → 0.300"),
        (None, 0.5, "\N{EN DASH} → 0.500"),
    ],
)
def test_two_sides_get_the_digits_that_tell_them_apart(before, after, text):
    assert wording.change(before, after) == text


@settings(derandomize=True)
@given(st.floats(1e-12, 1e9), st.floats(1e-8, 1), st.booleans())
def test_the_ends_of_an_interval_read_in_order(low, width, signed):
    first, second = wording.span(low, low * (1 + width), signed=signed).replace(",", "").split(" to ")
    assert float(first) < float(second)


def test_a_small_rate_keeps_its_digits_in_every_report():
    comparison = scenes.small_rates()
    page = words(comparison_report(comparison))
    assert "rate went from 0.00131 to 0.00125" in page
    assert "rate 0.00131 0.00125" in page.partition("Metrics in the whole cohort")[2]
    assert "| 0.00131 | 0.00125 |" in verdict_markdown(comparison.judgement)
    assert "rate 0.00125 95% interval 0.0012" in words(result_report(comparison.arms.candidate[0]))


def test_the_sites_that_dropped_lead_the_verdict_and_are_in_the_case_tables():
    comparison = scenes.three_sites()
    assert sum(check.verdict == "fail" for check in comparison.checks) > 10
    page = words(comparison_report(comparison))
    banner = page.partition("Compared on")[0]
    for site in ("S3", "S7", "S8"):
        assert f"overlap in site = {site}" in wording.sentence(comparison.judgement)
        assert f"overlap in site = {site} went from" in banner
    assert "Under each case: its site, " in page
    worst = comparison.judgement.broken[0].case
    assert f"{worst} S{worst[-1]}, " in page
    assert {check.level for check in wording.by_urgency(comparison.checks, 3)} == {"S3", "S7", "S8"}


@pytest.mark.parametrize(
    ("direction", "share", "cases", "blind"),
    [
        ("higher", 0.5, 12, True),
        ("higher", 0.5, 400, False),
        ("higher", 0.1, 40, True),
        ("lower", 0.1, 40, False),
    ],
)
def test_a_pass_says_when_it_could_detect_nothing(direction, share, cases, blind):
    declared = {"found": scenes.Metric.share(direction, headline=True)}
    side = scenes.result({"found": np.arange(cases) < share * cases}, declared)
    comparison = cohortgate.compare(side, side)
    sentence = wording.sentence(comparison.judgement)
    assert comparison.verdict == "pass"
    assert causes.is_blind(comparison.checks[0], comparison.judgement) == blind
    assert ("could detect nothing in found" in sentence) == blind != ("The smallest drop" in sentence)
    assert (b'<header class="pass">' in comparison_report(comparison)) != blind
