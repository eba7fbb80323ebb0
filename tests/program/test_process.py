"""Descriptors, signals and core binding."""

import fcntl
import os
import shutil
import signal
import subprocess
import time

import pytest
from harness import (
    ENDLESS,
    command,
    contents,
    convoy,
    convoy_json,
    outcome,
    read_status,
    running,
    wait_for_updates,
    wait_until,
    weights,
)


def reset_signals():
    """The tests may themselves run in the background or under nohup."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


def run_with_redirections(redirections, *arguments):
    return subprocess.run(
        ["sh", "-c", f'"$@" {redirections}', "-", *command(*arguments)], capture_output=True
    ).returncode


def test_closed_standard_descriptors_put_no_log_into_the_run(train, lstm, tmp_path):
    train += ["--max-updates", 20, "--log-every", 1]
    assert run_with_redirections("<&- >&- 2>&-", *train) == 0
    assert not any(b"tokens/s" in content for content in contents(tmp_path / "run").values())
    convoy(*train, "--run", tmp_path / "whole")
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")
    assert run_with_redirections(">&-", "inspect", lstm) == 1
    assert run_with_redirections("<&-", "generate", lstm) == 2


def test_a_closed_pipe_makes_training_save_and_stop(train, tmp_path):
    with running(command(*train, *ENDLESS)) as process:
        wait_for_updates(tmp_path / "run")
        process.stdout.close()
        process.stderr.close()
        assert process.wait(60) == 75
    status = read_status(tmp_path / "run")
    assert (status["state"], status["checkpoint"]) == ("stopped", convoy_json("inspect", tmp_path / "run")["update"])


@pytest.mark.parametrize(("wrapper", "expected_status"), [(["nohup"], 0), ([], -signal.SIGHUP)])
def test_a_hangup_ends_generate_except_under_nohup(wrapper, expected_status, lstm):
    with running([*wrapper, *command("generate", lstm)], stdin=subprocess.PIPE, preexec_fn=reset_signals) as process:
        print("we", file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        time.sleep(0.5)
        assert outcome(process)[0] == expected_status


@pytest.mark.parametrize("name", ["generate", "score"])
def test_non_blocking_pipes_are_waited_for(name, lstm, tmp_path):
    text = "we need the hat\n" * 3000
    (tmp_path / "references").write_text(text)
    arguments = [lstm] if name == "generate" else ["--hypotheses", "-", "--references", tmp_path / "references"]
    (child_input, writer), (reader, child_output) = os.pipe(), os.pipe()
    fcntl.fcntl(child_output, fcntl.F_SETPIPE_SZ, 4096)
    for descriptor in (child_input, child_output):
        os.set_blocking(descriptor, False)
    with subprocess.Popen(command(name, *arguments), stdin=child_input, stdout=child_output) as process:
        os.close(child_output)
        time.sleep(1.5)
        with os.fdopen(writer, "w") as pipe:
            pipe.write(text)
        time.sleep(1)
        with os.fdopen(reader) as pipe:
            assert pipe.read() == convoy(name, *arguments, stdin=text).stdout
    os.close(child_input)
    assert process.returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_partial_directory(stop, tmp_path):
    words = command("prepare", "--train", "-", "--out", tmp_path / "corpus")
    with running(words, stdin=subprocess.PIPE, preexec_fn=reset_signals) as process:
        wait_until(lambda: list(tmp_path.iterdir()))
        process.send_signal(stop)
        assert process.wait(60) == -stop
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_mpiruns_default_binding_to_one_core_is_undone_and_a_requested_one_is_kept(tmp_path):
    def run_doctor(*binding):
        words = ["mpirun", "-np", "1", *binding, shutil.which("convoy"), "doctor", "--device", "cpu", "--run", tmp_path]
        return subprocess.check_output(words, text=True)

    assert f" {len(os.sched_getaffinity(0))} cores" in run_doctor()
    assert " 1 cores" in run_doctor("--map-by", "hwthread", "--bind-to", "hwthread")


def test_a_warning_on_another_rank_is_logged_once(lstm):
    generate = "generate", lstm, "--input", "/dev/null"
    words = [*command(*generate, ranks=1), ":", "-np", "2", *command(*generate, "--precision", "bf16")]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert log.count("there are no kernels") == log.count("warning: rank 1: ") == 1
