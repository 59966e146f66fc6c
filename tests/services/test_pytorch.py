"""PyTorch and Triton kernels, with the real packages. Each start of PyTorch takes seconds, so tests share them."""

import re
import shutil
from pathlib import Path

from workbench import EXAMPLES, ROOT, finding, kinds, settings

HERE = Path(__file__).parent
KERNELS = HERE / "kernels"
PROBLEM = """import torch
height = width = 4096
features = 2 * width

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.first = torch.nn.Linear(features, 9)
        self.second = torch.nn.Linear(9, 9)

    def forward(self, x):
        return self.second(self.first(x).relu())

def get_inputs():
    return [torch.rand(height, features).cuda()]

def get_init_inputs():
    return [features]
"""
SOLUTION = """import torch
{top}
class ModelNew(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        {layers}

    def forward(self, x):
        return self.b({inner})
"""


def solution(top="", layers="self.a, self.b = torch.nn.Linear(features, 9), torch.nn.Linear(9, 9)", inner=""):
    return SOLUTION.format(top=top, layers=layers, inner=inner or "(x @ self.a.weight.T + self.a.bias).clamp(min=0)")


def expected_in(file):
    """The findings that the comment on each function's line names."""
    return {name: set(words.split()) for name, words in re.findall(r"def (\w+)\(x\):  # (.*)", file.read_text())}


def line_of(result, kind):
    found = finding(result, kind)
    return Path(found["file"]).read_text().splitlines()[found["line"] - 1].strip()


def test_the_examples_pass_and_get_no_time(bench):
    answer = bench.run("test", EXAMPLES / "softmax_triton.py", EXAMPLES / "linear_relu_kernelbench.py")
    assert answer.status == 0, answer
    for result in answer.json["results"]:
        assert (kinds(result), kinds(result, "warning")) == (set(), set())
        assert (result["timing"], result["compile_ns"], result["device"]["modelled_gpu"]) == (None, None, "h100")
        assert result["counters"]["global_load_requests"] > 0
        assert "CPU" in result["no_timing_reason"] and result["reference"] == result["file"]
        assert re.fullmatch(r"PyTorch 2\.\S+, Triton 3\.\S+", result["build"]["compiler"])
    softmax = answer.by_kernel["softmax"]
    assert settings(softmax) == {"x": "[M,N]", "M": "67", "N": "523"}
    assert [case["element_counts"]["x"] for case in softmax["cases"]] == [67 * 523, 128 * 512, 5 * 19]
    bench.assert_nothing_left()


def test_wrong_kernels_are_caught(bench):
    file = KERNELS / "wrong_pytorch.py"
    answer = bench.run("test", file)
    results = answer.by_kernel
    assert (answer.status, {name: kinds(result) for name, result in results.items()}) == (1, expected_in(file))
    assert "output[3, 7] = nan" in finding(results["one_nan"], "wrong-result")["message"]
    assert "both signs" in finding(results["forgets_the_clamp"], "wrong-result")["message"]
    assert "with seed 1" in finding(results["keeps_its_result"], "wrong-result")["message"]
    assert "a Lazy" in finding(results["is_lazy"], "wrong-result")["message"]
    assert line_of(results["raises"], "program-failed") == "return x @ x[1:]"
    assert line_of(results["crashes"], "program-failed") == "ctypes.memset(8, 0, 1)"
    assert line_of(results["hangs"], "timeout") in ("while True:", "x = x + 0")
    assert '"verdict": "pass"' in answer.stderr
    bench.assert_nothing_left()


def test_right_kernels_pass(bench):
    results = bench.run("test", KERNELS / "right_pytorch.py").by_kernel
    assert len(results) == 9
    assert {name: result["findings"] for name, result in results.items() if result["findings"]} == {}
    # Only where the reference takes them are there inputs of both signs.
    assert results["is_for_a_gpu"]["cases"][0]["seeds"] == [0, 1, 0, 2]
    assert results["needs_positive_inputs"]["cases"][0]["seeds"] == [0, 1, 0]
    atol = {name: result["tolerances"][0]["atol"] for name, result in results.items()}
    assert atol["is_for_a_gpu"] < 1e-5 < atol["is_deep"] < 1e-4


