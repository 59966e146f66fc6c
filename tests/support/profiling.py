"""Builds the program of known patterns, and profiles it on the engine or on the stand-in H100."""

import re
from pathlib import Path

from engine_programs import nvcc
from workbench import ROOT, STAND_IN

PATTERNS = ROOT / "tests/gpu/kernels/patterns.cu"
PROFILED = STAND_IN / "profiled"
VENDOR_LIBRARIES = {
    "WARPGAUGE_CUPTI_LIBRARY": str(PROFILED / "libcupti.so.13"),
    "WARPGAUGE_SANITIZER_LIBRARY": str(PROFILED / "libsanitizer-public.so"),
}


def build_patterns(folder, code="compute_80"):
    """With `code` sm_80 it has no PTX. That is written beside it, for the stand-in to run in its place."""
    options = ["-lineinfo", "-Xcompiler", "-g1", f"-I{ROOT / 'include'}", "-gencode", f"arch=compute_80,code={code}"]
    nvcc(*options, "-cudart", "shared", PATTERNS, "-o", folder / code, "--keep", "--keep-dir", folder)
    return folder / code


def line(marker):
    """The end of a place in patterns.cu."""
    lines = PATTERNS.read_text().splitlines()
    (number,) = [i for i, text in enumerate(lines, 1) if re.search(rf"// @{marker}$", text)]
    return f"patterns.cu:{number}"


def short(place):
    return place and Path(place).name


def rows(table, *columns):
    """A set of tuples, with each place cut to its file's name."""
    return {tuple(short(row[c]) if c.endswith(("place", "line")) else row[c] for c in columns) for row in table}


def use_profiled_h100(bench, gpus=1):
    bench.use_h100(gpus=gpus)
    bench.environment |= VENDOR_LIBRARIES


def on_h100(program, *arguments, **script):
    """The command for a program on the stand-in. Each keyword NAME becomes the variable STANDIN_NAME."""
    settings = [f"STANDIN_{name.upper()}={value}" for name, value in script.items()]
    return [
        "env",
        f"LD_LIBRARY_PATH={PROFILED}",
        f"STANDIN_TWIN={program.parent / 'patterns.ptx'}",
        *settings,
        program,
        *arguments,
    ]
