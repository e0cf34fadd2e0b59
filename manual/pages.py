"""The generated pages, and where each belongs."""

from pathlib import Path

from manual import commands, metrics, options, python

_FOLDER = Path(__file__).parents[1] / "docs" / "reference"
_WARNING = "<!-- `make docs` writes this page from the code. Change the docstrings, and not this file. -->"


def generated() -> dict[Path, str]:
    modules = {"commands": commands, "options": options, "metrics": metrics, "python": python}
    return {_FOLDER / f"{name}.md": f"{module.page()}\n\n{_WARNING}\n" for name, module in modules.items()}
