"""The order in which people expect to read names."""

import re

_NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)", re.ASCII)


def natural(name: str) -> tuple[int, list[str | float], str]:
    """Return a sort key that puts `site2` before `site10`, `<40` before `40-60`, and `unknown` last."""
    rank = 3 if name == "unknown" else {"<": 0, ">": 2}.get(name[:1], 1)
    parts = _NUMBER.split(name.casefold())
    return rank, [float(part) if index % 2 else part for index, part in enumerate(parts)], name
