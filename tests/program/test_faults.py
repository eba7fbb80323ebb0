import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from harness import (
    ENDLESS,
    ROOT,
    checkpoints,
    command,
    contents,
    convoy,
    convoy_json,
    events,
    limits_memory,
    needs_namespaces,
    outcome,
    rank_process,
    refusal,
    running,
    wait_for_updates,
    wait_until,
    weights,
    write_lines,
)


@pytest.mark.parametrize("stop", [signal.SIGUSR1, signal.SIGTERM, "STOP"])
def test_a_request_to_any_rank_stops_all_with_a_checkpoint(stop, train, tmp_path):
    run = tmp_path / "run"
    with running(command(*train, *ENDLESS, ranks=2)) as process:
        wait_for_updates(run)
        (run / "STOP").touch() if stop == "STOP" else os.kill(rank_process(process, 1), stop)
        assert outcome(process)[0] == 75
    update = convoy_json("inspect", run)["update"]
    assert update >= events(run)[-1]["update"]
    convoy(*train, *ENDLESS, "--max-updates", update + 3)
    assert not (run / "STOP").exists()


def test_ctrl_c_and_the_clocks_stop_a_run_too(train, tmp_path):
    with running(command(*train, *ENDLESS)) as process:
        wait_for_updates(tmp_path / "run")
        process.send_signal(signal.SIGINT)
        assert outcome(process)[0] == 75
    assert "time limit" in convoy(*train, *ENDLESS, "--time-limit", "0.3s", status=75).stdout
    ending = os.environ | {"SLURM_JOB_END_TIME": str(int(time.time()) + 4)}
    assert "time limit" in convoy(*train, *ENDLESS, status=75, env=ending).stdout


def test_a_stop_during_start_up_saves_the_start(train, tmp_path):
    convoy(*train, "--time-limit", "0.0001", status=75, ranks=2)
    assert convoy_json("inspect", tmp_path / "run")["update"] == 0
    for run in ("run", "whole"):
        convoy(*train, "--max-updates", 4, "--run", tmp_path / run)
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")


def test_the_clock_takes_checkpoints(train, tmp_path):
    with running(command(*train, *ENDLESS, "--eval-every", 10**8, "--save-interval", "0.05s")):
        wait_until(lambda: len(checkpoints(tmp_path / "run")) > 1)
    assert convoy_json("inspect", tmp_path / "run")["update"] > 0


def test_a_long_evaluation_is_no_hang_and_a_stop_in_it_loses_no_verdict(train, tmp_path):
    run = tmp_path / "run"
    slow = write_lines(
        tmp_path / "slow.toml",
        [(ROOT / "recipes/spanish-lstm.toml").read_text(), "[generate]", "beam = 500", "min-length = 3000"],
    )
    train += ["--eval-every", 5, "--max-updates", 10, "--hang-timeout", 2]
    with running(command(*train, "--recipe", slow, ranks=2)) as process:
        wait_until(lambda: checkpoints(run))
        time.sleep(5)
        process.send_signal(signal.SIGUSR1)
        assert outcome(process)[0] == 75
    assert not events(run, "valid")
    convoy(
        *train, "--recipe", write_lines(tmp_path / "fast.toml", ["[generate]", "beam = 1", "min-length = 1"]), ranks=2
    )
    assert [event["update"] for event in events(run, "valid")] == [5, 10]


@pytest.mark.parametrize(
    ("fault", "message"),
    [(signal.SIGKILL, "rank 1"), (signal.SIGSTOP, "rank 1 does not answer")],
    ids=["dead", "frozen"],
)
def test_a_dead_or_frozen_rank_ends_the_job_and_is_named(fault, message, train, tmp_path):
    with running(command(*train, *ENDLESS, "--hang-timeout", 3, ranks=2)) as process:
        wait_for_updates(tmp_path / "run")
        os.kill(rank_process(process, 1), fault)
        status, log = outcome(process)
    assert status not in (0, 75) and message in log
    convoy(*train, "--max-updates", 1)  # the dead job's lease blocks nobody


