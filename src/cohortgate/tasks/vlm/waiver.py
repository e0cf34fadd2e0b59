"""The one difference that two vlm results may have on request: their judges."""

import re
from pathlib import Path

from cohortgate.core.waiver import Waiver
from cohortgate.tasks.vlm.graders import PATTERN_ONLY
from cohortgate.tasks.vlm.records import TRANSCRIPTS_FILE

_RULES = re.compile(r"(?:\(|, )((?:rubric|patterns) [^,)]*)")


def caveat(baseline: object, candidate: object) -> str | None:
    """Return the warning for two descriptions of grading, or None if more than the judge differs."""
    old, new = str(baseline), str(candidate)
    if old.startswith(PATTERN_ONLY) or new.startswith(PATTERN_ONLY):
        return None
    if _RULES.findall(old) != _RULES.findall(new):
        return None
    return (
        f"The baseline was {old} and the candidate {new}, "
        "so a difference, or the lack of one, may be the judges' and not the models'."
    )


def regrading(baseline: str, candidate: str, tasks: str = "TASKS") -> list[str]:
    """Return the `vlm compare` command for two folders, with capitals for what only the user knows."""
    sides = [
        name if Path(name, TRANSCRIPTS_FILE).is_file() else f"{role}_TRANSCRIPTS"
        for role, name in (("BASELINE", baseline), ("CANDIDATE", candidate))
    ]
    return ["vlm", "compare", *sides, "--tasks", tasks, "--judge", "PROVIDER:MODEL"]


JUDGE = Waiver("judge", "graded_by", caveat, regrading)
