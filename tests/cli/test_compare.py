import json

import pytest

from tests.gate.scenes import LEVEL, WOBBLE, scored

CHECK_KEYS = {
    "rule",
    "metric",
    "axis",
    "level",
    "baseline",
    "candidate",
    "difference",
    "low",
    "high",
    "patients",
    "verdict",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    sides = {"old": LEVEL, "short": LEVEL[:19]}
    sides |= {name: LEVEL + WOBBLE - drop for name, drop in (("same", 0), ("near", 0.019), ("worse", 0.1))}
    for name, values in sides.items():
        scored(values).save(folder / name)
    (folder / "rules.yaml").write_text("require:\n  - {metric: m, margin: 0.02}\n")
    (folder / "typo.yaml").write_text("require:\n  - {metric: dice, margin: 0.02}\n")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("candidate", "code", "verdict"),
    [
        ("same", 0, "pass"),
        ("worse", 1, "fail"),
        ("near", 3, "inconclusive"),
        ("same,near,worse", 3, "inconclusive"),
    ],
)
def test_the_exit_code_is_the_verdict(cli, tmp_path, candidate, code, verdict):
    done = cli("compare", "old", candidate, "--rules", "rules.yaml", "--out", tmp_path)
    stored = json.loads((tmp_path / "verdict.json").read_text())
    assert (done.code, stored["verdict"], stored["schema_version"]) == (code, verdict, 1)
    assert f"{verdict.capitalize()}:" in done.out
    assert [side["name"] for side in stored["candidate"]] == candidate.split(",")
    assert {
        len(stored["rules_hash"]),
        *(len(stored[side][0]["result"]) for side in ("baseline", "candidate")),
    } == {64}
    assert {"broken", "fixed"} <= stored.keys()
    (check,) = stored["checks"]
    assert check.keys() >= CHECK_KEYS
    assert (check["axis"], check["level"]) == (None, None)


def test_a_pass_without_rules_says_how_much_it_could_have_seen(cli):
    done = cli("compare", "old", "same")
    assert done.code == 0
    assert "no regression found" in done.out
    assert "0.00678 in m" in done.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["old", "short"], "removed cases, only in old: c19"),
        (["old", "nowhere"], "nowhere does not exist"),
        (["old", "same,same"], "the same predictions"),
        (["old", ","], "The candidate is empty"),
        (["old", "same", "--rules", "typo.yaml"], "typo.yaml: the results have no metric 'dice'"),
        (["old", "same", "--rules", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path, words, message):
    done = cli("compare", *words, "--out", tmp_path / "out")
    assert (done.code, (tmp_path / "out").exists()) == (2, False)
    assert message in done.err
