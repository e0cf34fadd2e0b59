import re
from dataclasses import replace

import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.core.observations import subgroup_column
from cohortgate.gate.rules import read_rules
from tests.gate.scenes import scored


@pytest.fixture(scope="module")
def result():
    return scored({"recall": [1, 0], "dice": [0.5, 0.7]}, site=["A", "B"])


def require(**rule):
    return {"require": [{"metric": "recall", **rule}]}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"requires": []}, "Did you mean 'require'?"),
        (require(), "exactly one of"),
        (require(margin=0, at_least=0), "exactly one of"),
        (require(margin=-0.02), "require[0].margin"),
        (require(margin=True), "a number is needed"),
        (require(margin=float("nan")), "finite"),
        (require(margin=2), "points, write 0.02"),
        ({"watch": {"metric": "recall", "margin": 1}}, "points, write 0.02"),
        (require(broken_by=30, max_share=0.1), "points, write 0.02"),
        (require(at_least=90), "90% is 0.9"),
        (require(broken_by=0.3), "go together"),
        (require(margin=0.1, max_share=0.1), "go together"),
        (require(broken_by=0.3, max_share=0), "max_share"),
        (require(metric="recal", margin=0), "no metric 'recal'. Did you mean 'recall'?"),
        ({"watch": {"metric": "hd95/*"}}, "no metric 'hd95/*'"),
        ({"never_worse": ["f1"]}, "no metric 'f1'"),
        (require(margin=0, by="sites"), "no subgroup axis 'sites'"),
        (require(margin=0, by={"site": ["C"]}), "no site level 'C'"),
        (require(margin=0, by={"site": []}), "at least 1"),
        ({"sentinels": ["c0"]}, "the sentinel 'c0' is not in the cohort"),
        ({"sentinels": [1.10]}, "Put the id in quotes"),
        ({"max_unscored": 2.5}, "max_unscored"),
        ({"max_missing": -1}, "max_missing"),
    ],
)
def test_bad_rules_are_refused(result, rules, message):
    with pytest.raises(InputError, match=re.escape(message)):
        cohortgate.compare(result, result, rules)


def test_a_metric_is_sliced_only_by_the_axes_that_apply_to_it(result):
    rows, column = result.observations, subgroup_column("size")
    sized = replace(
        result, observations=rows.assign(**{column: rows["case"].where(rows["metric"] == "dice")})
    )
    with pytest.raises(InputError, match="'size' does not apply to recall"):
        cohortgate.compare(sized, sized, require(margin=0, by="size"))
    found = cohortgate.compare(sized, sized, require(metric="*", broken_by=0.1, max_share=0.5, by="size"))
    assert [(c.metric, c.patients) for c in found.checks] == [
        ("dice", 2),
        ("dice", 1),
        ("dice", 1),
        ("recall", 2),
    ]


def test_results_without_a_headline_need_rules(result):
    plain = {name: m.model_copy(update={"headline": False}) for name, m in result.declarations.items()}
    quiet = replace(result, summary=result.summary.model_copy(update={"declarations": plain}))
    with pytest.raises(InputError, match="no headline metric"):
        cohortgate.compare(quiet, quiet)
    assert cohortgate.compare(quiet, quiet, {"sentinels": "c00"}).verdict == "inconclusive"


def test_a_file_reads_as_its_dict_and_keeps_ids_as_written(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(
        "sentinels: [007, '1.10', no]\nrequire:\n  - {margin: 2e-2, metric: recall}\nmax_missing: 0\n"
    )
    assert read_rules(path).sentinels == ["007", "1.10", "no"]
    assert (
        read_rules(path).digest
        == read_rules(require(margin=0.02) | {"sentinels": ["007", "1.10", "no"]}).digest
    )
    assert read_rules(require(margin=0.02)).digest != read_rules(require(margin=0)).digest
    path.write_text("# To do.\n")
    with pytest.raises(InputError, match="is empty"):
        read_rules(path)
