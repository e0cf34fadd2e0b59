"""The estimators of docs/reference/plugins.md, installed with a task that declares them."""

import re
import shutil
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortgate
from cohortgate import InputError, Result, plugin
from cohortgate.execution.plugins import ESTIMATOR_GROUP
from cohortgate.stats import estimators
from tests.projects import REPOSITORY, Project
from tests.results import errors_task

SECTION = (REPOSITORY / "docs/reference/plugins.md").read_text().partition("## Add an estimator")[2]
EXAMPLE = dict(re.findall(r"^```(\w+)[^\n]*\n(.*?)^```", SECTION, re.MULTILINE | re.DOTALL))
TASK = """
import pandas as pd

def measure(request):
    table = plugin.read_table(request.prediction, required=["case", "error"])
    found = dict(zip(table.filled("case"), table.numbers("error").tolist()))
    cohort = plugin.Cohort.of(found, table.name).select(request.listed, request.options)
    rows = [(case, name, found[case] ** power, 1) for case in cohort.cases
            for name, power in (("error", 1), ("rmse", 2))]
    return plugin.Measurement(
        options=request.options,
        cohort=cohort,
        declarations=DECLARATIONS,
        rows=pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"]),
        reference_hashes=dict.fromkeys(cohort.cases, ""),
        prediction_hashes={case: plugin.digest(found[case]) for case in cohort.cases},
    )

TASK = plugin.Task("diameter", 1, plugin.Options, measure)
"""
COHORT = pd.DataFrame(
    {
        "case": [f"c{n:02}" for n in range(80)],
        "patient": [f"p{n // 2:02}" for n in range(80)],
        "site": list("AABB") * 20,
    }
)
OLD, NOISE = np.random.default_rng(0).gamma(2, 1, 80), np.random.default_rng(1).uniform(0.8, 1.2, (2, 80))
WORSE_AT_B = OLD * NOISE[0] + 2 * (COHORT.site == "B").to_numpy()
ORACLES = {
    "rmse": lambda errors: np.sqrt(np.mean(errors**2, axis=-1)),
    "trimmed": lambda errors: stats.trim_mean(errors, 0.1, axis=-1),
}
each_metric = pytest.mark.parametrize("name", ORACLES)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    site = Project(tmp_path / "site")
    site.write("diameters.py", EXAMPLE["python"] + TASK)
    points = tomllib.loads(EXAMPLE["toml"])["project"]["entry-points"][ESTIMATOR_GROUP]
    install(site, "diameters", points, "[cohortgate.tasks]\ndiameter = diameters:TASK\n")
    monkeypatch.syspath_prepend(site.root)
    yield site
    sys.modules.pop("diameters", None)
    estimators.estimator_named.cache_clear()


def install(site, package, points, more=""):
    lines = "".join(f"{name} = {target}\n" for name, target in points.items())
    site.write(f"{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1\n")
    site.write(f"{package}-1.dist-info/entry_points.txt", f"[{ESTIMATOR_GROUP}]\n{lines}{more}")


def score(errors, **options):
    return cohortgate.score("diameter", COHORT, COHORT[["case"]].assign(error=errors), COHORT, **options)


def declaring(task_changes=(), **declared):
    """Score the errors 0 to 7, with these declarations of them."""
    metrics = {name: errors_task.ERROR.model_copy(update=own) for name, own in declared.items()}
    task = errors_task.task(declarations=errors_task.DECLARED | metrics, **dict(task_changes))
    return plugin.check_task(task, errors_task.TRUTH, errors_task.FOUND)


def bootstrap(name, *sides):
    """SciPy's interval over patients, for one side or for the second less the first."""

    def statistic(drawn, axis):
        values = [ORACLES[name](own.reshape(40, 2)[drawn].reshape(*drawn.shape[:-1], -1)) for own in sides]
        return values[-1] - sum(values[:-1])

    found = stats.bootstrap(
        [np.arange(40)], statistic, n_resamples=10_000, method="percentile", rng=np.random.default_rng(0)
    )
    return pytest.approx(tuple(found.confidence_interval))


