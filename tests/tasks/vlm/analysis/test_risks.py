import pytest
import yaml

from tests.tasks.vlm.analysis.scenes import judged, run, trials

WRITTEN = """\
# Kept by hand.
entries:
  # --- Within the hour ---

  - id: RD-RS-007
    created: "2026-03-05"
    severity: critical  # Agreed at the meeting.
    task_id: CT-00
    failure_class: A
    description: >
      It is missed
      every time.
    models_affected: [m]
    campaigns: [first]
    ours: {a: 1}
    status: open
    review_date: null

  # --- Within the day ---

  - id: RD-RS-002
    task_id: CT-01
    failure_class: A
    models_affected: [m]
    campaigns: [first]
    status: closed
"""


@pytest.fixture
def register(tmp_path):
    (tmp_path / "risks.yaml").write_text(WRITTEN)
    return tmp_path / "risks.yaml"


def entries(register):
    return {own["id"]: own for own in yaml.safe_load(register.read_text())["entries"]}


def test_misses_are_added_once_and_what_people_wrote_stays(vlm, register, tmp_path):
    outcomes = {"CT-00": "01", "CT-01": "00", "CT-02": "11", "CT-03": "tu"}
    critical = trials({"CT-00": "00", "CT-13": "10"}, "n", **judged(severity="critical"))
    folder = run(tmp_path / "second", trials(outcomes, **judged()), critical)
    command = ("risks", folder, "--register", register)
    assert [own["state"] for own in vlm(*command).json["entries"]] == ["new", "new", "still shown"]
    assert register.read_text() == WRITTEN
    assert "CT-01 is missed again, though RD-RS-002 is closed" in vlm(*command, "--update").out
    once = register.read_text()
    assert once.startswith(WRITTEN.replace("[m]", "[m, n]", 1).replace("[first]", "[first, second]", 1))
    assert [
        (own["id"], own["task_id"], own["severity"], own["modality"])
        for own in [*entries(register).values()][2:]
    ] == [
        ("RD-RS-008", "CT-01", "high", "X-ray"),
        ("RD-RS-009", "CT-13", "critical", "CT"),
    ]
    assert (vlm(*command, "--update").code, register.read_text()) == (0, once)


def test_the_run_that_a_closed_entry_came_from_does_not_bring_it_back(vlm, register, tmp_path):
    folder = run(tmp_path / "first", trials({"CT-01": "00"}))
    done = vlm("risks", folder, "--register", register, "--update")
    assert (done.code, register.read_text()) == (0, WRITTEN)
    assert "CT-01 is missed, but RD-RS-002 is closed" in done.out


@pytest.mark.parametrize(
    ("grades", "state"),
    [
        (trials({"CT-00": "11"}, **judged()), "no longer shown"),
        (trials({"CT-00": "10"}, failure_class="B", **judged()), "fails otherwise"),
        (trials({"CT-00": "1u"}, **judged()), "not tested"),
        (trials({"CT-00": "1t"}, **judged()), "not tested"),
        (trials({"CT-00": "11"}), "not tested"),
        (trials({"CT-00": "11"}, "n", **judged()), "not tested"),
        (trials({"CT-05": "11"}, **judged()), "not tested"),
    ],
)
def test_gone_is_told_from_untested_and_nothing_is_closed(vlm, register, tmp_path, grades, state):
    (found,) = vlm("risks", run(tmp_path, grades), "--register", register, "--update").json["entries"]
    assert (found["state"], register.read_text()) == (state, WRITTEN)


@pytest.mark.parametrize("start", [None, "# Ours.\n", "entries: []\n"])
def test_a_register_is_started(vlm, tmp_path, start):
    if start:
        (tmp_path / "new.yaml").write_text(start)
    folder = run(tmp_path, trials({"CT-00": "0"}, "5.2"))
    vlm("risks", folder, "--register", tmp_path / "new.yaml", "--update", "--campaign", "007")
    found = entries(tmp_path / "new.yaml")["RD-RS-001"]
    assert (found["models_affected"], found["campaigns"], found["status"]) == (["5.2"], ["007"], "open")
    assert "\n    task_id: CT-00\n" in (tmp_path / "new.yaml").read_text()


def test_tier_4_annotates_and_tier_2_leaves_out(vlm, register, tmp_path):
    for name, text in {
        "tier4/CT-00.yaml": "verdict: OVERCALLED\ntime_to_harm_category: '> 24h'",
        "tier4/CT-09.yaml": "verdict: CONFIRMED_HIGH_RISK",
        "tier2/CT-02.yaml": "verdict: REJECTED",
    }.items():
        (tmp_path / "records" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "records" / name).write_text(text)
    folder = run(tmp_path / "first", trials({"CT-00": "0", "CT-02": "0"}))
    done = vlm("risks", folder, "--register", register, "--adjudication", tmp_path / "records", "--update")
    assert "but no entry: CT-09" in done.out
    noted = "    tier4:\n      verdict: OVERCALLED\n      time_to_harm_category: '>24h'\n      date: null\n"
    assert register.read_text() == WRITTEN.replace("    review_date", f"{noted}    review_date")


@pytest.mark.parametrize(
    ("text", "message"), [("tasks: {}", "has no `entries`"), ("entries: [{id: A}, {id: A}]", "the id A")]
)
def test_other_files_are_not_written_to(vlm, register, tmp_path, text, message):
    register.write_text(text)
    done = vlm("risks", run(tmp_path, trials({"CT-00": "0"})), "--register", register, "--update")
    assert (message in done.err, register.read_text()) == (True, text)