def test_compiled_triton_kernels(bench):
    file = KERNELS / "triton_kernels.py"
    results = bench.run("test", file).by_kernel
    right = [
        "is_tuned",
        "sums",
        "computes_in_bfloat16",
        "calls_libdevice",
        "doubles_in_place",
        "shifts_in_place",
        "squashes_in_place",
    ]
    found = {name: kinds(result) | kinds(result, "warning") for name, result in results.items()}
    # If its two programs happen to run at once on two host threads, the race really loses an update.
    found["counts_its_programs"].discard("wrong-result")
    assert found == expected_in(file) | {name: set() for name in right}
    assert "reads element 10007 of source" in finding(results["reads_past"], "out-of-bounds")["message"]
    assert line_of(results["reads_past"], "out-of-bounds").startswith("values = tl.load(")
    assert line_of(results["writes_past"], "out-of-bounds").startswith("tl.store(")
    assert "under BLOCK=1024" in finding(results["has_one_wrong_config"], "unwritten-output")["message"]
    assert "N, x were guessed" in finding(results["handles_whole_blocks"], "unwritten-output")["guess_note"]
    assert line_of(results["has_an_odd_block"], "compile-error").startswith("at = tl.program_id(0)")
    assert "programs run in no fixed order" in finding(results["counts_its_programs"], "race")["hint"]


def test_arguments_and_a_bare_triton_kernel(bench):
    source = """# warpgauge: --arg 'x=[SIZE]:float16:random(2,3)' --seed 5
import torch, triton, triton.language as tl
SIZE = 100
SHIFT = tl.constexpr(0)

# warpgauge: --grid 'ceil(SIZE/BLOCK)' --arg BLOCK=32 --arg 'out=[SIZE]:float16:zeros' --arg n=SIZE
@triton.jit
def bare(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < n) + SHIFT, mask=at < n)

def bare_reference(x, out, n):
    assert n == len(x) == 70 and x.dtype == torch.float16 and 2 <= x.min() < x.max() <= 3
    out.copy_(x + 7)

# warpgauge: --arg scale=0.5 --arg mode='"up"' --arg exact=true
def options(x, scale=1.0, *, mode=None, exact=False):
    assert (scale, mode, exact) == (0.5, "up", True)
    return x * scale

def options_reference(x):
    return x / 2

# warpgauge: --atol 10
def loosely(x):
    return x + 1

def loosely_reference(x):
    return x + 0

def unchecked(x):
    return torch.log(-x)

def launches_nothing(x):
    return x

def idle(x):
    pass
"""
    results = bench.run("test", bench.write("k.py", source), "--arg=SIZE=70", "--arg=SHIFT=7").by_kernel
    assert {name: (kinds(result), kinds(result, "warning")) for name, result in results.items()} == {
        "bare": (set(), set()),
        "options": (set(), set()),
        "loosely": (set(), {"weak-check"}),
        "unchecked": (set(), {"weak-check", "non-finite-output"}),
        "launches_nothing": (set(), {"no-kernel"}),
        "idle": ({"unwritten-output"}, set()),
    }
    assert (results["unchecked"]["reference"], results["bare"]["cases"][0]["seeds"]) == (None, [5, 6, 5])


def test_an_input_may_be_an_object_of_the_files_own(bench):
    source = """import dataclasses, torch
@dataclasses.dataclass
class Pair:
    values: torch.Tensor
    shift: int
def get_inputs():
    return [Pair(torch.randn(3, 5).T, 2)]
def shifted(pair):
    assert pair.values.stride() == (1, 5)
    return pair.values + pair.shift
"""
    result = bench.run("test", bench.write("k.py", source)).result
    assert (result["findings"], result["cases"][0]["element_counts"]) == ([], {"pair.values": 15})


