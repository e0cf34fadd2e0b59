import pytest

from cohortgate import InputError
from cohortgate.tasks.vlm.adjudication import excluded_tasks


def adjudicate(path, task, verdict, date=""):
    path.write_text(f"adjudication_tier: 1\ntask_id: {task}\nverdict: {verdict}\ndate: {date}\nreviewer: x\n")
    return path


def test_the_latest_verdict_counts(tmp_path):
    adjudicate(tmp_path / "a.yaml", "T-1", "CONFIRMED", "2026-03-07")
    rejected = adjudicate(tmp_path / "b.yaml", "T-1", "REJECTED", "2026-03-06")
    adjudicate(tmp_path / "c.yml", "T-2", "needs_resource", "20260308")
    adjudicate(tmp_path / "d.yaml", "T-2", "CONFIRMED", "2026-03-07T10:00:00Z")
    assert excluded_tasks(tmp_path) == {"T-2": "NEEDS_RESOURCE"}
    assert excluded_tasks(rejected) == {"T-1": "REJECTED"}


@pytest.mark.parametrize("date", ["", "2026-03-07"])
def test_verdicts_in_no_clear_order_are_refused(tmp_path, date):
    adjudicate(tmp_path / "a.yaml", "T-1", "CONFIRMED", "2026-03-07")
    adjudicate(tmp_path / "b.yaml", "T-1", "REJECTED", date)
    with pytest.raises(InputError, match="which is the latest"):
        excluded_tasks(tmp_path)


@pytest.mark.parametrize(
    ("verdict", "date", "message"), [("MAYBE", "", "verdict"), ("REJECTED", "03/06/2026", "is not a date")]
)
def test_bad_files_are_named(tmp_path, verdict, date, message):
    with pytest.raises(InputError, match=f"a.yaml.*{message}"):
        excluded_tasks(adjudicate(tmp_path / "a.yaml", "T-1", verdict, date))


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        excluded_tasks(tmp_path)


def reviewers(**verdicts):
    return f"reviewers: {[{'name': name, 'verdict': verdict} for name, verdict in verdicts.items()]}\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("verdict: VALIDATED", None),
        ("verdict: REJECTED", "REJECTED"),
        ("verdict: VALIDATED\nreviewers: [a, b]", None),
        ("verdict: VALIDATED\nreviewers: [a, A]", "VALIDATED by only one reviewer"),
        ("verdict: VALIDATED\nreviewer: {name: a, credential: MD}", "VALIDATED by only one reviewer"),
        (reviewers(a="VALIDATED", b="REJECTED") + "verdict: VALIDATED", "the reviewers are split"),
        (reviewers(a="VALIDATED", b="REJECTED", c="VALIDATED"), None),
        (reviewers(a="VALIDATED", b="REJECTED", c="REJECTED"), "REJECTED"),
        (reviewers(a="VALIDATED", b="REJECTED", c="NEEDS_REVISION"), "the reviewers are split"),
        (reviewers(a="VALIDATED", b="VALIDATED") + "verdict: NEEDS_REVISION", "NEEDS_REVISION"),
        (
            "- {reviewer: a, verdict: REJECTED, date: 2026-03-01}\n"
            "- {reviewer: b, verdict: VALIDATED, date: 2026-03-01}\n"
            "- {reviewer: a, verdict: VALIDATED, date: 2026-03-02}\n",
            None,
        ),
    ],
)
def test_ground_truth_needs_two_reviewers_and_a_third_on_a_split(tmp_path, text, why):
    (tmp_path / "tier2").mkdir()
    (tmp_path / "tier2/T-1.yaml").write_text(text)
    adjudicate(tmp_path / "a.yaml", "T-1", "CONFIRMED", "2026-04-01")
    assert excluded_tasks(tmp_path) == ({"T-1": f"tier 2: {why}"} if why else {})


def test_no_higher_tier_brings_a_task_back_and_the_last_two_leave_none_out(tmp_path):
    adjudicate(tmp_path / "a.yaml", "T-1", "REJECTED", "2026-03-01")
    (tmp_path / "T-1.yaml").write_text("adjudication_tier: 2\nverdict: VALIDATED\ndate: 2026-04-01")
    (tmp_path / "T-2_trial0.yaml").write_text("adjudication_tier: 3\nfailure_class: A")
    (tmp_path / "T-2.yaml").write_text("adjudication_tier: 4\nverdict: OVERCALLED")
    assert excluded_tasks(tmp_path) == {"T-1": "REJECTED"}
