"""A file is built as its project builds it, and what this machine lacks never fails it."""

import json
import subprocess
from pathlib import Path

import pytest
from workbench import INDEX, VECTOR_ADD, finding, kinds


def scale_kernel(head="", factor="FACTOR"):
    return f"{head}\n__global__ void scale(float* x, int n) {{\n  {INDEX}\n  if (i < n) x[i] *= {factor};\n}}\n"


def program(head, condition):
    """It launches a kernel, and exits with 0 if `condition` holds."""
    return f"""{head}
__global__ void nothing() {{}}
int main() {{
  nothing<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess && ({condition}) ? 0 : 7;
}}
"""


def write_project(bench, files):
    (bench.folder / "project/.git").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        bench.write(f"project/{name}", text)
    return bench.folder / "project"


def check(bench, path, *flags):
    return bench.run("test", f"project/{path}", *flags)


def flags_of(answer):
    assert answer.status == 0, answer
    return answer.result["build"]["flags"]


def missing(answer):
    """The message and the hint of the finding that withheld the verdict."""
    assert (answer.status, kinds(answer.result)) == (3, {"missing-dependency"}), answer
    found = finding(answer.result, "missing-dependency")
    return f"{found['message']}\n{found['hint']}"


def mistake(answer):
    assert answer.status == 1, answer
    error = finding(answer.result, "compile-error")
    return Path(error["file"]).name, error["line"]


# Include folders from the project's layout


def test_headers_are_found_in_the_project_and_serve_the_reference_too(bench):
    root = write_project(
        bench,
        {
            "apps/demo/scale.cu": scale_kernel("#include <maths/factor.h>"),
            "apps/demo/ref.cpp": "#include <maths/factor.h>\n"
            "void reference(float* x, int n) { for (int i = 0; i < n; ++i) x[i] *= FACTOR; }",
            "include/maths/factor.h": '#include "two.h"\n#define FACTOR TWO\n',
            "third_party/numbers/two.h": "#define TWO 2.0f\n",
            "apps/other/maths/factor.h": "#error This one belongs to another program.\n",
            ".venv/include/two.h": "#error Hidden folders are not searched.\n",
        },
    )
    answer = check(bench, "apps/demo/scale.cu", "--reference=project/apps/demo/ref.cpp")
    assert flags_of(answer) == [f"-I{root}/include", f"-I{root}/third_party/numbers"]

    bench.write("project/apps/demo/include/maths/factor.h", "#define FACTOR 3.0f\n")
    assert flags_of(check(bench, "apps/demo/scale.cu")) == [f"-I{root}/apps/demo/include"]


def test_a_projects_own_cuda_h_and_time_h_do_not_replace_the_real_ones(bench):
    write_project(
        bench,
        {
            "kernels/scale.cu": scale_kernel('#include <cuda.h>\n#include <ctime>\n#include "cuda.h"\nCUresult r;'),
            "src/cuda.h": "#define FACTOR 2\n",
            "src/time.h": "#error This is not the system's.\n",
        },
    )
    assert check(bench, "kernels/scale.cu").status == 0


def test_equally_near_headers_that_differ_are_not_guessed_between(bench):
    root = write_project(
        bench,
        {
            "a/scale.cu": scale_kernel('#include "factor.h"'),
            "b/factor.h": "#define FACTOR 2\n",
            "c/factor.h": "#define FACTOR 3\n",
        },
    )
    assert "project/b and project/c" in missing(check(bench, "a/scale.cu"))
    bench.write("project/a/Makefile", "NVCCFLAGS = -I../c\n")
    assert flags_of(check(bench, "a/scale.cu")) == [f"-I{root}/c"]


def test_the_search_stays_inside_the_project(bench):
    write_project(bench, {"scale.cu": scale_kernel('#include "factor.h"')})
    bench.write("include/factor.h", "#define FACTOR 2\n")
    assert "factor.h" in missing(check(bench, "scale.cu"))


def test_a_project_without_a_repository_and_with_an_awkward_name(bench):
    root = "my, $project `touch marker`"
    bench.write(f"{root}/include/factor.h", "#define FACTOR 2\n")
    assert bench.run("test", bench.write(f"{root}/src/scale.cu", scale_kernel("#include <factor.h>"))).status == 0
    assert not (bench.folder / "marker").exists()


