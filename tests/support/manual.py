"""The program's commands, and the calls of them that the manual shows."""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass, field

from workbench import PROGRAM, ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Shown:
    line: str
    output: list[str] = field(default_factory=list)


def all_commands():
    return {
        each["name"]: each for each in json.loads(subprocess.check_output([PROGRAM, "--help", "--json"]))["commands"]
    }


def fenced(page, *languages):
    return [text for language, text in FENCE.findall((ROOT / page).read_text()) if language in languages]


def shell_blocks(page):
    """Each is a list of commands that follow on one another."""
    blocks = []
    for text in fenced(page, "sh", "bash"):
        lines = [re.sub(r"(^|\s+)#.*", "", line) for line in text.replace("\\\n", "").splitlines()]
        blocks.append([Shown(line) for line in lines if line])
    for text in fenced(page, "console"):
        parts = [part.splitlines() for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
        blocks.append([Shown(line, output) for line, *output in parts])
    return blocks


def inline_calls(page):
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", (ROOT / page).read_text()))
    return [" ".join(span.split()) for span in spans if re.match(r"(source <\()?warpgauge\s", span)]


def is_only_a_form(call, commands):
    """A command's name, or a call with a placeholder."""
    return call.removeprefix("warpgauge ") in commands or re.search(r"\.\.\.|\w\\?\|\w| \[|(?<![=\w])[A-Z]{3,}\b", call)


def assert_is_a_call(line, commands):
    """Where the line calls warpgauge, the command and the flags exist."""
    call = re.search(r"(?:^|\()warpgauge (.*?)(?: -- | [>|]|\)\"?$|$)", line)
    if call is None or call[1] in ("help", "--help", "--version", "--gpu-info"):
        return
    words = shlex.split(call[1].removeprefix("help "))
    name = next((each for each in (" ".join(words[:2]), words[0]) if each in commands), None)
    if name is None:
        assert words[1:] in ([], ["..."]) and any(each.startswith(f"{words[0]} ") for each in commands), line
        return
    known = {"--json", "--verbose", "-v", "--help"}
    for each in commands[name]["parameters"]:
        known |= {f"--{each['name']}", f"-{each['letter']}"}
    assert {word.split("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)} <= known, line
