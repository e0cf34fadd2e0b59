import base64
import io
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cohortgate
from cohortgate.core.figures import Gallery, Picture, Table
from cohortgate.export.sources import read_contents
from cohortgate.report.contents import CONTENTS_FILE, Contents
from cohortgate.report.html import comparison_report
from cohortgate.report.html.tables import Cell, HtmlTable
from cohortgate.report.paper import drawings, file_bytes
from cohortgate.report.table_files import as_latex
from tests.report import scenes

RELEASED = Path(__file__).parents[1] / "compatibility/v1"
NAMES = ["$a_1$ 5% & #", "_Ζυρίχη", "=1+1", "北京"]
RULES = {"require": [{"metric": "dice", "margin": 0.05}], "watch": [{"metric": "dice", "by": ["site"]}]}


def picture():
    file = io.BytesIO()
    Image.linear_gradient("L").save(file, "png")
    return Picture(label="case $1$", png=base64.b64encode(file.getvalue()).decode())


def model(drop):
    values = np.random.default_rng(round(100 * drop)).uniform(0.7, 0.9, 80) - drop
    more = [
        Gallery(title="Overlays", pictures=[picture()]),
        Table(title="Missed", headings=["Case", "Size"], rows=[["a_1", 1.23456789 + drop]]),
    ]
    result = scenes.result({"dice": values}, axes={"site": NAMES * 20})
    return replace(result, figures=(*scenes.figures(drop)[:2], *more))


@pytest.fixture(scope="module")
def comparison():
    return cohortgate.compare(model(0), model(0.1), RULES)


@pytest.fixture
def small(tmp_path):
    scenes.result({"dice": [0.5, 0.75, 1.0]}).save(tmp_path / "result")
    return tmp_path / "result"


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_comparison_keeps_the_records_of_its_page(comparison, tmp_path):
    comparison.save(tmp_path / "verdict")
    sides = [side[0].figures for side in comparison.results]
    page = comparison_report(comparison, *sides)
    stored, fresh = read_contents(tmp_path / "verdict"), Contents.of(page.content)
    assert list(stored.figures) == list(fresh.figures)
    assert len(stored.tables) == page.count(b'class="sortable"')
    assert len(stored.figures) + 1 == page.count(b"<figure")  # One holds the task's tables.
    for kept, drawn in zip(drawings(stored, 89), drawings(fresh, 89), strict=True):
        assert file_bytes(kept.figure, "svg") == file_bytes(drawn.figure, "svg")


def test_marks_stand_at_their_values(comparison, tmp_path):
    comparison.save(tmp_path / "verdict")
    figures = {own.title: own.figure for own in drawings(read_contents(tmp_path / "verdict"), 183)}
    curves = [line for line in figures["FROC"].axes[0].lines if line.get_linestyle() != "None"]
    for line, (side,) in zip(curves, comparison.results, strict=True):
        assert line.get_xydata() == pytest.approx(np.array(side.figures[0].series[0].points), abs=1e-5)
    drawn = {
        tuple(line.get_xdata()) for title in ("dice", "dice (2)") for line in figures[title].axes[0].lines
    }
    for check in comparison.checks:
        assert {(check.low, check.high), (check.estimate,)} <= drawn


@pytest.mark.parametrize("width", [80, 183])
def test_no_text_leaves_its_figure(tmp_path, width):
    results = [
        replace(scenes.result({"dice": own}, axes={"site": scenes.HOSTILE * 8}), figures=scenes.figures())
        for own in np.random.default_rng(0).random((2, 40))
    ]
    cohortgate.compare(*results).save(tmp_path / "verdict")
    cohortgate.rank(dict(zip(scenes.HOSTILE[-2:], results, strict=True)), by="site").save(
        tmp_path / "ranking"
    )
    for folder in ("verdict", "ranking"):
        for title, _, figure in drawings(read_contents(tmp_path / folder), width):
            ink, (across, down) = figure.get_tightbbox(), figure.get_size_inches()
            assert across * 25.4 == pytest.approx(width)
            assert min(ink.x0, ink.y0, across - ink.x1, down - ink.y1) >= 0, title