# compile_commands.json


def write_database(root, entries, folder="build"):
    commands = [{"directory": str(root / folder), **entry} for entry in entries]
    (root / folder).mkdir(parents=True, exist_ok=True)
    (root / folder / "compile_commands.json").write_text(json.dumps(commands, indent=1))


def test_the_compilation_database_gives_flags_and_the_users_win(bench):
    checks = "static_assert(__cplusplus > 201703 && sizeof(NAME) == 7 && FORCED == 1);"
    root = write_project(
        bench,
        {
            "src/scale.cu": scale_kernel(f"#include <factor.h>\n{checks}", "FACTOR * TILE"),
            "src/unlisted.cuh": scale_kernel("#include <factor.h>"),
            "src/near/factor.h": "#error The database names another one.\n",
            "far/away/factor.h": "#define FACTOR 2\n",
            "forced.h": "#define FORCED 1\n",
            "build/release/includes.rsp": '-I"../../far/away"\r\n',
        },
    )
    command = (
        r"/opt/cuda/bin/nvcc -forward-unknown-to-host-compiler --options-file includes.rsp -DTILE=16 -DNDEBUG "
        r"-DNAME='\"a,b $c\"' -include ../../forced.h -std=gnu++20 -arch=sm_52 -Wall -x cu -c ../../src/scale.cu -o x.o"
    ).replace(r"\"", '"')
    write_database(root, [{"file": "../../src/scale.cu", "command": command}], "build/release")
    flags = flags_of(check(bench, "src/scale.cu", "--nvcc-flag=-DTILE=32"))
    assert flags[:2] == ["-DTILE=32", f"-I{root}/far/away"]
    assert not {"-DTILE=16", "-DNDEBUG", "-Wall"} & set(flags)
    assert f"-I{root}/far/away" in flags_of(check(bench, "src/unlisted.cuh"))


def test_an_unlisted_file_does_not_fail_for_another_files_macro(bench):
    root = write_project(bench, {"add.cu": VECTOR_ADD, "other.cu": ""})
    write_database(root, [{"file": "../other.cu", "command": "nvcc -DN=1024 -c ../other.cu"}])
    assert flags_of(check(bench, "add.cu")) == []


def test_a_host_entry_is_used_only_when_the_file_needs_it(bench):
    root = write_project(bench, {"add.cu": VECTOR_ADD, "scale.cu": scale_kernel(), "main.cpp": ""})
    write_database(root, [{"file": "../main.cpp", "arguments": ["g++", "-D", "FACTOR=2", "-c", "../main.cpp"]}])
    assert flags_of(check(bench, "add.cu")) == []
    assert flags_of(check(bench, "scale.cu")) == ["-DFACTOR=2"]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('[\n{"file": "add.cu", "command": "nvcc"},\n{"file": "b.cu", "comm', ":3"),
        ('[\n\n{"file": "add.cu"}]', ":3"),
        ('[{"file": "add.cu", "command": "nvcc \'"}]', ":1"),
        ("{}", ":1"),
    ],
)
def test_a_malformed_database_is_reported_with_its_place(bench, text, place):
    write_project(bench, {"add.cu": VECTOR_ADD, "compile_commands.json": text})
    assert f"project/compile_commands.json{place}" in check(bench, "add.cu").refusal()


# Flags that the compiler asks for


def test_the_flags_that_nvcc_asks_for_are_added(bench):
    source = """#include <concepts>
constexpr int twice(std::integral auto x) { return 2 * x; }
template <class F> __global__ void apply(F f) { f(); }
void launch() { apply<<<1, 1>>>([] __device__() {}); }
__global__ void fill(int* out) {
  asm volatile("fence.proxy.async;");
  out[threadIdx.x] = twice(threadIdx.x);
}
"""
    answer = bench.test(source, "--kernel=fill")
    assert set(flags_of(answer)) == {"-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr"}
    assert answer.result["build"]["architecture"] == "sm_90a"


