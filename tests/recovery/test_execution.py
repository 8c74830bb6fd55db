import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.execution import run_jobs

ROOT = Path(bl.__file__).parents[1]
# Maximum likelihood spares each new process the sampler's start-up.
RUN = {
    "model": "delta-diffusion-basic",
    "design": "sewell2019",
    "replicates": 20,  # enough that a run is still going when it is killed
    "method": "ml",
    "participants": 3,
    "trials": 100,
    "seed": 5,
    "progress": False,
}


@pytest.fixture(scope="module")
def undisturbed():
    return bl.recover(**RUN, workers=1)


def kept(out):
    return sorted((out / "replicates").glob("1-*.json"))


def wait_until(condition):
    limit = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.005)


def assert_same(result, expected):
    assert result.replicates.counts == {"converged": 20, "unconverged": 0, "failed": 0}
    pd.testing.assert_frame_equal(result.estimates, expected.estimates, check_exact=True)


def test_every_job_comes_back_under_its_key():
    jobs = {(n, "cubed"): partial(pow, n, 3) for n in range(5)}
    assert dict(run_jobs(jobs, workers=1)) == {(n, "cubed"): n * n * n for n in range(5)}


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(run_jobs({0: partial(divmod, 1, 0)}, workers=1, progress=False))


def test_the_bar_counts_jobs_from_an_earlier_run(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    list(run_jobs({0: int, 1: int}, workers=1, description="[checks]", already_done=5))
    shown = capsys.readouterr().err
    assert "[checks]" in shown and "7/7" in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [({"workers": 0}, "at least 1"), ({"workers": 2, "scheduler": object()}, "not both")],
)
def test_bad_ways_to_run_are_refused(options, message):
    with pytest.raises(bl.InputError, match=message):
        list(run_jobs({0: int}, **options))


def test_losing_a_dask_worker_changes_nothing(undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = "127.0.0.1"
    with ExitStack() as stack:
        cluster = distributed.LocalCluster(
            n_workers=1,  # the survivor, in this process, which has its machine code loaded
            processes=False,
            threads_per_worker=1,
            worker_dashboard_address=f"{loopback}:0",
            host=loopback,
            protocol="tcp://",
            dashboard_address=f"{loopback}:0",
            scheduler_kwargs={"dashboard": False},
        )
        address = stack.enter_context(cluster).scheduler_address
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", f"--host={loopback}", f"--local-directory={tmp_path}"]
        command += ["--no-dashboard", f"--dashboard-address={loopback}:0"]
        process = stack.enter_context(subprocess.Popen(command, cwd=ROOT))
        stack.callback(process.kill)
        client.wait_for_workers(2, timeout=300)
        (victim,) = (x for x, pid in client.run(os.getpid).items() if pid == process.pid)

        def end_a_busy_worker():
            wait_until(lambda: kept(tmp_path))
            unfinished = client.processing()[victim]
            process.kill()
            return unfinished

        ending = stack.enter_context(ThreadPoolExecutor(1)).submit(end_a_busy_worker)
        result = bl.recover(**RUN, scheduler=address, out=tmp_path)
        assert ending.result()
        assert victim not in client.nthreads()
        assert_same(result, undisturbed)
        # A client that the caller owns is left open.
        assert dict(run_jobs({"k": partial(pow, 2, 5)}, scheduler=client)) == {"k": 32}
        assert client.status == "running"


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_killed_run_resumes_to_the_same_results(undisturbed, tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(f"import bayeslearn as bl\nbl.recover(**{RUN}, workers=2, out='.')\n")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, script]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True) as run:
        try:
            wait_until(lambda: len(kept(tmp_path)) >= 3 or run.poll() is not None)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    before = {path: path.stat().st_mtime_ns for path in kept(tmp_path)}
    assert 3 <= len(before) < RUN["replicates"]

    assert_same(bl.recover(**RUN, workers=1, out=tmp_path), undisturbed)
    assert {path: path.stat().st_mtime_ns for path in before} == before


@pytest.mark.slow
def test_sampled_replicates_do_not_depend_on_the_workers():
    options = {"participants": 3, "trials": 40, "seed": 1, "progress": False}
    one, two = (bl.calibrate("delta-choice", "sewell2019", 4, workers=n, **options) for n in (1, 2))
    pd.testing.assert_frame_equal(one.ranks, two.ranks, check_exact=True)
    assert one.ranks.groupby("quantity")["true"].nunique().eq(4).all()
