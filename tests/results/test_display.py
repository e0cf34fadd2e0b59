import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

import cohortgate

NOTEBOOK = Path(__file__).parents[2] / "docs" / "validation-study.ipynb"
MARKUP = "<img src=x>"


@pytest.fixture(scope="module")
def shown():
    random, labels = np.random.default_rng(0), np.arange(80) % 2
    cohort = {"site": [MARKUP] * 40 + ["b"] * 40}
    old, new = (
        cohortgate.score("classification", labels, signal * labels + 0.5 * random.random(80), cohort)
        for signal in (0.4, 0.0)
    )
    rules = {"require": [{"metric": "auroc/label", "margin": 0.02, "by": ["site"]}]}
    ranking = cohortgate.rank({MARKUP: old, "new": new}, metric="auroc/label")
    goals = cohortgate.check(old, {"require": [{"metric": "auroc/label", "at_least": 0.6}]})
    return old, cohortgate.compare(old, new, rules), ranking, goals


def test_frames_hold_the_numbers(shown):
    result, comparison, ranking, _ = shown
    (row,) = result.to_frame().query("metric == 'auroc/label' and level == 'b'").itertuples()
    own = result.subgroups["site"]["b"]["auroc/label"]
    assert (row.value, row.low, row.high, row.patients) == (own.value, own.low, own.high, 40)
    checks = comparison.to_frame()
    assert checks["verdict"].tolist() == [check.verdict for check in comparison.checks]
    assert checks["high"].dropna().tolist() == [own.high for own in comparison.checks if own.high is not None]
    assert checks["p_value"].dtype == float
    places = ranking.to_frame().query("contest == 'auroc/label'")
    assert places[["name", "rank", "like_best"]].to_numpy().tolist() == [[MARKUP, 1, True], ["new", 2, False]]


def test_tables_lead_with_the_outcome_and_keep_text_as_text(shown):
    result, comparison, ranking, goals = shown
    assert repr(result).startswith("classification: 80 cases")
    assert repr(comparison).startswith("Fail")
    assert repr(goals).startswith("Pass")
    for own in (comparison, ranking):
        assert MARKUP in repr(own)
        assert "&lt;img" in own._repr_html_()
        assert "<img" not in own._repr_html_()


def test_figures_are_chosen_by_title(shown):
    for own in shown:
        figures = own.plot()
        assert {type(figure) for figure in figures} == {Figure}
        (chosen,) = own.plot(figures[-1].get_label().upper())
        assert chosen.get_label() == figures[-1].get_label()
    assert chosen._repr_png_()[0].startswith(b"\x89PNG")
    with pytest.raises(cohortgate.InputError, match=r"The titles are .*ROC"):
        shown[0].plot("no such figure")


def test_scoring_and_showing_need_no_plotting_library():
    code = (
        "import sys, cohortgate; assert 'pandas' not in sys.modules;"
        "repr(cohortgate.score('classification', [0, 1, 1], [.1, .7, .4]));"
        "print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_worked_notebook_runs_and_gives_its_stored_verdicts(tmp_path, monkeypatch):
    def outputs(notebook):
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    def verdicts(notebook):
        texts = [output["data"].get("text/plain", "") for output in outputs(notebook)]
        return [text.split(":")[0] for text in texts if text.startswith(("Pass", "Fail", "Inconclusive"))]

    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    stored, fresh = (nbformat.read(NOTEBOOK, as_version=4) for _ in range(2))
    NotebookClient(fresh, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert not [output for output in outputs(fresh) if output.output_type == "stream"]
    assert verdicts(fresh) == verdicts(stored) != []
    assert sum("image/png" in output["data"] for output in outputs(fresh)) >= 2