def test_a_users_flag_is_never_replaced(bench):
    source = scale_kernel("consteval int two() { return 2; }", "2")
    assert mistake(bench.test(source, "--nvcc-flag=-std=c++17")) == ("kernel.cu", 1)


def test_an_architecture_that_the_engine_lacks_gives_no_verdict(bench):
    answer = bench.test('__global__ void k() {\n  asm volatile("tcgen05.fence::before_thread_sync;");\n}\n')
    assert (answer.status, finding(answer.result, "unsupported")["line"]) == (3, 2)


@pytest.mark.parametrize(
    ("script", "text", "head", "flag"),
    [
        ("Makefile", "SIZE ?= 4\nNVCCFLAGS += -DFACTOR=$(SIZE) -DOTHER\n", "", "-DFACTOR=4"),
        (
            "CMakeLists.txt",
            "target_compile_definitions(app\n  PRIVATE FACTOR=5)\n",
            "#ifndef FACTOR\n#error Set FACTOR.\n#endif",
            "-DFACTOR=5",
        ),
        ("Makefile", "ifeq ($(GPU), 1)\nFLAGS+= -DGPU\nendif\n", "#ifdef GPU\n#define FACTOR 2\n#endif", "-DGPU"),
        ("notes.txt", "", "// Build with: nvcc -DFACTOR=6 scale.cu", "-DFACTOR=6"),
    ],
)
def test_a_macro_is_read_from_the_projects_build_files(bench, script, text, head, flag):
    write_project(bench, {script: text, "src/scale.cu": scale_kernel(head)})
    assert flags_of(check(bench, "src/scale.cu")) == [flag]


def test_a_file_that_is_empty_without_a_macro(bench):
    write_project(bench, {"Makefile": "FLAGS = -DUSE_CUDA\n", "add.cu": f"#ifdef USE_CUDA\n{VECTOR_ADD}#endif\n"})
    assert flags_of(check(bench, "add.cu")) == ["-DUSE_CUDA"]


# What is missing, and what is wrong


@pytest.mark.parametrize(
    ("head", "words"),
    [
        ("#include <nowhere/absent.h>", ["nowhere/absent.h", "--nvcc-flag=-I"]),
        ("#ifndef __CUDA_ARCH__\n#include <absent.h>\n#endif\nint main() {}", ["absent.h"]),
        ("#include <torch/extension.h>", ["PyTorch"]),
        ("torch::Tensor forward(torch::Tensor x) { return x; }", ["PyTorch"]),
        ("#if !defined(TILE)\n#error Choose a tile.\n#endif", ["Choose a tile", "-DTILE"]),
        ("int size = GENERATED;", ["Makefile:1", "-DGENERATED="]),
        ("texture<float, 1> t;\n__device__ float f() { return tex1Dfetch(t, 0); }", ["texture reference", "CUDA 11"]),
        ("void convert(double* d) { cudaSetDoubleForHost(d); }", ["cudaSetDoubleForHost", "CUDA 12", "WARPGAUGE_NVCC"]),
        ("__device__ float f(float x) { return __shfl_down(x, 1); }", ["__shfl_down", "_sync"]),
        ("int elsewhere(int);\nint main() { return elsewhere(1); }", ["elsewhere(int)", "--nvcc-flag=FILE"]),
        ("__device__ int far(int);\n__global__ void k(int* x) { *x = far(1); }", ["far", "--nvcc-flag=FILE"]),
        ('extern "C" int cutensorCreate();\nint main() { return cutensorCreate(); }', ["libcutensor", "-LDIR"]),
    ],
)
def test_what_is_missing_is_named_and_gives_no_verdict(bench, head, words):
    write_project(bench, {"Makefile": "FLAGS = -DGENERATED=$(shell ./measure)\n", "a.cu": f"{head}\n{VECTOR_ADD}"})
    said = missing(check(bench, "a.cu"))
    assert all(word in said for word in words), said