def test_names_stay_text_and_tables_hold_unrounded_numbers(cli, comparison, tmp_path):
    comparison.save(tmp_path / "verdict")
    out = tmp_path / "out"
    assert cli("export", tmp_path / "verdict", "--out", out, "--format", "svg").code == 0
    texts = {text for path in out.glob("figures/*") for text in ElementTree.parse(path).getroot().itertext()}
    assert {f"site = {name}" for name in NAMES} | {"Baseline, case $1$", "All, candidate"} <= texts
    assert r"site = \$a\_1\$ 5\% \& \#" in "".join(path.read_text() for path in out.glob("tables/*.tex"))
    assert r"site = \$a_1\$ 5% \& \#" in "".join(path.read_text() for path in out.glob("tables/*.md"))
    assert "'=1+1" in (out / "tables/broken-cases.csv").read_text()
    (row,), (known,) = (
        pd.read_csv(out / "tables/metrics-in-the-whole-cohort.csv").to_dict("records"),
        comparison.judgement.differences,
    )
    found = [row[f"Difference{end}"] for end in ("", ", low", ", high")]
    assert found == pytest.approx([known.difference, known.low, known.high], abs=1e-12)
    assert pd.read_csv(out / "tables/missed-baseline.csv")["Size"].tolist() == [1.23456789]
    linked = set(re.findall(r"\]\(([^)]+)\)", (out / "index.md").read_text()))
    assert linked == {path.relative_to(out).as_posix() for path in out.glob("*/*")}


