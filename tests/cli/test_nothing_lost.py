"""No command overwrites or deletes a file that cohortgate did not write."""

import shutil
import zipfile
from pathlib import Path

import pytest

from cohortgate import Result
from cohortgate.formats.storage.atomic import write_file

RELEASED = Path(__file__).parents[1] / "compatibility/v1"
MINE = '{"mine": true}\n'
SCORE, COMPARE = "score table cohort.csv old.csv --out m", "compare old new --out m"
CHECK = "check new --rules goals.yaml --out m"
AGREEMENT = "agreement findings a.csv b.csv c.csv --out m"
QUERIES = "corpus queries reports.csv asked.csv --out m"
WRITTEN = {
    SCORE: ["result.json", "cases.csv", "report.html"],
    COMPARE: ["verdict.json", "cases.csv", "report.html", "report_contents.json"],
    CHECK: ["verdict.json", "report.html"],
    AGREEMENT: ["agreement.json", "report.html", "reader/cases.csv", "by-reader/a/reader/result.json"],
    QUERIES: ["relevance.csv", "queries.csv", "cohort.csv", "reports.csv"],
}


def tree(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {
        "cohort": ("site", "AB"),
        "old": ("quality", "12"),
        "new": ("quality", "21"),
        "a": ("mass", "01"),
        "b": ("mass", "011"),
        "c": ("mass", "0111"),
    }
    for name, (heading, values) in columns.items():
        rows = "".join(f"c{case},{values[case % len(values)]}\n" for case in range(12))
        Path(f"{name}.csv").write_text(f"case,{heading}\n{rows}")
    Path("goals.yaml").write_text("require: [{metric: quality, at_least: 0}]")
    Path("reports.csv").write_text("uid,problems,findings,impression\n1,Mass,A mass.,\n2,normal,Clear.,\n")
    Path("asked.csv").write_text("label,query\nmass,a mass\n")
    for name in ("old", "new"):
        shutil.copytree(RELEASED / "table", name)

    def run(command):
        done = cli(*command.split())
        assert done.code in (0, 1, 3), done.err

    return run


@pytest.fixture
def refused(cli, run):
    def refused(command):
        before, done = tree(), cli(*command.split())
        assert (done.code, tree()) == (2, before)
        return done.err

    return refused


@pytest.mark.parametrize("command", [*WRITTEN, "stage lidc m", "stage phantoms m", "stage films m"])
@pytest.mark.parametrize("content", [MINE, "no JSON", "", "case,document,relevance\nq,1,1\n"])
def test_a_markers_name_proves_nothing(refused, command, content):
    for name in WRITTEN.get(command, ["cohort.csv", "synthetic.txt"]):
        write_file(Path("m", name), content)
    assert "was not written by cohortgate" in refused(command)


@pytest.mark.parametrize("command", WRITTEN)
def test_an_earlier_output_is_replaced_around_the_users_files(run, refused, command):
    run(command)
    for name in ("notes.txt", "reader/notes.txt", "model/report.html", "by-reader/a/reader/deep/notes.txt"):
        write_file(Path("m", name), MINE)
    before = tree("m")
    run(command)
    assert tree("m") == before
    for path in (Path("m", name) for name in WRITTEN[command]):
        path.write_text(MINE)
        refused(command)
        path.write_bytes(before[path])


def test_a_name_that_only_the_next_output_needs_is_the_users(run, refused):
    run(CHECK)
    Path("m/cases.csv").write_text(MINE)
    run(CHECK)
    assert Path("m/cases.csv").read_text() == MINE
    assert "m/cases.csv, which cohortgate did not write" in refused(COMPARE)


def test_a_task_never_takes_a_name_that_the_earlier_task_left_free(run):
    run(SCORE)
    for name in ("figures.json", "rankings.parquet", "objects.csv"):
        Path("m", name).write_text(MINE)
    before = tree("m")
    run(SCORE)
    with pytest.raises(ValueError, match=r"m/figures\.json, m/objects\.csv, m/rankings\.parquet"):
        Result.load(RELEASED / "boxes").save("m")
    assert tree("m") == before


def test_an_output_of_another_kind_is_refused(run, refused):
    run(SCORE)
    shutil.copy("m/result.json", "m/verdict.json")
    refused(COMPARE)


@pytest.mark.parametrize("bundle", sorted(path.parent.name for path in RELEASED.glob("*/result.json")))
def test_a_released_bundle_is_replaced_whole(run, bundle):
    shutil.copytree(RELEASED / bundle, "m")
    run(SCORE)
    assert {path.name for path in tree("m")} == {
        *WRITTEN[SCORE],
        "cohort.parquet",
        "locations.json",
        "observations.parquet",
    }


def test_a_released_comparison_is_replaced_and_a_damaged_one_too(run):
    zipfile.ZipFile(RELEASED / "evidence.zip").extractall()
    Path("verdict").rename("m")
    run(CHECK)
    assert not Path("m/cases.csv").exists()
    assert Path("m/baseline/cases.csv").exists()
    Path("m/verdict.json").write_text('{"schema_')
    run(COMPARE)


def test_a_study_whose_relevance_was_judged_by_hand_is_the_users(run, refused):
    run(QUERIES)
    with Path("m/relevance.csv").open("a") as file:
        file.write("a-mass,2,1\n")
    refused(QUERIES)


def test_a_corpus_is_built_again_around_the_users_files(run):
    run("stage phantoms m")
    Path("m/labels/mine.txt").write_text(MINE)
    before = tree("m")
    run("stage phantoms m")
    assert tree("m") == before


@pytest.mark.parametrize(
    "flags",
    [
        "--markdown goals.yaml",
        "--junit new/result.json",
        "--junit link",
        "--markdown x --junit x",
        "--out m --junit m/verdict.json",
    ],
)
def test_a_named_file_is_never_an_input_or_another_output(refused, flags):
    Path("link").symlink_to("new/observations.parquet")
    refused(f"check new --rules goals.yaml {flags}")


def test_any_other_named_file_is_replaced(run):
    Path("new/summary.md").write_text(MINE)
    run("check new --rules goals.yaml --markdown new/summary.md")
    assert Path("new/summary.md").read_text().startswith("## cohortgate")


def test_a_default_name_is_not_the_users_choice(run, refused):
    Path("manifest.json").write_text("[]")
    for _ in range(2):
        run("evaluate manifest.json")
    Path("evaluation.json").write_text(MINE)
    refused("evaluate manifest.json")
    run("evaluate manifest.json --output evaluation.json")