def test_a_library_that_the_flags_name_and_is_missing(bench):
    assert "libabsent" in missing(bench.test(program("", "true"), "--nvcc-flag=-labsent"))


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ('#include "factor.h"\nint x = FACTR;', 2),
        ("void wait() { cudaThreadSynchronize(); }\nint f() { return typo; }", 2),
        ("void wait() { cudaDeviceSynchronise(); }", 1),
        ("#define TILE 3\n#if TILE % 4\n#error TILE must be a multiple of 4.\n#endif", 3),
        ("#ifndef FAST\nint x = typo;\n#endif", 2),
    ],
)
def test_a_mistake_still_fails(bench, head, line):
    files = {"Makefile": "FLAGS = -DFAST\n", "include/factor.h": "#define FACTOR 2\n", "a.cu": f"{head}\n{VECTOR_ADD}"}
    write_project(bench, files)
    assert mistake(check(bench, "a.cu")) == ("a.cu", line)


# Fragments and other sources

FRAGMENT = "__global__ void scale(real* x, int n) {\n  " + INDEX + "\n  if (i < n) x[i] *= FACTOR;\n}\n"


def test_a_fragment_is_built_in_its_includers_context(bench):
    write_project(
        bench,
        {
            "main.cu": '#include "types.h"\n#include "parts/all.cu"\nint main() { cudaSetDoubleForHost(0); }\n',
            "types.h": "typedef float real;\n",
            "parts/all.cu": "#define FACTOR 2\n__global__ void other() {}\n"
            '#if 1\nnamespace app {\n#include "scale.cu"\n}\n#endif\n',
            "parts/scale.cu": FRAGMENT,
        },
    )
    answer = check(bench, "parts/scale.cu")
    assert (answer.status, list(answer.by_kernel)) == (0, ["app::scale"]), answer

    bench.write("project/parts/scale.cu", FRAGMENT.replace("if (i < n) ", ""))
    overrun = finding(check(bench, "parts/scale.cu").result, "out-of-bounds")
    assert (overrun["file"], overrun["line"]) == ("project/parts/scale.cu", 3)
    bench.write("project/parts/scale.cu", FRAGMENT.replace("x[i]", "y[i]"))
    assert mistake(check(bench, "parts/scale.cu")) == ("scale.cu", 3)
    bench.write("project/parts/scale.cu", FRAGMENT)
    bench.write("project/types.h", "#include <absent.h>\n")
    assert "absent.h" in missing(check(bench, "parts/scale.cu"))


def test_a_device_function_from_another_source(bench):
    write_project(
        bench,
        {
            "scale.cu": scale_kernel("__device__ float factor();", "factor()"),
            "factor.cu": "__device__ float factor() { return 2; }\n__global__ void unrelated() {}\n",
        },
    )
    answer = check(bench, "scale.cu")
    assert (answer.status, list(answer.by_kernel)) == (0, ["scale"]), answer


def test_a_program_is_linked_with_the_sources_that_it_needs(bench):
    root = write_project(
        bench,
        {
            "app/main.cu": program('namespace gold { int sum(int); }\nextern "C" int one;', "gold::sum(one) == 3"),
            "app/gold.cpp": '#include "two.h"\nnamespace gold {\nint sum(int x) { return x + two(); }\n}\n',
            "app/other_program.cpp": "namespace gold { int sum(int) { return 0; } }\nint main() {}\n",
            "app/unused.cpp": "This does not compile.\n",
            "common/two.h": '#ifdef __cplusplus\nextern "C"\n#endif\nint two(void);\n',
            "common/two.c": "int one = 1;\nint two(void) { int class = 2; return class; }\n",
            "cousin/two_again.c": "int two(void) { return 0; }\n",
        },
    )
    assert set(flags_of(check(bench, "app/main.cu"))) == {f"{root}/app/gold.cpp", f"{root}/common/two.c"}
    bench.write("project/common/two.c", "int one = 1;\nint two(void) { return 5; }\n")
    assert kinds(check(bench, "app/main.cu").result) == {"program-failed"}
    bench.write("project/app/gold.cpp", "namespace gold {\nint sum(int x) { return y; }\n}\n")
    assert mistake(check(bench, "app/main.cu")) == ("gold.cpp", 2)