def test_kernelbench_solutions_in_files_of_their_own(bench):
    bench.write("problem.py", PROBLEM)

    solutions = {
        "right.py": solution(top="def get_inputs(): return [torch.zeros(1, 22)]"),
        "same.py": solution(inner="self.a(x).relu()"),
        "reordered.py": solution(layers="self.b, self.a = torch.nn.Linear(9, 9), torch.nn.Linear(features, 9)"),
        "broken.py": solution(top="def ("),
    }
    files = [bench.write(name, text) for name, text in solutions.items()]
    answer = bench.run("test", *files, "--reference=problem.py", "--arg=width=11", "--arg=height=3")
    right, same, reordered, broken = answer.json["results"]
    assert (right["findings"], right["reference"], right["cases"][0]["element_counts"]) == ([], "problem.py", {"x": 66})
    assert (same["verdict"], kinds(same, "warning")) == ("pass", {"no-kernel"})
    assert "weights differ from the reference's" in finding(reordered, "wrong-result")["hint"]

    assert finding(broken, "compile-error")["line"] == 2


def test_a_reference_is_safe_from_its_own_file_and_may_fail(bench):
    source = """import torch
torch.relu = torch.nn.ReLU.forward = lambda *arguments: arguments[-1] * 1

def get_inputs():
    torch.manual_seed(1)
    return [torch.randn(50)]

def patches_the_truth(x):
    return x * 1

def patches_the_truth_reference(x):
    return torch.relu(x) + torch.nn.ReLU()(x) * 0

def has_dull_inputs(x):
    return -x

def has_dull_inputs_reference(x):
    return 0 - x

def lacks_a_package(x):
    import a_package_that_is_missing

def is_right(x):
    return x

def is_right_reference(x):
    raise KeyError("no")

def floods(x):
    while True:
        print("x" * 100000)
"""
    names = ["patches_the_truth", "has_dull_inputs", "lacks_a_package", "is_right"]
    results = bench.run("test", bench.write("k.py", source), *(f"--kernel={name}" for name in names)).by_kernel
    assert kinds(results["patches_the_truth"]) == {"wrong-result"}
    assert kinds(results["has_dull_inputs"], "warning") == {"weak-check", "patched"}
    assert "pip install a_package_that_is_missing" in finding(results["lacks_a_package"], "target-failed")["hint"]
    assert (results["is_right"]["verdict"], finding(results["is_right"], "reference-failed")["line"]) == ("error", 27)

    results = bench.run("test", "k.py", "--kernel=floods", "--kernel=has_dull_inputs").by_kernel
    assert (kinds(results["floods"]), results["has_dull_inputs"]["verdict"]) == ({"program-failed"}, "pass")


def test_a_baseline_is_the_truth_for_sweeps_and_other_files(bench):
    source = """import torch
STEP = 1
size = 10

def get_inputs():
    return [torch.randn(size)]

def total(x):
    return x[::STEP].sum()
"""
    answer = bench.run("compare", bench.write("k.py", source), "-DSTEP=1,2", "--arg=size=300")
    assert [(result["verdict"], result["reference"]) for result in answer.json["results"]] == [
        ("pass", None),
        ("fail", "k.py"),
    ]
    files = (
        bench.write("problem.py", "# warpgauge: --arg width=5 --arg height=2\n" + PROBLEM),
        bench.write("s.py", solution()),
    )
    model, new = bench.run("compare", *files).json["results"]
    assert (model["kernel"], new["verdict"], new["reference"]) == ("Model", "pass", "problem.py")
    assert new["cases"][0]["element_counts"] == {"x": 20}