def test_a_letter_that_no_font_has_is_reported(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("cohortgate.report.paper.sheet._letters", lambda _: range(128))
    scenes.result({"dice": [0.5, 0.75]}, axes={"site": ["北", "a"]}).save(tmp_path / "result")
    assert (
        "No font on this machine has 北" in cli("export", tmp_path / "result", "--out", tmp_path / "out").out
    )


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_the_same_input_gives_the_same_bytes_whatever_the_settings(cli, small, tmp_path, suffix):
    words = ["export", small, "--format", suffix, "--width", "single", "--out"]
    assert cli(*words, tmp_path / "a").code == 0
    with matplotlib.rc_context({"font.size": 30, "savefig.bbox": "tight", "text.usetex": True}):
        assert cli(*words, tmp_path / "b").code == 0
    assert tree(tmp_path / "a") == tree(tmp_path / "b")
    (path,) = (tmp_path / "a/figures").iterdir()
    if suffix == "png":
        with Image.open(path) as image:
            assert (image.width, round(image.info["dpi"][0])) == (int(89 / 25.4 * 600), 600)
    if suffix == "pdf":
        assert b"/FontFile2" in path.read_bytes()
        assert b"Date" not in path.read_bytes()


def test_only_what_is_as_it_was_exported_is_replaced(cli, small, tmp_path):
    out = tmp_path / "out"
    assert cli("export", small, "--out", out, "--format", "pdf").code == 0
    (out / "figures/mine.svg").write_text("mine")
    assert cli("export", small, "--out", out, "--format", "svg").code == 0
    assert sorted(path.name for path in out.glob("figures/*")) == ["dice-case-by-case.svg", "mine.svg"]
    (out / "tables/denominators.tex").write_text("edited")
    before = tree(tmp_path)
    assert "would overwrite" in cli("export", small, "--out", out).err
    assert "not an earlier output" in cli("export", small, "--out", small).err
    assert tree(tmp_path) == before


def test_bad_words_are_refused(cli, small, tmp_path):
    for words, remedy in [
        ([small, "--width", "nan"], "single, double"),
        ([small, "--width", "3.5"], "from 80 to 300"),
        ([small, "--format", "jpg"], "png, svg or pdf"),
        ([tmp_path], f"such as {small}"),
        ([small / "report.html"], "is not a folder"),
    ]:
        refused = cli("export", *words, "--out", tmp_path / "out")
        assert (refused.code, remedy in refused.err) == (2, True)


@pytest.mark.parametrize("folder", [path.parent for path in sorted(RELEASED.glob("*/result.json"))], ids=str)
def test_released_results_export(cli, folder, tmp_path):
    assert cli("export", folder, "--out", tmp_path / "out", "--format", "svg").code == 0
    table = pd.read_csv(tmp_path / "out/tables/metrics-in-the-whole-cohort.csv")
    assert table["Value"][0] == pytest.approx(
        next(iter(cohortgate.Result.load(folder).metrics.values())).value
    )


def test_a_released_verdict_exports_what_it_holds(cli, comparison, tmp_path):
    zipfile.ZipFile(RELEASED / "evidence.zip").extractall(tmp_path)
    comparison.save(tmp_path / "other")
    for _ in range(2):
        found = cli("export", tmp_path / "verdict", "--out", tmp_path / "out", "--format", "svg")
        assert (found.code, "Compare again to get them" in found.out) == (0, True)
        assert list((tmp_path / "out/figures").iterdir())
        # As when an earlier release replaces a verdict, and keeps the file that it does not know.
        shutil.copy(tmp_path / "other" / CONTENTS_FILE, tmp_path / "verdict")


def test_a_ranking_without_its_records_lacks_only_what_needs_the_cases(tmp_path):
    cohortgate.rank({"old": model(0), "new": model(0.1)}, by="site").save(tmp_path / "ranking")
    whole = read_contents(tmp_path / "ranking")
    (tmp_path / "ranking" / CONTENTS_FILE).unlink()
    old = read_contents(tmp_path / "ranking")
    assert whole.figures.keys() - old.figures == {"dice: Spread over cases", "dice: Ranks in the resamples"}
    assert whole.tables.keys() - old.tables == {"Denominators"}
    assert "Rank again" in old.notes[-1]


def test_goals_and_agreement_export(cli, tmp_path):
    cohortgate.check(model(0), {"require": [{"metric": "dice", "at_least": 0.7}]}).save(tmp_path / "goals")
    assert {"dice", "dice, case by case", "FROC"} <= read_contents(tmp_path / "goals").figures.keys()
    paths = [tmp_path / f"{name}.csv" for name in ("a", "b", "c", "model")]
    for seed, path in enumerate(paths):
        sizes = np.arange(10, 30) + np.random.default_rng(seed).random(20)
        pd.DataFrame({"case": range(20), "size": sizes}).to_csv(path, index=False)
    cli("agreement", "measurement", *paths[:3], "--model", paths[3], "--out", tmp_path / "readers")
    found = read_contents(tmp_path / "readers")
    assert "Intraclass correlations" in found.tables
    assert "The model against the readers: mae/size, case by case" in found.figures


def test_scoring_and_comparing_do_not_import_matplotlib(tmp_path):
    program = (
        "import sys, cohortgate; own = cohortgate.Result.load(sys.argv[1]); own.save('result');"
        "cohortgate.compare(own, own).save('verdict'); assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, RELEASED / "measurement"], cwd=tmp_path, check=True)


def test_a_failure_beside_a_wide_interval_is_explained(tmp_path):
    before, after = np.full(20, 0.9), 0.89 + np.linspace(-0.002, 0.002, 20)
    after[7] = 0
    sides = (scenes.result({"dice": values}) for values in (before, after))
    comparison = cohortgate.compare(*sides, {"watch": {"metric": "dice"}})
    (check,) = comparison.checks
    assert (check.verdict, check.low < 0 < check.high) == ("fail", True)
    comparison.save(tmp_path / "verdict")
    forest = read_contents(tmp_path / "verdict").figures["dice"]
    assert check.reason in forest.subtitle
    assert "despite the wide interval" in forest.rows[0].aside
    assert forest.rows[0].aside in (tmp_path / "verdict/report.html").read_text()


def test_latex_wraps_what_changed_and_sets_names_as_they_are():
    row = [
        Cell("a--b \N{MINUS SIGN}1 \N{GREEK CAPITAL LETTER SIGMA}"),
        Cell("", changes=[("Size", "1", "2", "")]),
    ]
    text = as_latex("Broken", HtmlTable("broken", ["Case", "What changed"], [row], 2)).decode()
    assert r"\begin{tabular}{lp{6cm}}" in text
    assert r"a-{}-b $-$1 $\Sigma$ & Size: 1 $\rightarrow$ 2" in text
