"""Slurm targets, on a real Slurm."""

import os
import shutil
import signal
import tempfile

import pytest
from slurm import Slurm
from sshd import Sshd, wait_until
from workbench import H100_ENVIRONMENT, SLEEPER, finding, paced_add

SMALL = ["--arg=n=1000", "--runs=10"]
GPUS = H100_ENVIRONMENT | {"WARPGAUGE_ENGINE_DEVICES": "2"}


@pytest.fixture(scope="module")
def cluster():
    with Slurm() as running:
        yield running


@pytest.fixture
def slurm(cluster, bench):
    with cluster.lent_to(bench):
        yield cluster


def start_sleeper(bench, **keys):
    sign = bench.folder / "sign"
    bench.configure({"name": "hpc", "provider": "slurm", "engine": "cpu", "env": {"SIGN": str(sign)}} | keys)
    process = bench.start("test", bench.write("sleeps.cu", SLEEPER), "--timeout=500")
    wait_until(sign.exists, "the program to start")
    return process


def test_many_files_become_an_array_with_the_targets_keys(bench, slurm):
    keys = {"partition": "usual", "account": "a b", "gres": "gpu:1", "constraint": "hopper", "time": "7", "array": 3}
    bench.configure(
        {"name": "hpc", "provider": "slurm", "env": GPUS, "sbatch_options": ["--comment=it's; ours"]} | keys
    )
    names = [bench.write(f"k{i}.cu", paced_add(1 + i)) for i in range(4)]
    answer = bench.run("test", *names, *SMALL)
    assert (answer.status, len(answer.json["connections"])) == (0, 3), answer
    assert [(each["file"], round(each["timing"]["median_ns"] / 7008)) for each in answer.json["results"]] == [
        (name, 1 + i) for i, name in enumerate(names)
    ]
    jobs = [job for job in slurm.ask("scontrol", "-o", "show", "job").splitlines() if "ArrayTaskId" in job]
    assert len(jobs) == 3
    for words in "Account=a b", "Features=hopper", "TimeLimit=00:07:00", "gpu:1", "Comment=it's; ours":
        assert all(words in job for job in jobs), jobs


def test_a_login_node_is_reached_over_one_connection(bench, slurm):
    with Sshd(bench.folder / "login", SLURM_CONF=slurm.config) as login:
        del bench.environment["SLURM_CONF"]
        with tempfile.TemporaryDirectory() as short:
            bench.environment["TMPDIR"] = short
            bench.configure(login.target("hpc", provider="slurm", env=GPUS))
            assert bench.test(paced_add(1), *SMALL).result["timing"]["samples"] == 10
            assert login.logins == 1
            (facts,) = bench.run("check").json["targets"]
    assert facts["ok"] and "a job would start at" in facts["queue"]


def test_what_slurm_refuses_or_never_starts_is_said(bench, slurm):
    bench.configure({"name": "hpc", "provider": "slurm", "partition": "--help"})
    assert "invalid partition" in finding(bench.test(paced_add(1)).result, "target-failed")["message"].lower()
    assert bench.run("check").status == 3
    bench.configure({"name": "hpc", "provider": "slurm", "partition": "closed", "queue_timeout": 2})
    assert "did not start in 2 s" in finding(bench.test(paced_add(1)).result, "target-failed")["message"]


def wrap(bench, name, script):
    """Puts a script ahead of Slurm's program, which it knows as $real."""
    path = bench.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{script}\n")
    path.chmod(0o755)
    bench.environment["PATH"] = f"{path.parent}:{os.environ['PATH']}"


def test_the_variables_of_an_outer_job_and_of_the_user_change_nothing(bench, slurm):
    bench.environment |= {"SLURM_JOB_ID": "9999", "SLURM_GPUS": "2", "SRUN_CPUS_PER_TASK": "4", "SLURM_LABELIO": "1"}
    bench.environment |= {"SQUEUE_NAMES": "other", "SCANCEL_NAME": "other"}
    bench.configure({"name": "hpc", "provider": "slurm", "env": GPUS})
    answer = bench.test(paced_add(1), *SMALL)
    assert answer.status == 0, answer


def test_a_job_whose_answer_was_lost_is_cancelled(bench, slurm):
    wrap(
        bench,
        "sbatch",
        '$real "$@" > "$0.id"; echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1',
    )
    bench.configure({"name": "hpc", "provider": "slurm", "partition": "closed"})
    assert "timed out" in finding(bench.test(paced_add(1)).result, "target-failed")["message"]
    assert int((bench.folder / "bin/sbatch.id").read_text()) > 0 and slurm.queue() == []


def test_a_long_wait_outlasts_a_controller_that_is_busy_now_and_then(bench, slurm):
    wrap(
        bench,
        "squeue",
        'rm "$0.turn" 2>/dev/null && exec $real "$@"; touch "$0.turn"; echo "Socket timed out" >&2; exit 1',
    )
    bench.configure({"name": "hpc", "provider": "slurm", "partition": "closed", "queue_timeout": 5})
    assert "did not start in 5 s" in finding(bench.test(paced_add(1)).result, "target-failed")["message"]


def test_an_interrupt_cancels_a_queued_job(bench, slurm):
    bench.configure({"name": "hpc", "provider": "slurm", "partition": "closed"})
    process = bench.start("test", bench.write("add.cu", paced_add(1)))
    wait_until(slurm.queue, "the job")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)
    assert (process.returncode, slurm.queue()) == (130, [])


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_running_job_ends_with_its_client(bench, slurm, sent, status):
    process = start_sleeper(bench)
    process.send_signal(sent)
    process.communicate(timeout=30)
    assert process.returncode == status


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("scancel {job}", "was cancelled"),
        ("scontrol update job={job} EndTime=now+1", "ran past its time limit"),
        ("sbatch -p urgent -c 4 -o /dev/null --wrap=true", "was preempted"),
        ("scontrol update node=node state=down reason=test", "lost its node"),
    ],
)
def test_a_job_that_ends_early_is_no_success(bench, slurm, event, words):
    process = start_sleeper(bench)
    slurm.ask(*event.format(job=slurm.queue()[0].split()[0]).split())
    shown, _ = process.communicate(timeout=90)
    slurm.ask("scontrol", "update", "node=node", "state=resume")
    assert process.returncode == 3 and words in shown, shown
    slurm.await_idle()


@pytest.mark.parametrize(
    "scripts",
    [
        {"srun": 'echo "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=1.0." >&2; exit 1'},
        {"srun": 'echo "srun: error: node: task 0: Out Of Memory" >&2; exit 1'},
        {"srun": "exit 137", "scontrol": '$real "$@" | sed s/JobState=RUNNING/JobState=OUT_OF_MEMORY/'},
        {"srun": "exit 137", "scontrol": "exit 1", "sacct": "echo OUT_OF_MEMORY"},
    ],
    ids=["step", "task", "job", "forgotten job"],
)
def test_a_job_out_of_memory_is_told_to_ask_for_more(bench, slurm, scripts):
    """This cluster has no cgroups to enforce a limit, so scripts say what Slurm's programs would."""
    for name, script in scripts.items():
        wrap(bench, name, script)
    bench.configure({"name": "hpc", "provider": "slurm", "engine": "cpu"})
    found = finding(bench.test(paced_add(1)).result, "target-failed")
    assert "ran out of memory" in found["message"] and '"mem"' in found["hint"]
