"""Checks that each #include goes down the layers of docs/architecture.md."""

import re
from pathlib import PurePosixPath

# From the top. The folders of one row do not know each other.
ROWS = [
    {"cli"},
    {"mcp"},
    {"ops"},
    {"report", "advice"},
    {"kernel", "suite", "trace", "serve", "profile", "analyzers"},
    {"target", "store"},
    {"engine"},
    {"ptx"},
    {"model"},
    {"stats"},
    {"base"},
]
DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row}
# All that the two sides may know of each other.
SHARED_BY_DEVICE = ("protocol/", "agent/record.hpp", "probes/state.hpp")
SHARED_WITH_DEVICE = ("base/", "stats/", "ptx/", "engine/cuda/core/observer.hpp", "engine/cuda/image/")
DEVICE_FOLDERS = {"agent", "probes", "protocol", "runner", "sections", "suite", "timing"}


def objection(file: str, included: str) -> str | None:
    side, layer = PurePosixPath(file).parts[:2]
    other = included.split("/")[0]
    if side == "device":
        is_own = other in DEVICE_FOLDERS or other not in DEPTH
        return None if is_own or included.startswith(SHARED_WITH_DEVICE) else "device/ may not need it on a target"
    if layer not in DEPTH:
        return f"{layer}/ is in no row of scripts/layers.py"
    if other in DEPTH:
        return None if other == layer or DEPTH[other] > DEPTH[layer] else f"{other}/ is not below {layer}/"
    return "it is private to device/" if other in DEVICE_FOLDERS and not included.startswith(SHARED_BY_DEVICE) else None


def violations(file: str, text: str) -> list[str]:
    """`file` is relative to the checkout."""
    if not file.startswith(("src/", "device/")):
        return []
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        if (include := re.match(r'#include "(.+)"', line)) and (why := objection(file, include[1])):
            found.append(f"{file}:{number}: includes {include[1]}, but {why}")
    return found