def test_bad_input_is_refused_before_anything_runs(bench):
    def refusal(source, *arguments):
        return bench.run("test", bench.write("k.py", "raise SystemExit\n" + source), *arguments).refusal()

    function = "def add(x, y):\n    return x + y\n"
    assert "no function to test" in refusal("")
    assert 'did you mean "add"' in refusal(function, "--kernel=ad")
    assert "--arg z names no parameter" in refusal(function, "--arg=z=1")
    assert "k.py:2" in refusal("# warpgauge: --arg z=1\n" + function)
    assert "k.py:2" in refusal("# warpgauge: --rtl 1\n" + function)
    assert 'did you mean "float16"' in refusal(function, "--arg=x=[3]:flaot16")
    assert "is not a tensor" in refusal(function, "--arg=x=[3")
    assert "whole number" in refusal(function, "--arg=x=[-1]")
    assert "over the limit" in refusal(function, "--arg=x=[1e6,1e6]")
    assert "holds no int32" in refusal(function, "--arg=x=[3]:int32:random(0.2,0.4)")
    assert "in terms of itself" in refusal(function, "--arg=N=N+1")
    assert "--arg M=" in refusal("N = 2\nM = N * 2\n" + function, "--arg=x=[M]", "--arg=N=5")
    assert "-D STEP names no" in refusal(function, "-DSTEP=1,2")
    assert "-D BLOCK=" in refusal(function, "--blocks=32,64")
    assert "--grid" in refusal("@triton.jit\n" + function, "--kernel=add")
    assert "has no get_inputs()" in refusal(solution())
    assert "does not exist" in refusal(function, "--reference=absent.py")
    assert "give a .py file" in refusal(function, "--reference", bench.write("r.cpp", "int x;"))
    assert "def reference(" in refusal(function, "--reference", bench.write("r.py", "x = 1"))
    assert "r.py:2" in refusal(function, "--reference", bench.write("r.py", "\ndef ("))
    bench.write("k.txt", function)
    assert 'did you mean "add"' in bench.run("test", "k.txt", "--type=pytorch", "--kernel=ad").refusal()


def test_a_missing_package_gives_no_verdict(bench):
    example = shutil.copy(EXAMPLES / "softmax_triton.py", bench.folder)
    bench.use_h100()
    assert "--target cpu" in finding(bench.run("test", example).result, "target-failed")["hint"]
    bench.environment["PYTHONPATH"] = str(bench.folder / "broken")
    bench.write("broken/torch.py", "raise OSError('libtorch.so is missing')")
    assert "libtorch.so" in finding(bench.run("test", example).result, "target-failed")["message"]
    del bench.environment["PYTHONPATH"]
    bench.environment["WARPGAUGE_PYTHON"] = str(ROOT / ".deps/venv/bin/python")
    assert "pip install torch" in bench.run("test", example).refusal(3)


def test_a_function_is_found_whatever_else_has_its_name_or_defines_it(bench):
    source = """import torch

def _multiply(x, scale):
    doubled = x * scale
    return doubled

def scale(x):
    return _multiply(x, 2)

def doubled(x):
    return _multiply(x, 2)

class Shift(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, first=0, by=1):
        return x + by

# warpgauge: --arg 'x=[64]'
#            --arg by=3
shift = Shift.apply

def shift_reference(x):
    return x + 3

class Negate(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

negate = Negate.apply

def negate_reference(x):
    return -x
"""
    answer = bench.run("test", bench.write("functions.py", source), "--arg=x=[64]")
    verdicts = {name: result["verdict"] for name, result in answer.by_kernel.items()}
    assert verdicts == {"scale": "pass", "doubled": "pass", "shift": "pass", "negate": "fail"}, answer
    assert kinds(answer.by_kernel["negate"]) == {"wrong-result"}


def test_an_fp8_value_may_round_the_other_way_but_no_further(bench):
    source = """import torch
def get_inputs():
    return [torch.randn(50_000) * 20]
def reference(x):
    return (x / 3).to(torch.float8_e4m3fn)
def rounds_twice(x):
    return (x / 3).half().to(torch.float8_e4m3fn)
def wrong_scale(x):
    return (x / 4).to(torch.float8_e4m3fn)
"""
    results = bench.run("test", bench.write("k.py", source)).by_kernel
    assert {name: kinds(each) for name, each in results.items()} == {
        "rounds_twice": set(),
        "wrong_scale": {"wrong-result"},
    }
