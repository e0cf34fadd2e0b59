"""`cohortgate rank`: where it finds models, and what it writes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate.report.latex import latex_escape
from tests.gate.scenes import scored
from tests.ranking.test_rank import scores
from tests.tasks.vlm.scenes import grade, write_lines

HOSTILE = "=<b>x</b> & 5%_|\\input{y}"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rank(cli):
    def run(*words):
        done = cli("rank", *words, "--out", "out")
        assert done.code == 0, done.err
        return json.loads(Path("out/ranking.json").read_text())

    return run


def names(order):
    return [place["name"] for place in order]


def values(order):
    return {place["name"]: place["value"] for place in order}


def bundles(*places):
    for place, (_, own) in zip(places, scores().items(), strict=False):
        scored({"m": own, "n": own**2, "o": own**3}).save(place)


def tables(pattern, heading="case"):
    for name, own in scores().items():
        Path(pattern.format(name)).parent.mkdir(parents=True, exist_ok=True)
        own.rename("dice").rename_axis(heading).to_csv(pattern.format(name))


def test_the_document_has_the_public_form_and_the_same_bytes_in_any_order(rank):
    bundles("a", "b", "c", "d")
    found = rank("a", "b", "best=d", "--metric", "m", "n", "c")
    assert list(found) == ["schema_version", "method", "contests", "overall"]
    assert list(found["contests"]) == ["m", "n"]
    assert set(found["overall"][0]) == {"name", "rank", "value", "rank_low", "rank_high", "first_share"}
    assert (found["overall"][0]["name"], len(found["overall"])) == ("best", 4)
    before = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    rank("c", "best=d", "b", "a", "--metric", "m", "--metric", "n")
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["x/seed0,x/seed1", "y/seed0,y/seed1"], ["y", "x"]),
        (["x", "y"], ["y", "x"]),
        (["."], ["y", "x"]),
        (["y"], ["seed1", "seed0"]),
        (["x/seed1", "y/seed1"], ["y", "x"]),
        (["model=x/seed0", "new=y"], ["new", "model"]),
    ],
)
def test_models_are_named_by_their_folders(rank, words, expected):
    bundles("x/seed0", "x/seed1", "y/seed0", "y/seed1")
    assert names(rank(*words)["overall"]) == expected


@pytest.mark.parametrize("pattern", ["models/{}/dsc.csv", "models/{}.csv"])
def test_a_folder_of_score_tables_needs_no_scoring(rank, pattern):
    tables(pattern)
    expected = pytest.approx(scores().mean().to_dict())
    assert values(rank("models")["contests"]["dice"]) == expected
    assert values(rank(*map(pattern.format, "abcd"))["contests"]["dice"]) == expected


def test_one_table_may_hold_every_model_and_name_the_patients(rank):
    long = scores().rename_axis("case").melt(var_name="model", value_name="dice", ignore_index=False)
    long.assign(patient=long.index // 4).to_csv("all.csv")
    assert values(rank("all.csv")["contests"]["dice"]) == pytest.approx(scores().mean().to_dict())
    assert "40 cases of 10 patients" in Path("out/ranking.md").read_text()


@pytest.mark.parametrize("cohort", [[], ["--cohort", "meta.csv", "split=test"]])
def test_a_refused_table_offers_a_command_that_works(cli, cohort):
    tables("models/{}/dsc.csv", "name")
    pd.DataFrame({"image_id": range(40), "split": ["test", "train"] * 20}).to_csv("meta.csv", index=False)
    refused = cli("rank", "models", *cohort, "--method", "median", "--out", "out")
    assert refused.code == 2
    assert cli(*shlex.split(refused.err.splitlines()[-1])[1:]).code == 0
    expected = scores()[:: 2 if cohort else 1].median().to_dict()
    assert values(json.loads(Path("out/ranking.json").read_text())["contests"]["dice"]) == pytest.approx(
        expected
    )


def test_a_table_or_seeds_may_be_named_as_an_option_is(rank):
    bundles("a", "b", "c")
    assert names(rank("model=a,b", "c")["overall"]) == ["c", "model"]
    tables("{}.csv")
    assert names(rank("model=d.csv", "a.csv")["overall"]) == ["model", "a"]


def test_by_takes_several_axes(rank):
    tables("{}.csv")
    pd.DataFrame({"case": range(40), "site": ["x", "y"] * 20, "sex": [*"ffmm"] * 10}).to_csv(
        "meta.csv", index=False
    )
    rank("--by", "site", "sex", "a.csv", "d.csv", "--cohort", "meta.csv")
    subgroups = json.loads(Path("out/details.json").read_text())["subgroups"]
    assert [own["level"] for own in subgroups] == ["x", "y", "f", "m"]


def test_a_table_that_lacks_a_row_is_told_how_to_rank(cli, rank):
    Path("a.csv").write_text("case,dice\nx,0.5\ny,0.7\n")
    Path("b.csv").write_text("case,dice\nx,0.9\n")
    refused = cli("rank", "a.csv", "b.csv", "--out", "out")
    assert refused.code == 2
    assert "blank scores and pass blanks=unscored" in refused.err
    Path("b.csv").write_text("case,dice\nx,0.9\ny,\n")
    found = rank("a.csv", "b.csv", "blanks=unscored", "ranges={dice:[0,1]}")
    assert values(found["contests"]["dice"]) == pytest.approx({"a": 0.6, "b": 0.45})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a"], "needs two models or more, and there is only a"),
        (["a", "a"], "Two models are called a"),
        (["a", "b", "split=test"], "split= can only be used with score tables"),
        (["a", "b", "splitt=test"], "Did you mean 'split'"),
        (["a", "b", "--by", "site"], "Give a table with that column as --cohort"),
        (["a", "nowhere"], "nowhere does not exist"),
        (["models"], "holds several tables: dsc.csv, nsd.csv"),
    ],
)
def test_bad_words_are_refused(cli, words, message):
    bundles("a", "b")
    for name in ("dsc", "nsd"):
        tables(f"models/{{}}/{name}.csv")
    done = cli("rank", *words, "--out", "out")
    assert (done.code, message in done.err, Path("out").exists()) == (2, True, False), done.err


def test_only_an_earlier_ranking_is_replaced(cli, rank):
    bundles("a", "b")
    assert cli("rank", "a", "b", "--out", "a").code == 2
    rank("a", "b")
    Path("out/mine.txt").write_text("mine")
    rank("a", "b")
    assert Path("out/mine.txt").read_text() == "mine"
    Path("out/ranking.tex").write_text("mine")
    assert "would overwrite" in cli("rank", "a", "b", "--out", "out").err


def test_latex_sets_greek_letters_and_signs_as_mathematics():
    assert latex_escape("β-VAE λ≥1") == r"$\beta$-VAE $\lambda$$\geq$1"


def test_users_text_stays_text_and_the_best_is_bold():
    table = scores()
    cohortgate.rank({"plain": scored(table["a"]), HOSTILE: scored(table["d"])}).save("out")
    best = f"{table['d'].mean():.3f}"
    assert pd.read_csv("out/ranking.csv")["name"][0] == f"'{HOSTILE}"
    assert rf"**=\<b\>x\</b\> \& 5%\_\|\\input{{y}}** | **{best}** (0." in Path("out/ranking.md").read_text()
    latex = Path("out/ranking.tex").read_text()
    assert r"\& 5\%\_\textbar{}\textbackslash{}input\{y\}}" in latex
    assert (latex.count(r"\textbf"), rf"\textbf{{{best}}}" in latex) == (2, True)
    assert "<b>x" not in Path("out/report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 31)")])
def test_the_page_draws_every_chart_in_both_schemes(page, rank, scheme, paper):
    bundles("a", "b", "c", "d")
    rank("a", "b", "c", "d", "--metric", "m")
    page.emulate_media(color_scheme=scheme)
    page.goto(Path("out/report.html").resolve().as_uri())
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    for title in ("Spread over cases", "Ranks in the resamples", "Pairs that differ"):
        assert page.get_by_role("img", name=title).is_visible()
    assert page.locator("#contest-0 tbody td").first.inner_text() == "d"


@pytest.mark.realdata
def test_touchstones_published_orders_and_the_nine_winners_that_means_change(rank, real_data):
    folder, changed = real_data / "scores/touchstone", 0
    words = [folder / "models", "--cohort", folder / "metaTotalSeg.csv", "--method", "median"]
    words += ["columns={case:[name,image_id]}", "blanks=undefined"]
    for cases, published in pd.read_csv(folder / "expected_ranks.csv").groupby("cases"):
        organs = f"metrics=[{','.join(published['organ'].unique())}]"
        found = rank(*words, organs, *["split=test"] * (cases == "official_test"))["contests"]
        for organ, rows in published.sort_values("published_rank").groupby("organ"):
            assert names(found[organ]) == rows["model"].tolist()
            # The published medians of two models count the row that their files repeat.
            expected = rows.set_index("model")["median_dice"].drop(["SegVol", "UCTransNet"])
            assert [values(found[organ])[name] for name in expected.index] == pytest.approx(list(expected))
        sentence = (
            Path("out/report.html").read_text().partition("Under the method mean, the winner changes in ")
        )
        changed += int(sentence[2].split()[0])
    assert changed == 9


@pytest.mark.realdata
def test_segthors_seeds_rank_as_their_summaries_say(rank, real_data):
    experiment = real_data / "segmentation/segthor_runs/metrics/full_cv4_enet_ce_fold0"
    found = rank(experiment)["contests"]
    summaries = {
        path.parent.name: json.loads(path.read_text())["eval"] for path in experiment.glob("*/*.json")
    }
    for metric, sign in {"dice": -1, "hd95": 1}.items():
        expected = {f"full_cv4_enet_ce/{seed}": own[f"val_{metric}_fg"] for seed, own in summaries.items()}
        assert values(found[f"{metric}/fg"]) == pytest.approx(expected)
        assert names(found[f"{metric}/fg"]) == sorted(expected, key=lambda name: sign * expected[name])
    assert rank(experiment.parent)["contests"] == found


def test_experiments_are_ranked_with_their_folds_joined_and_a_miss_is_no_gain(rank):
    for model, dice in {"good": 0.8, "poor": 0.6}.items():
        for fold, seed in np.ndindex(2, 2):
            folder = Path(f"metrics/{model}_fold{fold}/seed{seed}")
            folder.mkdir(parents=True)
            (folder / "summary.json").write_text(
                json.dumps({"experiment": folder.parent.name, "run": folder.name})
            )
            rows = pd.DataFrame({"patient": [f"p{fold}{n}" for n in range(3)], "class_name": "heart"})
            rows = rows.assign(gt_voxels=9, pred_voxels=9, dice=dice + seed / 10, hd95=[9.0, 3, 3], assd=1.0)
            if model == "poor":
                rows.loc[0, ["pred_voxels", "dice", "hd95", "assd"]] = [0, 0, np.nan, np.nan]
                rows.loc[1, "hd95"] = 4
            rows.to_csv(folder / "metrics_3d.csv", index=False)
    found = rank("metrics")["contests"]
    assert values(found["dice/fg"]) == pytest.approx({"good": 0.85, "poor": 0.65 * 2 / 3})
    assert values(found["hd95/fg"]) == pytest.approx({"good": 5, "poor": 16 / 3})
    assert "6 cases of 6 patients" in Path("out/ranking.md").read_text()


@pytest.mark.parametrize("beside", ["notes.md", "pooled.csv"])
def test_the_folder_above_the_experiments_points_to_them(cli, beside):
    (run := Path("study/metrics/unet/seed0")).mkdir(parents=True)
    for name in ("summary.json", "metrics_3d.csv"):
        (run / name).touch()
    Path("study", beside).write_text("patient,dice\np1,0.5\np1,0.6\n")
    done = cli("rank", "study", "--out", "out")
    assert done.code == 2
    assert "Give study/metrics in its place" in done.err
    assert "columns=" not in done.err


@pytest.mark.realdata
@pytest.mark.slow
def test_nihs_models_rank_by_auroc(real_data):
    expected = {
        "zech_pretrained": 0.8383,
        "retrain_25_decay033": 0.8284,
        "retrain_25": 0.8282,
        "test1": 0.7911,
    }
    folder, columns = real_data / "classification/nih", {"case": "Image Index", "patient": "patient_id"}
    labels = folder / "labels.csv.gz"
    cohort = pd.read_csv(labels, usecols=list(columns.values()))
    results = {
        name: cohortgate.score("classification", labels, folder / f"{name}.csv.gz", cohort, columns=columns)
        for name in expected
    }
    board = cohortgate.rank(results, "auroc/macro")
    order = board.contests["auroc/macro"]
    assert [own.name for own in order] == list(expected)
    assert [own.value for own in order] == pytest.approx(list(expected.values()), abs=5e-5)
    assert [(own.rank_low, own.rank_high) for own in order] == [(1, 1), (2, 3), (2, 3), (4, 4)]
    alike = [
        (own.better, own.worse) for own in board.details.contests["auroc/macro"].pairs if not own.differs
    ]
    assert alike == [("retrain_25_decay033", "retrain_25")]


@pytest.mark.realdata
def test_vlms_rank_by_pass_rate(real_data):
    root, results = real_data / "vlm/radslice", {}
    deltas = json.loads((root / "results/rc11-delta-analysis.json").read_text())
    for model in ("gpt52", "opus46"):
        rows = deltas[f"{model}_deltas"]
        lines = [grade(row["task_id"], n < int(row["rc11_passes"][0]), n) for row in rows for n in range(3)]
        saved, matrix = write_lines(Path("grades.jsonl"), lines), root / "configs/matrices/rc11_gpt.yaml"
        results[model] = cohortgate.score("vlm", root / "configs/tasks", saved, matrix=matrix)
    order = cohortgate.rank(results, "pass_rate").contests["pass_rate"]
    assert [(own.name, round(own.value * 132, 6)) for own in order] == [("gpt52", 33), ("opus46", 23)]