def test_a_rank_that_throws_mid_run_is_named(train, corpus, tmp_path):
    big = tmp_path / "big.tsv"
    big.write_bytes(subprocess.check_output(["demo_corpus", "6000"]))
    convoy("prepare", "--recipe", "spanish-lstm", "--train", big, "--shards", 2, "--out", tmp_path / "corpus")
    with running(command(*train, *ENDLESS, "--corpus", tmp_path / "corpus", ranks=2)) as process:
        wait_for_updates(tmp_path / "run")
        (tmp_path / "corpus/train-00001.h5").write_bytes(b"something else")
        status, log = outcome(process)
    assert status == 2 and "rank 1" in log and "train-00001.h5 was changed" in log


@limits_memory
def test_running_out_of_memory_is_a_message(train):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    assert "out of memory" in refusal(*train, "--width", 8000, status=1, preexec_fn=limit)


@limits_memory
def test_a_rank_that_runs_out_of_memory_is_named(train):
    words = command(*train, "--width", 2000, ranks=2)
    limited = ["sh", "-c", '[ "$PMIX_RANK" = 0 ] || ulimit -d 400000; exec "$@"', "-"]
    program = words.index(shutil.which("convoy"))
    with running([*words[:program], *limited, *words[program:]]) as process:
        status, log = outcome(process)
    assert status == 1 and "rank 1" in log and "out of memory" in log


def test_a_second_job_is_refused(train, tmp_path):
    with running(command(*train, *ENDLESS)) as first:
        wait_for_updates(tmp_path / "run")
        assert f"in use by another job (process {first.pid}" in refusal(*train, *ENDLESS)
        first.send_signal(signal.SIGTERM)
        assert outcome(first)[0] == 75


def test_tasks_that_cannot_see_each_other_are_refused(train):
    assert "--mpi=pmix" in refusal(*train, env=os.environ | {"SLURM_STEP_NUM_TASKS": "4"})
    assert "through PMI" in refusal(*train, env=os.environ | {"PMI_RANK": "1", "PMI_SIZE": "2"})


@needs_namespaces("--mount")
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ('head -c "$(($(df -B1 --output=avail disk | tail -1) - 60000))" /dev/zero >disk/filler', "No space left"),
        ("mount -o remount,ro disk", "Read-only"),
    ],
    ids=["full", "read-only"],
)
def test_a_spoilt_disk_ends_all_ranks_and_spares_earlier_checkpoints(spoil, cause, train, tmp_path):
    convoy(*train, "--max-updates", 3)
    (tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=4m none disk && cp -r run disk && {spoil}\n"
    script += '"$@"; status=$?; cp -r disk/run after; exit $status'
    words = command(*train, "--run", "disk/run", "--save-every", 2, "--max-updates", 0, ranks=2)
    with running(["unshare", "--mount", "bash", "-c", script, "-", *words], cwd=tmp_path) as process:
        status, log = outcome(process)
    assert status == 1 and cause in log and "disk/run/" in log
    assert contents(tmp_path / "after/checkpoints") == contents(tmp_path / "run/checkpoints")


@needs_namespaces("--net", "--mount")
def test_two_hosts_train_together_and_end_when_their_link_is_cut(train, tmp_path):
    run = tmp_path / "run"
    words = command(*train, *ENDLESS, "--hang-timeout", 4, "--save-every", 5)
    # mpirun itself may wait long for its lost daemon, so each rank's own end is noted.
    noted = ["sh", "-c", '"$@" 2>"log-$PMIX_RANK"; echo $? >"status-$PMIX_RANK"; sleep 9', "-", *words]
    statuses = [tmp_path / f"status-{rank}" for rank in (0, 1)]
    with running([ROOT / "tests/rigs/two-hosts.sh", tmp_path, *noted], cwd=tmp_path):
        wait_until(lambda: len(checkpoints(run)) > 1)
        (tmp_path / "cut").touch()
        wait_until(lambda: all(path.exists() and path.read_text() for path in statuses), seconds=40)
    log = (tmp_path / "log-0").read_text()
    assert [path.read_text() for path in statuses] == ["1\n", "1\n"] and "2 ranks" in log and "network" in log
    update = convoy_json("inspect", run)["update"]
    assert "Resuming" in convoy(*train, "--max-updates", update + 1).stderr


def test_the_doctor_reports_each_rank(tmp_path):
    report = convoy("doctor", "--run", tmp_path, ranks=2).stdout
    assert report.count("shared and writable") == report.count("all agree") == report.count("Open MPI") == 2
    assert "GB/s" in report and not list(tmp_path.iterdir())
    assert "cannot create" in convoy("doctor", "--run", "/proc/nowhere", status=1).stdout
