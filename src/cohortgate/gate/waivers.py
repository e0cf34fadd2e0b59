"""Let a definition setting differ, where the task allows it and the user asks."""

import shlex
from collections.abc import Collection, Sequence

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.options import Role
from cohortgate.core.scorecard import Scorecard
from cohortgate.core.waiver import Waiver
from cohortgate.gate.verdict import Waived


class WaivableError(InputError):
    """Two results differ only in what a waiver covers. The message offers both ways through."""

    def __init__(self, fault: str, waiver: str, rescoring: Sequence[str]) -> None:
        self.fault, self.waiver, self.rescoring = fault, waiver, rescoring
        super().__init__(self.offering(["compare", "BASELINE", "CANDIDATE"]))

    def offering(self, command: Sequence[str], flags: Sequence[str] = ()) -> str:
        """Return the message for the `command` that was refused. Both ways through keep its `flags`."""
        return (
            f"{self.fault}\n"
            f"Score both again with one {self.waiver} and compare them, filling in the capitals:\n"
            f"  {shlex.join(['cohortgate', *self.rescoring, *flags])}\n"
            "Or compare them as they are, with a caveat in the verdict:\n"
            f"  {shlex.join(['cohortgate', *command, *flags, '--waive', self.waiver])}"
        )


def chosen_waivers(offered: Sequence[Waiver], names: Collection[str], task: str) -> list[Waiver]:
    known = [waiver.name for waiver in offered]
    for name in names:
        if name not in known:
            remedy = suggestion(name, known) if known else "Leave out --waive."
            raise InputError(f"The {task} task has no {name!r} to waive. {remedy}")
    return [waiver for waiver in offered if waiver.name in names]


def waived(baseline: Scorecard, candidate: Scorecard, waivers: Sequence[Waiver]) -> list[Waived]:
    """Return the differences that these waivers cover, or none if any other difference would remain."""
    old, new = (card.summary.settings[Role.DEFINITION] for card in (baseline, candidate))
    changed = {key for key in old | new if old.get(key) != new.get(key)}
    found = [
        Waived(name=own.name, setting=key, baseline=old.get(key), candidate=new.get(key), caveat=caveat)
        for own in waivers
        if (key := own.setting) in changed and (caveat := own.caveat(old.get(key), new.get(key)))
    ]
    return found if {own.setting for own in found} == changed else []
