"""The page of metrics, from each task's `catalogue.py`."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

from cohortgate.core.metric import Metric
from cohortgate.results.registry import NAMES
from manual.markdown import prose, table

_OPENING = """# Metrics

A rule names a metric as it is written here, with your own word in place of one in angle brackets.
`dice/<class>` then becomes `dice/liver`, and `dice/*` stands for them all. **Headline** metrics are in
bold: the terminal shows them, and a comparison with no rules watches them. The `table` task has no list,
since its metrics are your table's columns."""


def page() -> str:
    parts = [_OPENING]
    for task in NAMES:
        if find_spec(module := f"cohortgate.tasks.{task}.catalogue"):
            catalogue = import_module(module)
            parts += [f"## {task}", _table(catalogue.MEANINGS, catalogue.declared())]
    return "\n\n".join(parts)


def _table(meanings: Mapping[str, str], declared: Mapping[str, Metric]) -> str:
    """List the metrics by meaning. A meaning's key is a whole name, or the part of several before `/`."""
    families: dict[str, dict[str, Metric]] = {key: {} for key in meanings}
    for name, metric in declared.items():
        families.setdefault(name if name in meanings else name.partition("/")[0], {})[name] = metric
    if unmatched := [key for key, family in families.items() if not (family and key in meanings)]:
        raise ValueError(f"These have a meaning or a declaration, but not both: {unmatched}")
    return table(
        ["Metric", "Meaning", "Better", "Unit"],
        (_row(family, meanings[key]) for key, family in families.items()),
    )


def _row(family: Mapping[str, Metric], meaning: str) -> list[str]:
    names = (f"**`{name}`**" if metric.headline else f"`{name}`" for name, metric in family.items())
    first = next(iter(family.values()))
    better = f"nearer {first.ideal:g}" if first.direction == "zero" else first.direction
    return ["<br>".join(names), prose(meaning), better, prose(first.unit)]
