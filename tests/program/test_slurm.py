"""cluster/train.sbatch, against a real Slurm."""

import os
import shutil
import subprocess
import time

import pytest
from harness import ROOT, command, convoy_json, events, wait_until, write_lines

pytestmark = pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid() != 0, reason="Slurm's daemons are absent, or need root"
)


class Cluster:
    """Runs commands beside a private Slurm, which lives as long as its shell."""

    def __init__(self, folder):
        words = [ROOT / "tests/rigs/with-slurm", "bash", "-c", 'echo "$$ $SLURM_CONF"; read -r']
        self.shell = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid, self.configuration = self.shell.stdout.readline().split()
        self.folder = folder

    def run(self, *words, check=True, **variables):
        inside = ["nsenter", "--target", self.pid, "--net", "--uts", *map(str, words)]
        environment = os.environ | {"SLURM_CONF": self.configuration} | variables
        return subprocess.run(inside, env=environment, cwd=self.folder, capture_output=True, text=True, check=check)

    def submit(self, arguments, *options, **variables):
        words = "sbatch", "--parsable", "--ntasks=2", *options, ROOT / "cluster/train.sbatch", *command(*arguments)[2:]
        return self.run(*words, **variables).stdout.strip()

    def log(self, job):
        return (self.folder / f"slurm-{job}.out").read_text()

    def field(self, job, name):
        return self.run("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={name}").stdout.strip()

    def wait_for_end(self, job):
        wait_until(lambda: self.field(job, "State") in ("COMPLETED", "FAILED", "CANCELLED"))
        return self.field(job, "State"), int(self.field(job, "RestartCnt")), self.log(job)

    def restart_once_requeued(self, job):
        """Spares the test the wait for Slurm's next round of scheduling."""
        wait_until(lambda: self.field(job, "State") == "PENDING")
        time.sleep(7)  # until the first start's credentials have expired
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now")


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    yield started
    started.run("scancel", "--me")
    started.shell.communicate("\n")


def wait_for_start(run, number):
    starts = run / "starts.jsonl"
    wait_until(lambda: starts.exists() and len(starts.read_text().splitlines()) == number)
    seen = len(events(run))
    wait_until(lambda: len(events(run)) > seen)


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_is_requeued_after_a_signal_and_finishes(launcher, cluster, train, tmp_path):
    run = tmp_path / 'it\'s a "run" $HOME'
    job = cluster.submit(
        [*train, "--run", run, "--max-epochs", 30, "--patience", 0, "--log-every", 5], CONVOY_LAUNCHER=launcher
    )
    wait_for_start(run, 1)
    cluster.run("scancel", "--batch", "--signal=USR1", job)
    cluster.restart_once_requeued(job)
    state, restarts, log = cluster.wait_for_end(job)
    assert (state, restarts) == ("COMPLETED", 1), log
    assert "Stopped by a signal" in log and "Resuming" in log and "2 ranks" in log
    assert [event["update"] for event in events(run, "train")] == list(range(5, 1501, 5))


def test_a_run_outlives_a_pre_emption_and_a_time_limit(cluster, train, tmp_path):
    run = tmp_path / "run"
    job = cluster.submit([*train, "--max-epochs", 0, "--patience", 0, "--log-every", 5, "--eval-every", 10**6])
    wait_for_start(run, 1)
    cluster.run("sbatch", "--partition=urgent", "--ntasks=4", "--wrap=true")
    cluster.restart_once_requeued(job)
    assert "PREEMPTION" in cluster.log(job) and "Stopped by a signal" in cluster.log(job)
    wait_for_start(run, 2)

    cluster.run("scontrol", "update", f"JobId={job}", "TimeLimit=2")  # so Slurm's warning is due at its next look
    wait_until(lambda: cluster.field(job, "State") == "PENDING")
    assert "requeueing, for restart 2" in cluster.log(job)
    last = convoy_json("inspect", run)["update"]
    assert [event["update"] for event in events(run, "train")] == list(range(5, last + 1, 5))


@pytest.mark.parametrize(
    "squeue", ["echo RUNNING", "echo 'Socket timed out' >&2; exit 1"], ids=["answers", "times-out"]
)
def test_only_the_stopped_task_of_an_array_is_requeued(squeue, train, tmp_path):
    mocks = tmp_path / "bin"
    mocks.mkdir()
    scripts = {"squeue": squeue, "scontrol": f'echo "$@" >>{tmp_path}/requests', "srun": 'shift 2; "$@"', "sleep": ""}
    for name, script in scripts.items():
        write_lines(mocks / name, ["#!/bin/sh", script]).chmod(0o755)
    job = {"SLURM_JOB_ID": "70", "SLURM_ARRAY_JOB_ID": "70", "SLURM_ARRAY_TASK_ID": "3", "CONVOY_LAUNCHER": "srun"}
    environment = os.environ | job | {"PATH": f"{mocks}:{os.environ['PATH']}"}
    words = [ROOT / "cluster/train.sbatch", *command(*train, "--time-limit", "0.001")[2:]]
    assert subprocess.run(words, env=environment, capture_output=True).returncode == 75
    assert (tmp_path / "requests").read_text() == "requeue 70_3\n"


def test_deliberate_stops_and_the_cap_end_a_job(cluster, train, tmp_path):
    stops = {
        "stopped on purpose": lambda job, run: (run / "STOP").touch(),
        "CANCELLED": lambda job, run: cluster.run("scancel", job),
        "CONVOY_MAX_RESTARTS": lambda job, run: cluster.run("scancel", "--batch", "--signal=USR1", job),
    }
    for message, stop in stops.items():
        run = tmp_path / message
        cap = "0" if message == "CONVOY_MAX_RESTARTS" else "5"
        job = cluster.submit([*train, "--run", run, "--max-epochs", 0, "--patience", 0], CONVOY_MAX_RESTARTS=cap)
        wait_for_start(run, 1)
        stop(job, run)
        _, restarts, log = cluster.wait_for_end(job)
        assert restarts == 0 and message in log and "Stopped by" in log
        assert convoy_json("inspect", run)["update"] >= events(run)[-1]["update"]

    result = cluster.run("srun", "--mpi=none", "--ntasks=2", *command(*train), check=False)
    assert result.returncode == 2 and result.stderr.count("--mpi=pmix") == 1
