"""Chooses nvcc's flags, and those of the C++ compiler when it builds the host half of a CUDA source."""

import os
import re

import torch

# PyTorch defines these for every CUDA source, so code that is written for it may depend on them.
HALF_MACROS = [
    f"-D__CUDA_NO_{name}__"
    for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
]
ARCHITECTURE_OPTIONS = {"-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"}
HOST_OPTIONS = {"-Xcompiler", "--compiler-options"}
PREPROCESSOR_OPTIONS = {"-D", "-U", "-I", "-isystem"}
SHORT_NAMES = {"--std": "-std", "--define-macro": "-D", "--include-path": "-I", "--optimize": "-O"}
# A source that is built with one of these cannot be split, because they change how nvcc treats its host code.
WHOLE_SOURCE_OPTIONS = re.compile(
    r"-include|--pre-include|-ccbin|--compiler-bindir|--?default-stream|-optf|--options-f"
)
WITH_VALUE = ARCHITECTURE_OPTIONS | HOST_OPTIONS | PREPROCESSOR_OPTIONS | {*SHORT_NAMES, "-std", "-Xptxas", "-Xcudafe"}


def on_engine() -> bool:
    return "WARPGAUGE_ENGINE_REPORT" in os.environ


def options_of(flags: list[str]) -> list[tuple[str, str, list[str]]]:
    """Returns the name, the value and the words of each of nvcc's options."""
    options = []
    words = iter(flags)
    for word in words:
        if word in WITH_VALUE:
            name, value = word, next(words, "")
            options.append((SHORT_NAMES.get(name, name), value, [word, value]))
        else:
            name, value = (word[:2], word[2:]) if re.match(r"-[DUIO]", word) else word.partition("=")[::2]
            options.append((SHORT_NAMES.get(name, name), value, [word]))
    return options


def newest_architecture_in(flags: list[str]) -> int:
    values = " ".join(value for name, value, _ in options_of(flags) if name in ARCHITECTURE_OPTIONS)
    return max(map(int, re.findall(r"(?:sm|compute)_(\d+)", values)), default=0)


def device_architectures() -> list[int]:
    if on_engine():
        capabilities = [torch.cuda.get_device_capability()]
    else:
        capabilities = [torch.cuda.get_device_capability(index) for index in range(torch.cuda.device_count())]
    return sorted({10 * major + minor for major, minor in capabilities})


def architecture_flags(flags: list[str]) -> list[str]:
    """The engine runs only the PTX. Machine code is built for it too, because some errors come only from ptxas."""
    if not on_engine() and any(name in ARCHITECTURE_OPTIONS for name, _, _ in options_of(flags)):
        return []
    listed = re.findall(r"(\d+)\.(\d[af]?)", "" if on_engine() else os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
    numbers = [major + minor for major, minor in listed] or list(map(str, device_architectures()))
    if on_engine():
        # An extension that names the modelled GPU's own target, such as sm_90a, may need its instructions.
        named = " ".join(value for name, value, _ in options_of(flags) if name in ARCHITECTURE_OPTIONS)
        numbers = [f"{number}a" if re.search(rf"_{number}[af]", named) else number for number in numbers]
    machine_code = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]
    return machine_code + [f"-gencode=arch=compute_{number},code=compute_{number}" for number in numbers[-1:]]


def for_nvcc(flags: list[str], standard: str) -> list[str]:
    options = options_of(flags)
    kept = [word for name, _, words in options if not (on_engine() and name in ARCHITECTURE_OPTIONS) for word in words]
    names = {name for name, _, _ in options}
    result = [*HALF_MACROS, "--expt-relaxed-constexpr", "-Xcompiler=-fPIC", *architecture_flags(flags), *kept]
    result += [] if "-std" in names else [standard]
    result += [] if names & {"-G", "--device-debug", "-lineinfo", "--generate-line-info"} else ["-lineinfo"]
    return result + (["-ccbin", os.environ["CC"]] if os.environ.get("CC") and "-ccbin" not in names else [])


def for_host_half(flags: list[str]) -> list[str] | None:
    """Returns None if the flags rule out splitting."""
    injected = [os.environ.get(name, "") for name in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")]
    flags = [*injected[0].split(), *flags, *injected[1].split()]
    result = list(HALF_MACROS)
    for name, value, _ in options_of(flags):
        if WHOLE_SOURCE_OPTIONS.match(name):
            return None
        if name in HOST_OPTIONS:
            result += re.split(r"[,\s]+", value.strip())
        elif name in PREPROCESSOR_OPTIONS or name == "-O":
            result += [name + each for each in value.split(",")]
        elif name == "-std":
            result.append(f"-std={value}")
    return result