def test_rival_sources_are_settled_by_the_user_or_the_database(bench):
    sources = {"main.cu": program("int answer();", "answer() == 2")}
    root = write_project(bench, sources | {f"v{n}.cpp": f"int answer() {{ return {n}; }}" for n in (1, 2)})
    assert "project/v1.cpp, project/v2.cpp" in missing(check(bench, "main.cu"))
    assert check(bench, "main.cu", "--nvcc-flag=project/v2.cpp").status == 0
    targets = {"main.cu": "app", "v1.cpp": "old", "v2.cpp": "app"}
    entries = [{"file": f"../{f}", "command": f"c++ -c ../{f} -o CMakeFiles/{t}.dir/x.o"} for f, t in targets.items()]
    write_database(root, entries)
    assert check(bench, "main.cu").status == 0


def test_device_code_that_spans_sources_is_compiled_separately(bench):
    main = """extern __device__ int base;
__global__ void fetch(int* out) { *out = base; }
int main() {
  int* out;
  cudaMallocManaged(&out, sizeof(int));
  fetch<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  return *out != 41;
}
"""
    write_project(bench, {"main.cu": main, "base.cu": "__device__ int base = 41;\n"})
    assert "-rdc=true" in flags_of(check(bench, "main.cu"))


def test_the_libraries_that_a_program_calls_are_linked(bench):
    head = """#include <cublas_v2.h>
#include <cuda.h>
#include <omp.h>
int threads() {
  int count = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  count = omp_get_num_threads();
  return count;
}
cublasHandle_t handle;"""
    answer = bench.test(program(head, "!cuInit(0) && !cublasCreate(&handle) && threads() == 2"))
    assert set(flags_of(answer)) == {"-Xcompiler=-fopenmp", "-lcublas", "-lcuda"}


def test_a_library_that_has_only_a_versioned_name(bench):
    (bench.folder / "wheel").mkdir()
    source = bench.write("wheel/lib.c", "int cutensorGetVersion(void) { return 2; }")
    library = ["-shared", "-fPIC", "-Wl,-soname,libcutensor.so.2", "-o", "wheel/libcutensor.so.2"]
    subprocess.run(["gcc", source, *library], cwd=bench.folder, check=True)
    text = program('extern "C" int cutensorGetVersion();', "cutensorGetVersion() == 2")
    assert "-lcutensor" in flags_of(bench.test(text, "--nvcc-flag=-Lwheel"))


# Awkward names


def test_an_awkward_temporary_folder(bench):
    awkward = bench.folder / "a,b $c"
    awkward.mkdir()
    bench.environment["TMPDIR"] = str(awkward)
    assert bench.test(VECTOR_ADD).status == 0
    assert bench.test(program("", "true")).status == 0


def test_a_quote_in_the_files_name(bench):
    bench.write("factor.h", "#define FACTOR 2\n")
    source = scale_kernel('#include "factor.h"')
    assert bench.run("test", bench.write('a"b.cu', source)).status == 0
    unguarded = bench.run("test", bench.write('a"b.cu', source.replace("if (i < n) ", "")))
    assert [finding(unguarded.result, "out-of-bounds")[key] for key in ("file", "line")] == ['a"b.cu', 4]
    assert mistake(bench.run("test", bench.write('a"b.cu', source.replace("x[i]", "y[i]")))) == ('a"b.cu', 4)
    assert bench.run("test", bench.write('a"b.cu', program("", "true"))).status == 0


# The cache

GOOD, BAD = "#define OK 1\n", "#define OK 0\n"
NEEDS_OK = f"static_assert(OK);\n{VECTOR_ADD}"
OPTIONAL = "#if __has_include({0})\n#include {0}\n#else\n#define OK 1\n#endif\n"