def jackknife(name, old, new):
    def change(kept):
        return ORACLES[name](new[kept]) - ORACLES[name](old[kept])

    without = [change(np.arange(80) // 2 != patient) for patient in range(40)]
    return pytest.approx(stats.t.interval(0.95, 39, change(slice(None)), np.sqrt(39 * np.var(without))))


@each_metric
def test_a_result_has_the_oracles_values(name, tmp_path):
    score(OLD, statistics="median").save(tmp_path / "old")
    result = Result.load(tmp_path / "old")
    found = result.metrics[name]
    assert found.value == pytest.approx(ORACLES[name](OLD))
    assert (found.low, found.high) == bootstrap(name, OLD)
    assert result.subgroups["site"]["B"][name].value == pytest.approx(ORACLES[name](OLD[COHORT.site == "B"]))
    assert result.statistics["median"].metrics[name].value == pytest.approx(np.median(OLD))
    assert pd.read_csv(tmp_path / "old/cases.csv")[name].to_numpy() == pytest.approx(OLD)
    assert f"{found.low:.3f} to {found.high:.3f}" in (tmp_path / "old/report.html").read_text()


@pytest.mark.parametrize(("name", "interval"), [("rmse", jackknife), ("trimmed", bootstrap)])
def test_a_margin_has_the_oracles_interval(name, interval):
    new, rules = OLD * NOISE[0], {"require": [{"metric": name, "margin": 0.5}]}
    (check,) = cohortgate.compare(score(OLD), score(new), rules).checks
    assert check.verdict == "pass"
    assert check.difference == pytest.approx(ORACLES[name](new) - ORACLES[name](OLD))
    assert (check.low, check.high) == interval(name, OLD, new)


@each_metric
def test_every_rule_sees_harm_and_only_harm(name):
    old, worse, better = score(OLD), score(WORSE_AT_B), score(OLD * NOISE[0] / 2)
    for rules in (
        {"require": [{"metric": name, "margin": 0.2}]},
        {"require": [{"metric": name, "at_most": 2}]},
        {"require": [{"metric": name, "broken_by": 1, "max_share": 0.2}]},
        {"watch": [{"metric": name, "by": "site"}]},
        {"never_worse": [name]},
        {"sentinels": ["c02"]},
    ):
        verdicts = [
            {own.verdict for own in cohortgate.compare(old, new, rules).checks if own.metric == name}
            for new in (worse, better)
        ]
        assert ("fail" in verdicts[0], verdicts[1]) == (True, {"pass"}), rules


@each_metric
def test_the_worst_case_guard_is_refused_for_want_of_a_bound(name):
    rules = {"require": [{"metric": name, "margin": 0.5, "guard": "worst_case"}]}
    with pytest.raises(InputError, match="has no worst case"):
        cohortgate.compare(score(OLD), score(OLD * NOISE[0]), rules)


@each_metric
def test_seeds_are_averaged_and_their_spread_counts(name):
    seeds, rules = OLD * NOISE * [[0.9], [1.1]], {"require": [{"metric": name, "margin": 0.5}]}
    (check,) = cohortgate.compare(score(OLD), list(map(score, seeds)), rules).checks
    values = ORACLES[name](seeds) - ORACLES[name](OLD)
    assert check.difference == pytest.approx(values.mean())
    assert check.low < values.min() < values.max() < check.high


def test_the_commands_report_them(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COHORT.to_csv("cohort.csv", index=False)
    for side, errors in {"old": OLD, "new": WORSE_AT_B}.items():
        COHORT[["case"]].assign(error=errors).to_csv(f"{side}.csv", index=False)
        done = cli("score", "diameter", "cohort.csv", f"{side}.csv", "--cohort", "cohort.csv", "--out", side)
        assert all(f"{oracle(errors):.3f}" in done.out for oracle in ORACLES.values())
    done = cli("compare", "old", "new", "--out", "verdict")
    assert done.code == 1
    for text in (done.out, (tmp_path / "verdict/report.html").read_text()):
        assert all(f"{oracle(WORSE_AT_B) - oracle(OLD):+.3f}" in text for oracle in ORACLES.values())


def test_the_task_is_sound():
    result = plugin.check_task("diameter", COHORT, COHORT[["case"]].assign(error=OLD), COHORT)
    assert result.digest == score(OLD).digest


def test_without_the_package_a_bundle_loads_but_does_not_compare(site, cli, tmp_path):
    result = score(OLD)
    result.save(tmp_path / "old")
    shutil.rmtree(site.root)
    estimators.estimator_named.cache_clear()
    loaded = Result.load(tmp_path / "old")
    assert (loaded.digest, loaded.metrics) == (result.digest, result.metrics)
    done = cli("compare", tmp_path / "old", tmp_path / "old")
    assert done.code == 2
    assert "There is no estimator 'diameter_rmse'. Install the package that adds it." in done.err
    with pytest.raises(InputError, match="There is no estimator"):
        loaded.save(tmp_path / "old")
    assert Result.load(tmp_path / "old").digest == result.digest


@pytest.mark.parametrize(
    ("points", "name", "message"),
    [
        ({}, "diameter_rsme", "no estimator 'diameter_rsme'.*Did you mean 'diameter_rmse'"),
        ({"diameter_rmse": "diameters:RMSE"}, "diameter_rmse", "Both diameters and other add"),
        ({"bare": "diameters:trimmed_mean"}, "bare", "it is a function.*reinstall the package other"),
        ({"broken": "absent_library:RMSE"}, "broken", "No module named 'absent_library'"),
    ],
)
def test_an_estimator_that_cannot_be_had_stops_scoring(site, points, name, message):
    install(site, "other", points)
    with pytest.raises(InputError, match=message):
        declaring(error={"estimator": name})


def test_a_range_is_of_the_estimators_values_and_not_of_the_rows():
    assert declaring(error={"estimator": "diameter_rmse", "range": (0, 3)})
    for own in (
        {"estimator": "diameter_rmse"},
        {"estimator": "diameter_trimmed", "parameters": {"cut": 0.1}},
    ):
        with pytest.raises(InputError, match="outside the declared range for error"):
            declaring(error=own | {"range": (0, 2)})


def test_a_task_cannot_skip_the_hard_cases_of_a_headlines_input():
    with pytest.raises(InputError, match="It skipped error in 2 cases"):
        declaring(
            {"rows": errors_task.without("error")},
            error={"headline": False},
            root={"estimator": "diameter_rmse", "inputs": ("error",)},
        )


def test_a_built_in_estimator_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "doubled.py").write_text(
        "from cohortgate.stats.families import FunctionOfRatios\n"
        "ESTIMATOR = FunctionOfRatios(lambda mean: 2 * mean)"
    )
    monkeypatch.setattr(estimators, "__path__", [*estimators.__path__, str(tmp_path)])
    result = declaring(error={"estimator": "doubled"})
    assert result.metrics["error"].value == 7
    cohortgate.compare(result, result).save(tmp_path / "verdict")
