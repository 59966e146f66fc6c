"""Returns the library of a recipe from the cache, or compiles and links it."""

import os
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..report import Problem
from . import cache, cuda_flags
from .diagnostics import first_error
from .errors import BuildError
from .precompiled import Precompiled
from .recipe import Recipe
from .toolchain import find_toolchain, run
from .units import CompileError, Context, Unit


def library_of(recipe: Recipe, verbose: bool) -> Path:
    toolchain = find_toolchain(recipe.with_cuda)
    has_kernels = any(source.is_cuda for source in recipe.sources)
    nvcc_flags = cuda_flags.for_nvcc(recipe.cuda_flags, toolchain.standard) if has_kernels else []
    # The headers are part of the key too, because a new one can hide the one that an earlier build has read.
    headers = [recipe.included_headers(source) for source in recipe.sources]
    builder = [cache.builder_digest("*.py"), cache.builder_digest("include/*/*")]
    key = cache.digest(recipe, headers, nvcc_flags, cuda_flags.on_engine(), toolchain.identity(), builder)
    entry = cache.Entry(key, recipe.name)
    try:
        if not (library := entry.find()):
            with cache.locked(entry.folder / "lock"):
                library = entry.find() or build(Context(recipe, toolchain, nvcc_flags, verbose), entry)
    except OSError as error:
        hint = f"check that {cache.root()} is writable, and that binutils is installed"
        raise Problem("target-failed", f"the extension {recipe.name} cannot be built: {error}", hint) from error
    if verbose:
        print(f"Loading the extension {recipe.name} from {library}", file=sys.stderr)
    return library


def build(context: Context, entry: cache.Entry) -> Path:
    recipe = context.recipe
    with entry.work_folder() as folder:
        cache.prune(entry.folder.parent, cache.KEPT_EXTENSIONS)
        started_ns = folder.stat().st_ctime_ns
        units = [Unit(context, source, folder / str(index)) for index, source in enumerate(recipe.sources)]
        library = folder / "library.so"
        try:
            compile_all(units)
            try:
                link(context, units, library)
            except CompileError as error:
                # A definition may have landed in both halves of a split source, or in neither.
                halved = [unit for unit in units if unit.halves]
                if not halved or "cannot find -l" in error.output:
                    raise
                for unit in halved:
                    unit.halves = None
                compile_all(halved)
                link(context, units, library)
        except CompileError as error:
            raise explained(recipe, error) from None
        if context.verbose:
            print(*(f"Built {unit.describe()}" for unit in units), sep="\n", file=sys.stderr)
        return entry.add(library, linked_files(recipe).union(*(unit.inputs() for unit in units)), started_ns)


def compile_all(units: list[Unit]) -> None:
    jobs = os.environ.get("MAX_JOBS", "")
    failed = threading.Event()

    def compile_one(unit: Unit) -> None:
        try:
            if not failed.is_set():
                unit.build()
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(int(jobs) if jobs.isdigit() and int(jobs) > 0 else len(os.sched_getaffinity(0))) as pool:
        # CUDA sources take longest and hold most errors, so they go first.
        list(pool.map(compile_one, sorted(units, key=lambda unit: not unit.source.is_cuda)))


def link(context: Context, units: list[Unit], library: Path) -> None:
    recipe, toolchain = context.recipe, context.toolchain
    objects = [each for unit in units for each in unit.objects]
    if any(unit.uses_small_binder for unit in units):
        objects.append(Precompiled(toolchain).binding_object(library.parent))
    # GNU ld takes seconds to read the symbols of PyTorch's libraries.
    linker = [f"-fuse-ld={name}" for name in ("lld", "gold") if shutil.which(f"ld.{name}")][:1]
    command = [*toolchain.cxx, "-shared", *linker, *map(str, objects), *toolchain.library_flags(recipe.ldflags)]
    output = run([*command, "-o", str(library)], recipe.directory or library.parent, context.verbose)
    if not output.succeeded:
        raise CompileError(output.text, first_error(output.text, lambda _: False))


def linked_files(recipe: Recipe) -> set[Path]:
    """Returns the objects and archives that the user's flags may link in."""
    base, flags = recipe.directory or Path(), "\0".join(recipe.ldflags)
    folders = [base / each for each in re.findall(r"(?:^|\0)-L\0?([^\0]+)", flags)]
    archives = [f"lib{name}.a" if name[0] != ":" else name[1:] for name in re.findall(r"(?:^|\0)-l\0?([^\0]+)", flags)]
    named = {base / word for word in re.split(r"[\0,]", flags) if word.endswith((".a", ".o"))}
    return {path.absolute() for path in named | {folder / name for folder in folders for name in archives}}


def explained(recipe: Recipe, error: CompileError) -> Exception:
    first = error.first
    if re.search(
        r"unsupported (GNU|clang) version|Unsupported gpu architecture|Failed to preprocess host", error.output
    ):
        hint = "use a newer CUDA toolkit, or name a host compiler that it supports in CC"
        return Problem("target-failed", f"nvcc cannot build the extension {recipe.name}: {first.message}", hint)
    wanted = cuda_flags.newest_architecture_in(recipe.cuda_flags)
    needs_newer = re.search(r"requires \.target|not supported on \.target", error.output)
    if cuda_flags.on_engine() and needs_newer and wanted > cuda_flags.device_architectures()[0]:
        message = (
            f"the extension {recipe.name} needs sm_{wanted}, which is newer than the modelled GPU: {first.message}"
        )
        return Problem("unsupported", message, "name a newer GPU with --gpu, or test it on a GPU")
    place = f"{first.file}:{first.line}: " if first.file else ""
    message = f"Error building extension '{recipe.name}': {place}{first.message}\n{error.output}"
    return BuildError(message, first.file, first.line)
