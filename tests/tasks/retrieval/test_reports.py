import pytest

from cohortgate import InputError
from cohortgate.tasks.retrieval.reports import Report, read_reports, write_reports

REPORTS = [
    Report(
        "007", "a", "a.png", "Frontal", "Cardiomegaly;Nodule", '- Large, "XXXX" heart.\nA nodule.', "None"
    ),
    Report("7", problems="normal", impression="NA"),
]


def test_reports_survive_saving(tmp_path):
    write_reports(tmp_path / "reports.csv", REPORTS)
    assert read_reports(tmp_path) == read_reports(tmp_path / "reports.csv") == REPORTS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,x,\n2,A.png,y,", "line 3: 'A.png' also names"),
        ("1,a,x,\n1,b,y,", "'1' also"),
        ("1,a,,", "no report"),
    ],
)
def test_an_unusable_table_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match="has neither"):
        read_reports(tmp_path)
    (tmp_path / "reports.csv").write_text(f"uid,image_id,findings,impression\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_reports(tmp_path)


@pytest.mark.realdata
def test_the_indiana_tables_are_joined(real_data):
    reports = read_reports(real_data / "agent/indiana")
    assert len(reports) == 3826
    assert (reports[0].image_id, reports[0].filename) == ("1_IM-0001-4001", "1_IM-0001-4001.dcm.png")
    assert sum(not report.image_id for report in reports) == 160


@pytest.fixture
def make_study(cli, tmp_path):
    def run(rows):
        write_reports(tmp_path / "reports.csv", REPORTS)
        (tmp_path / "asked.csv").write_text(f"label,phrasing,query\n{rows}\n")
        return cli("corpus", "queries", tmp_path, tmp_path / "asked.csv", "--out", tmp_path / "study")

    return run


def test_a_study_has_the_label_as_its_patient(make_study, tmp_path):
    assert make_study("Nodule,clinical,nodule\nnodule,lay,A spot?").code == 0
    assert (tmp_path / "study/relevance.csv").read_text().split()[1:] == ["nodule,007,1", "a-spot,007,1"]
    assert (tmp_path / "study/cohort.csv").read_text().split() == [
        "case,patient,phrasing",
        "nodule,nodule,clinical",
        "a-spot,nodule,lay",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Nodle,lay,spot", "Did you mean 'nodule'"),
        ("Nodule,lay,spot\nnormal,lay,Spot", "twice"),
        ("", "no queries"),
    ],
)
def test_unusable_queries_are_refused(make_study, rows, message):
    done = make_study(rows)
    assert done.code == 2
    assert message in done.err
