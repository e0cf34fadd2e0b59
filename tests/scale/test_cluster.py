"""A real scheduler and two worker processes on 127.0.0.1, whose working folder is not the tests'."""

import logging
import os
import shutil
import socket
import sys
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import cohortgate
from cohortgate import InputError
from cohortgate.execution import cluster as dask_executor
from cohortgate.execution import software, worker
from cohortgate.results.scoring import executor_for
from tests.dicom_scenes import SHAPE, write_seg, write_series
from tests.scale.scenes import begun, bundle, write_cohort, write_rod
from tests.tasks.segmentation.scenes import block, score

pytestmark = pytest.mark.slow
SCORE = ["score", "segmentation", "ref", "pred"]


def local_cluster(workers, **options):
    return LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0", "allowed_failures": 1},
        **options,
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The workers' working folder, which holds their traps and their log."""
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def running(home):
    preload = f"import os\nfrom tests.scale.scenes import set_trap\nos.chdir({str(home)!r})\nset_trap('.')\n"
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        local_cluster(2, preload=[preload]) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(running, home):
    running.wait_for_workers(2, timeout=60)
    (home / "begun").write_text("")
    return running


@pytest.fixture
def address(client):
    return client.scheduler.address


@pytest.fixture
def impatient():
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        yield


def test_two_workers_give_the_local_bundle_even_beside_files_of_the_same_name(
    cli, address, home, monkeypatch
):
    write_cohort(60)
    write_rod(home / "pred/c000.nii", 35)
    Path("cohort.csv").write_text("case,site\n" + "".join(f"c{n:03},{'AB'[n % 2]}\n" for n in range(60)))
    words = [*SCORE, "--cohort", "cohort.csv", "metrics=[lesions]"]
    cli(*words, "--out", "local")
    monkeypatch.setenv("COHORTGATE_CACHE", "cache")
    assert cli(*words, "--executor", address, "--out", "remote").code == 0
    assert Path("remote/result.json").read_bytes() == Path("local/result.json").read_bytes()
    assert bundle("remote") == bundle("local")
    assert len(begun(home)) == 60
    assert len({process for process, _ in begun(home)} - {str(os.getpid())}) == 2
    assert "60 of 60 cases came from the cache" in cli(*words, "--out", "again").out


def test_a_worker_that_is_killed_midway_changes_no_byte(cli, address, home):
    write_cohort(60)
    (home / "once-c030").touch()
    cli(*SCORE, "--out", "local")
    assert cli(*SCORE, "--executor", address, "--out", "remote").code == 0
    assert bundle("remote") == bundle("local")

    log = begun(home)
    (at, victim), (_, heir) = ((at, process) for at, (process, case) in enumerate(log) if case == "c030")
    assert victim != heir
    assert not psutil.pid_exists(int(victim))
    assert victim in {process for process, _ in log[:at]}, "it had scored other cases"
    assert {case for _, case in log[at:]} - {case for _, case in log[: at + 1]}, "and some were not begun"


def test_a_case_that_keeps_killing_workers_is_named(client, home):
    write_cohort(12)
    (home / "always-c001").touch()
    try:
        with pytest.raises(InputError, match="The case c001 killed each Dask worker"):
            score("ref", "pred", executor=client)
    finally:
        (home / "always-c001").unlink()


def test_bad_files_are_reported_together_and_the_callers_client_stays_open(client):
    write_cohort(12)
    for case in ("c000", "c011"):
        Path(f"pred/{case}.nii").write_text("no volume")
    with pytest.raises(InputError, match=r"(?s)^2 cases cannot be used.*pred/c000.nii.*pred/c011.nii"):
        score("ref", "pred", executor=client)
    assert client.status == "running"


def test_workers_follow_the_clients_limits(client, monkeypatch):
    write_cohort(2)
    with monkeypatch.context() as patch:
        patch.setenv("COHORTGATE_MAX_VOXELS", "10")
        with pytest.raises(InputError, match="limit of 10 voxels"):
            score("ref", "pred", executor=client)
    assert score("ref", "pred", executor=client).cases.scored == 2


def test_dicom_objects_splits_and_readers_travel_too(cli, address):
    series = write_series(Path("scans"))
    for shift, side in enumerate(("ref", "pred", "third")):
        for depth, case in enumerate("ab"):
            mask = block(SHAPE, (1, 6 + shift), (2, 9), (1, 3 + depth))
            write_seg(Path(f"{side}/{case}.dcm"), series, {"liver": mask})
    Path("cohort.csv").write_text("case,split\na,test\nb,train\n")
    for words in (SCORE, ["agreement", "segmentation", "ref", "pred", "third"]):
        for out, where in (("local", "local"), ("remote", address)):
            more = ["--cohort", "cohort.csv", "images=scans", "--executor", where]
            assert cli(*words, *more, "--out", f"{words[0]}/{out}").code == 0
        assert bundle(f"{words[0]}/local") == bundle(f"{words[0]}/remote")