@pytest.mark.parametrize(
    ("head", "flags", "before", "change"),
    [
        (
            "",
            ["--options-file=flags.txt"],
            {"flags.txt": "-optf more.txt", "more.txt": "-DOK=1"},
            {"more.txt": "-DOK=0"},
        ),
        ("", ["-Xcompiler=@host.txt"], {"host.txt": "-DOK=1"}, {"host.txt": "-DOK=0"}),
        (OPTIONAL.format('"local.h"'), [], {}, {"local.h": BAD}),
        (OPTIONAL.format("<sub/local.h>"), ["-Inot_yet"], {}, {"not_yet/sub/local.h": BAD}),
        ('#include "ok.h"\n', ["-Iinc"], {"inc/ok.h": GOOD}, {"ok.h": BAD}),
        ("#include <ok.h>\n", ["-Ifirst,inc"], {"inc/ok.h": GOOD}, {"first/ok.h": BAD}),
        ("#define NAME(x) <x.h>\n#include NAME(ok)\n", ["-Ifirst", "-Iinc"], {"inc/ok.h": GOOD}, {"first/ok.h": BAD}),
        (GOOD, ["-Iinc"], {}, {"inc/assert.h": "#error It now hides the one that the toolkit includes.\n"}),
        (
            "",
            [],
            {"compile_commands.json": '[{"file": "kernel.cu", "command": "nvcc -DOK=1"}]'},
            {"compile_commands.json": '[{"file": "kernel.cu", "command": "nvcc -DOK=0"}]'},
        ),
    ],
    ids=["options", "response", "appears", "folder-appears", "beside", "earlier", "macro", "system", "database"],
)
def test_the_cache_sees_every_change(bench, head, flags, before, change):
    arguments = [f"--nvcc-flag={flag}" for flag in flags]
    for name, text in before.items():
        bench.write(name, text)
    assert bench.test(head + NEEDS_OK, *arguments).status == 0
    assert bench.run("test", "kernel.cu", *arguments).result["build"]["cached"]
    for name, text in change.items():
        bench.write(name, text)
    assert kinds(bench.run("test", "kernel.cu", *arguments).result) == {"compile-error"}


def test_the_cache_sees_a_header_that_only_host_code_includes(bench):
    bench.write("host.h", GOOD)
    source = program('#ifdef __CUDA_ARCH__\n#define OK 1\n#else\n#include "host.h"\n#endif', "OK")
    assert bench.test(source).status == 0
    bench.write("host.h", BAD)
    assert bench.test(source).status == 1


def test_the_cache_sees_a_static_library_change(bench):
    def test_with_library(value):
        bench.write("lib/ok.c", f"int ok(void) {{ return {value}; }}")
        subprocess.run(["gcc", "-c", "ok.c"], cwd=bench.folder / "lib", check=True)
        subprocess.run(["ar", "rc", "libok.a", "ok.o"], cwd=bench.folder / "lib", check=True)
        return bench.test(program('extern "C" int ok();', "ok()"), "--nvcc-flag=-Llib", "--nvcc-flag=-lok").status

    assert [test_with_library(1), test_with_library(0)] == [0, 1]


def test_the_cache_sees_a_header_appear_for_a_reference(bench):
    body = (
        "void reference(float* A, float* B, float* C, int N) { for (int i = 0; i < N; ++i) C[i] = A[i] + OK * B[i]; }"
    )
    bench.write("ref.cpp", OPTIONAL.format('"local.h"') + body)
    assert bench.test(VECTOR_ADD, "--reference=ref.cpp").status == 0
    bench.write("local.h", BAD)
    assert kinds(bench.test(VECTOR_ADD, "--reference=ref.cpp").result) == {"wrong-result"}


def test_a_missing_option_file_is_bad_input(bench):
    assert "absent.txt" in bench.test(VECTOR_ADD, "--nvcc-flag=--options-file=absent.txt").refusal()


def test_api_that_has_an_exact_equivalent_is_given_back(bench):
    answer = bench.test("""__global__ void set(int* x, int value) { *x = value; }
int main() {
  struct cudaDeviceProp properties;
  int *x, clock = 0;
  cudaGetDeviceProperties(&properties, 0);
  cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, 0);
  cudaMallocManaged(&x, 4);
  if (cudaMemPrefetchAsync(x, 4, 0)) return 1;
  if (cudaMemAdvise(x, 4, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId)) return 1;
  set<<<1, 1>>>(x, properties.clockRate + properties.warpSize);
  return cudaThreadSynchronize() || *x != clock + 32 || cudaThreadExit();
}""")
    assert (answer.status, kinds(answer.result, "warning")) == (0, {"patched"}), answer
