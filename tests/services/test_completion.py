"""Tab, pressed in the real shells on a terminal."""

import os
import pty
import re
import select
import signal
import time
from contextlib import contextmanager

import pytest
from manual import all_commands
from workbench import PROGRAM

SHELLS = {
    "bash": (["bash", "--norc"], "source <(warpgauge completion bash)"),
    "zsh": (["zsh", "-f"], "bindkey -e; autoload compinit; compinit -u -D; source <(warpgauge completion zsh)"),
    "zsh, from fpath": (
        ["zsh", "-f"],
        "bindkey -e; warpgauge completion zsh >_warpgauge; fpath+=$PWD; autoload compinit; compinit -u -D",
    ),
    "fish": (["fish", "--no-config"], "warpgauge completion fish | source"),
}


@contextmanager
def shell(bench, name):
    """Yields a function that types keys, then has the shell print the line that they made."""
    arguments, set_up = SHELLS[name]
    environment = bench.environment | {"HOME": str(bench.folder), "TERM": "xterm"}
    environment["PATH"] = f"{PROGRAM.parent}:{environment['PATH']}"
    process, terminal = pty.fork()
    if process == 0:
        os.chdir(bench.folder)
        os.execvpe(arguments[0], arguments, environment)

    def line_after(keys):
        os.write(terminal, f"{keys}\x01printf '<%s>' \x05; echo '' $PWD\r".encode())
        shown, deadline = "", time.monotonic() + 60
        while not (printed := re.search(rf"((?:<[^<>%]*>)+) {bench.folder}\r\n", shown)):
            assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], shown
            shown += os.read(terminal, 65536).decode(errors="replace")
        return printed[1][1:-1].split("><")

    try:
        os.write(terminal, f"{set_up}\r".encode())
        line_after("ready")
        yield line_after
    finally:
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
        os.close(terminal)


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(bench, name):
    bench.configure({"name": "desk", "provider": "cpu"}, {"name": "odd $(touch ran) one", "provider": "cpu"})
    bench.write("other.yml", "targets: [{name: lab, provider: cpu}]")
    bench.write("my kernel.cu", "")
    bench.write("outcome.txt", "")
    bench.write("outputs/keep", "")
    run = bench.run("runs", "log", "serve").json["run_id"]
    with shell(bench, name) as line_after:
        for typed, completed in {
            "doc": ["doctor"],
            "--json slu\tsub": ["--json", "slurm", "submit"],
            "benchmark gap": ["benchmark", "gap-analysis"],
            "benchmark vl": ["benchmark", "vllm"],
            "test --refe": ["test", "--reference"],
            "test --mode su": ["test", "--mode", "sustained"],
            "test --mode=su": ["test", "--mode=sustained"],
            "test --mutate my": ["test", "--mutate", "my kernel.cu"],
            "test --config=oth": ["test", "--config=other.yml"],
            "test --runs my": ["test", "--runs", "my"],
            "test -t de": ["test", "-t", "desk"],
            "test -t od": ["test", "-t", "odd $(touch ran) one"],
            "check -c other.yml --target la": ["check", "-c", "other.yml", "--target", "lab"],
            "runs show ": ["runs", "show", run],
            "runs list --alias s": ["runs", "list", "--alias", "serve"],
            "playbooks uncoa": ["playbooks", "uncoalesced"],
        }.items():
            assert line_after(f"warpgauge {typed}\t") == ["warpgauge", *completed], typed
        assert line_after("warpgauge test -o out\t")[-1].rstrip("/") == "outputs"
    assert not (bench.folder / "ran").exists()


def test_every_command_and_flag_is_offered(bench):
    def offered(*words):
        return {line.split("\t")[0] for line in bench.plain("--complete", *words).stdout.splitlines()}

    bench.write("gpuci.yml", "targets: [broken")
    assert offered("test", "--target", "") == {"cpu", "local"}
    for name, command in all_commands().items():
        *group, last = name.split()
        assert last in offered(*group, "")
        flags = {f"--{each['name']}" for each in command["parameters"] if not each["positional"]}
        assert offered(*name.split(), "--") == flags | {"--json", "--verbose", "--help"}
    assert offered("slurm", "") == {"submit", "status", "collect"}
    assert offered("exec", "--", "./app", "--") == {":files"}
