"""A run's name must be one that DVC can take."""

import json

import pytest

from cohortgate.pipeline.runs.project import read_runs
from tests.projects import RUN

NOT_TEXT = ["2024", "true", "null", "1e3", "007", "1_000", "0x1F", "2024-01-01"]


def name_run(project, written):
    project.write("params.yaml", f"runs:\n  {written}: {json.dumps(RUN)}\n")


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ("v1.2", "Rename it to v1_2."),
        ('"1.5"', "Rename it to 1_5."),
        ("1.5", "Rename it to v1_5."),
        *((name, f'Write it as "{name}".') for name in NOT_TEXT),
    ],
)
def test_a_name_that_breaks_the_stages_is_refused_only_where_there_are_stages(project, cli, written, remedy):
    name_run(project, written)
    done = cli("check")
    assert (done.code, remedy in done.err) == (2, True)
    (project.root / "dvc.yaml").unlink()
    assert len(read_runs()) == 1


@pytest.mark.parametrize("written", ["no", "3d", "1-2", "None", "é", *map(json.dumps, NOT_TEXT)])
def test_a_name_that_dvc_reads_as_text_is_taken(project, written):
    name_run(project, written)
    assert list(read_runs()) == [written.strip('"')]
