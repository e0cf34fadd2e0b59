"""A stand-in for cohortgate's source, which a test may edit."""

import pytest

from cohortgate.execution import own_source, software

EDITS = {
    "tasks/vlm/task.py": False,
    "models/vlm/__init__.py": False,
    "cli/vlm.py": False,
    "tasks/segmentation/task.py": True,
    "stats/estimates.py": True,
}
"""Whether an edit to each file outdates a segmentation's scores."""


@pytest.fixture
def edit_source(tmp_path_factory, monkeypatch):
    """Return a function that rewrites one file, after which the process is as if newly started."""
    assert all((own_source._PACKAGE / name).is_file() for name in EDITS)
    monkeypatch.setattr(own_source, "_PACKAGE", package := tmp_path_factory.mktemp("source"))

    def edit(name, text="# edited"):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
        monkeypatch.setattr(software, "_IMPORTED", software._installed())

    for name in EDITS:
        edit(name, "")
    return edit
