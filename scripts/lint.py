"""Runs the formatters and linters. Usage: lint.py [--fix] [PATH...]

clang-tidy's passes are cached by the content of the preprocessed source, so only what changed is read again.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "warpgauge-lint"
PYTHON_TOOLS = ROOT / ".deps/venv/bin"


def project_files(paths: list[str], *suffixes: str) -> list[str]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(listing, text=True).splitlines()
    return [name for name in names if name.endswith(suffixes) and Path(name).exists()]


def passes(command: list[str], files: list[str]) -> bool:
    return not files or subprocess.run([*command, *files], check=False).returncode == 0


def tidy_key(entry: dict[str, str], settings: bytes) -> str:
    words = shlex.split(entry["command"])
    output = words.index("-o")
    del words[output : output + 2]
    # Comments stay in, because NOLINT is one.
    source = subprocess.run([*words, "-E", "-P", "-C"], cwd=entry["directory"], capture_output=True, check=False)
    content = settings + " ".join(words).encode() + source.stdout + source.stderr
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).hexdigest()


def tidy_passes(entry: dict[str, str], settings: bytes) -> bool:
    stamp = CACHE / tidy_key(entry, settings)
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option", entry["file"], "--"]
    flags = [word for word in shlex.split(entry["command"])[1:] if word not in (entry["file"], "-Werror")]
    result = subprocess.run([*command, *flags], cwd=entry["directory"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def tidy_all(files: list[str], jobs: int) -> bool:
    entries = {entry["file"]: entry for entry in json.loads((ROOT / "build/compile_commands.json").read_text())}
    # References and benchmark hosts are built at run time, so the build does not know them.
    plain = {"directory": str(ROOT)}
    work = [
        entries.get(path, plain | {"file": path, "command": f"c++ -std=c++20 -o out -c {shlex.quote(path)}"})
        for path in (str(ROOT / name) for name in files)
    ]
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"\n")[0]
    settings = (ROOT / ".clang-tidy").read_bytes() + version
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(lambda entry: tidy_passes(entry, settings), work)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat files, and skip clang-tidy and mypy")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("paths", nargs="*")
    arguments = parser.parse_args()
    os.chdir(ROOT)
    native = project_files(arguments.paths, ".cpp", ".hpp", ".h", ".c", ".cu", ".cuh", ".cl")
    python = project_files(arguments.paths, ".py")
    ruff = str(PYTHON_TOOLS / "ruff")
    if arguments.fix:
        results = [passes(["clang-format", "-i"], native), passes([ruff, "format", "-q"], python)]
        results.append(passes([ruff, "check", "-q", "--fix"], python))
        return 0 if all(results) else 1
    results = [
        passes(["clang-format", "--dry-run", "--Werror"], native),
        passes([ruff, "format", "-q", "--diff"], python),
        passes([ruff, "check", "-q"], python),
        passes([str(PYTHON_TOOLS / "mypy")], [name for name in python if not name.startswith("tests/")]),
        tidy_all([name for name in native if name.endswith(".cpp")], arguments.jobs),
    ]
    print("lint:", "clean" if all(results) else "FAILED")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