@pytest.mark.parametrize(
    "replace", [Path.unlink, lambda path: path.write_text("other")], ids=["none", "another"]
)
def test_a_worker_that_does_not_see_the_clients_file_is_refused(client, monkeypatch, replace):
    write_cohort(1)
    look = worker._file_state

    def then_replaced(path):
        found = look(path)
        if path.endswith("pred/c000.nii"):
            replace(Path(path))
        return found

    monkeypatch.setattr(worker, "_file_state", then_replaced)
    with pytest.raises(InputError, match=r"worker cannot see these files.*pred/c000.nii"):
        score("ref", "pred", executor=client)


def test_a_worker_of_another_version_is_refused(client, monkeypatch):
    write_cohort(1)
    monkeypatch.setattr(software, "_IMPORTED", software.versions() | {"cohortgate": "other"})
    with pytest.raises(InputError, match=r"other versions.*cohortgate \w+, not other"):
        score("ref", "pred", executor=client)


def test_a_worker_without_the_code_is_refused(client, monkeypatch):
    write_cohort(1)
    monkeypatch.setitem(sys.modules, "only_here", worker)
    monkeypatch.setattr(worker.run_batch, "__module__", "only_here")
    with pytest.raises(InputError, match="worker cannot import only_here"):
        score("ref", "pred", executor=client)


def test_a_fault_on_a_worker_is_not_passed_off_as_bad_input(client):
    with pytest.raises(ZeroDivisionError):
        executor_for(1, client, False).map(lambda number: 1 / number, {"a": 0}, "")


def test_the_scheduler_holds_only_a_few_batches_at_a_time(client, monkeypatch):
    held, send = [], dask_executor._Run._send
    monkeypatch.setattr(
        dask_executor._Run,
        "_send",
        lambda run, cases: send(run, cases) or held.append(sum(map(len, run._sent.values()))),
    )
    work = {str(number): -number for number in range(2000)}
    assert list(executor_for(1, client, False).map(abs, work, "").values()) == list(range(2000))
    assert max(held) == 2 * 2 * 32


def test_its_own_cluster_listens_on_loopback_alone_and_ends_with_the_run():
    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {
            own.laddr for process in family for own in process.net_connections() if own.status == "LISTEN"
        }

    before = listening()
    with executor_for(1, "dask", False) as executor:
        process = executor.map(lambda _: os.getpid(), {"a": 0}, "")["a"]
        assert {own.ip for own in listening() - before} == {"127.0.0.1"}
    assert not psutil.pid_exists(process)
    assert listening() <= before


@pytest.mark.usefixtures("impatient")
def test_a_dead_address_is_bad_input(cli):
    write_cohort(1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = cli(*SCORE, "--executor", f"127.0.0.1:{silent.getsockname()[1]}", "--out", "out")
    assert done.code == 2
    assert "No Dask scheduler answers at 127.0.0.1:" in done.err


@pytest.mark.usefixtures("impatient")
def test_a_scheduler_with_no_workers_is_bad_input():
    write_cohort(1)
    with local_cluster(0) as cluster, pytest.raises(InputError, match="has had no workers for 1 s"):
        score("ref", "pred", executor=cluster.scheduler_address)


@pytest.mark.usefixtures("impatient")
def test_a_scheduler_that_stops_midway_is_reported(monkeypatch):
    send = dask_executor._Run._send
    with local_cluster(1, processes=False, protocol="tcp") as cluster:

        def then_stop(run, cases):
            send(run, cases)
            cluster.sync(cluster.scheduler.close)

        monkeypatch.setattr(dask_executor._Run, "_send", then_stop)
        with (
            executor_for(1, cluster.scheduler_address, False) as executor,
            pytest.raises(InputError, match="connection to the Dask scheduler is lost"),
        ):
            executor.map(abs, {str(number): number for number in range(100)}, "")


def test_without_dask_the_extra_is_named_and_other_tasks_need_none(monkeypatch):
    write_cohort(1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="`dask` extra"):
        score("ref", "pred", executor="dask")
    Path("labels.csv").write_text("case,label\na,cat\nb,dog\n")
    shutil.copy("labels.csv", "answers.csv")
    assert cohortgate.score("classification", "labels.csv", "answers.csv", executor="dask").cases.scored == 2


@pytest.mark.parametrize("where", ["desk", "", 4])
def test_an_unknown_executor_is_refused(where):
    with pytest.raises(InputError, match="Give local, dask, or a Dask scheduler's address"):
        score("ref", "pred", executor=where)
