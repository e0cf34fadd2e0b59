import pytest

from tests.own_source import edit_source  # noqa: F401


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COHORTGATE_CACHE", "off")
