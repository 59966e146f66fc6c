"""Reads the faults that the comments in tests/corpus mark."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from workbench import ROOT

CORPUS = ROOT / "tests/corpus"


@dataclass
class Fault:
    name: str = ""
    kinds: tuple = ()  # Where there are several, the schedule decides which is found.
    places: set = field(default_factory=set)


def read_faults(source):
    faults = [Fault()]
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if marker := re.search(r"// fault: ([a-z-]+(?: or [a-z-]+)*)", line):
            faults[-1].kinds = tuple(marker[1].split(" or "))
            faults[-1].places.add((source.name, number))
        if case := re.match(r"CASE\((\w+)\)", line):
            faults[-1].name = case[1]
        if line == "}" and faults[-1].name:
            faults.append(Fault())
    return faults[:-1]


def place_of(record):
    return Path(record["file"] or "").name, record["line"]
