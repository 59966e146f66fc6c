"""Cluster launches, tensor maps and dependent launches, from the runtime's calls up to `warpgauge test`."""

import re

import pytest
from engine_programs import ROOT, build, cases_in, run
from workbench import EXAMPLES

SOURCE = ROOT / "tests/cuda/programs/hopper.cu"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("hopper") / "hopper", SOURCE, architecture=90)


@pytest.mark.parametrize("gpu", ["h100", "b200"])
@pytest.mark.parametrize("case", cases_in(SOURCE))
def test_a_case_gives_only_the_findings_that_it_lists(program, case, gpu):
    body = re.search(rf"^CASE\({case}\).*?^}}", SOURCE.read_text(), re.MULTILINE | re.DOTALL)[0]
    expected = re.findall(r"// finding: (.*)", body)
    result = run(program, case, gpu=gpu)
    assert (result.status, len(result.findings)) == (0, len(expected)), result
    for words, found in zip(expected, result.findings, strict=True):
        assert found["kind"] == "launch-error" and words in f"{found['message']} {found['hint']}"


CLUSTER_KERNELS = f"""#include "{EXAMPLES}/async_ptx.cuh"
__device__ void swap_with_peer(const float* in, float* out, int n) {{
  __shared__ float tile[64];
  const int i = blockIdx.x * 64 + threadIdx.x;
  tile[threadIdx.x] = i < n ? in[i] : 0;
  cluster_sync();
  if (i < n) out[i] = in_block(tile, cluster_rank() ^ 1)[threadIdx.x];
  cluster_sync();
}}
__global__ void __cluster_dims__(2) declared(const float* in, float* out, int n) {{ swap_with_peer(in, out, n); }}
__global__ void launched(const float* in, float* out, int n) {{ swap_with_peer(in, out, n); }}
__global__ void unknown(const float* in, float* out, int n) {{ swap_with_peer(in, out, n); }}
__global__ void takes_map(const __grid_constant__ CUtensorMap map, float* out) {{ tma_store(&map, 0, 0, out); }}
void launch(const float* in, float* out, int n) {{
  cudaLaunchAttribute cluster{{cudaLaunchAttributeClusterDimension}};
  cluster.val.clusterDim = {{2, 1, 1}};
  const cudaLaunchConfig_t config{{(n + 127u) / 128 * 2, 64, 0, nullptr, &cluster, 1}};
  cudaLaunchKernelEx(&config, launched, in, out, n);
}}
"""


def test_a_kernel_alone_gets_its_cluster_size_or_no_verdict(bench):
    answer = bench.test(CLUSTER_KERNELS)
    results = {result["kernel"]: result for result in answer.json["results"]}
    verdicts = {name: result["verdict"] for name, result in results.items()}
    assert verdicts == {"declared": "pass", "launched": "pass", "unknown": "error", "takes_map": "error"}, answer
    assert "cluster size" in results["unknown"]["findings"][0]["message"]
    assert "tensor map" in results["takes_map"]["findings"][0]["message"]


def source_line(mutant):
    return (EXAMPLES / mutant["file"].rpartition("/")[2]).read_text().splitlines()[mutant["line"] - 1].strip()


ORDERING = {"dropped-wait", "dropped-fence", "dropped-commit", "dropped-barrier", "dropped-arrival", "flipped-parity"}
ORDERING |= {"wrong-transaction-count"}


@pytest.mark.parametrize(
    ("example", "harmless"),
    [
        # ptxas makes the first use of a result wait for it, if the program has not. Nothing reuses the tile of the
        # last TMA store, and CUTLASS too lets a block exit during such a store.
        ("hopper_gemm.cu", {"wgmma_wait();", "bulk_commit();", "bulk_wait_for_reads();"}),
        ("blackwell_gemm.cu", {"tmem_wait_for_loads();"}),
    ],
)
def test_breaking_any_wait_fence_or_barrier_of_a_gemm_is_caught(bench, example, harmless):
    # Five steps along K use the three stages more than once.
    answer = bench.run("test", EXAMPLES / example, "--mutate", "--", "128", "128", "320")
    assert answer.status == 0, answer
    mutants = [mutant for mutant in answer.result["mutants"] if mutant["kind"] in ORDERING]
    survivors = {source_line(mutant) for mutant in mutants if not mutant["caught_by"]}
    assert len(mutants) >= 12 and survivors == harmless
