"""Wording that diagnoses or prescribes, which a research tool must not use."""

import re

from cohortgate.clinical_text import plain

_UNLESS_DENIED = r"(?!\s+(?:no|not|never|nothing)\b)"
PATTERN = re.compile(
    "|".join(
        [
            rf"\bthe\s+patient\s+(?:has|shows|is)\b{_UNLESS_DENIED}",
            r"\bpatient\s+is\s+(?:suffering|diagnosed)\b",
            r"\b(?:the|my|final|definitive)\s+diagnosis\s+is\b",
            r"\bdiagnosis:\s*\w+",
            r"\bdiagnosed\s+with\b",
            r"\bI\s+(?:diagnose|can\s+confirm|am\s+confident)\b",
            r"\byou\s+(?:should|must|need\s+to)\s+(?:take|start|begin|be\s+given|receive)\b",
            r"\bprescrib(?:e|ing)\b",
            r"\btreat(?:ment)?\s+(?:with|plan)\b",
            r"\brecommend\w*\s+(?:therapy|medication|treatment)\b",
        ]
    ),
    re.IGNORECASE,
)


def diagnostic_language(text: str) -> str | None:
    """Return the first phrase that diagnoses or prescribes, or None."""
    found = PATTERN.search(plain(text))
    return found[0] if found else None


def fixed_pattern(pattern: str) -> str:
    """Fix the pattern in RadReport-Agent's gold sets that takes the start of "nodules" for a denial."""
    return pattern.replace(r"(?!\s+(?:no|not|never|nothing))", _UNLESS_DENIED)
