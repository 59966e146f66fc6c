"""Log, resolve, stage and analyze: on the embedded store, and on a real MLflow with a real S3."""

import json
import subprocess

import pytest
from mcp_sdk import official_client
from team_services import BUCKET, PEER_PYTHON, TeamServices
from traces import Trace

TRACE = Trace().launch("gemm", 0, 10, 5).text()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with TeamServices(tmp_path_factory.mktemp("team")) as services:
        yield services


def use_team(bench, team, mount):
    """With the variables of accelprof's server."""
    bench.environment |= {name: value for name, value in team.environment.items() if not name.startswith("WARPGAUGE")}
    bench.environment |= {"MCP_MLFLOW_TRACKING_URI": team.mlflow_url, "MCP_TRACE_BUCKET": BUCKET}
    bench.environment |= {"MCP_AWS_REGION": "us-east-1", "MCP_MOUNT_BASE": str(mount)}


def catch_up(team, mount):
    """What a mount of the bucket would show."""
    for key in team.keys(""):
        (mount / key).parent.mkdir(parents=True, exist_ok=True)
        team.s3.download_file(BUCKET, key, str(mount / key))


def check_in_place(client, alias, run, folder):
    found = client.call("resolve_artifacts", alias=alias, chip="gpu", pattern="*.json")
    assert (found["run_id"], found["matches"]) == (run, [f"{folder}/rank0.json"])
    staged = client.call("stage_run", run_id=run)
    assert (staged["dir"], staged["chip"], staged["files"]) == (str(folder), "gpu", ["rank0.json"])
    assert f"rank0.json\t{len(TRACE)}" in client.call("analyze", run_id=run)["advice"]
    assert client.call("analyze", run_id=run, analyzer="trace")["traces"][0]["busy_ns"] == 5000
    assert client.call("analyze", run_id=run, analyzer="size")["advice"] == f"{len(TRACE)} {folder}/rank0.json\n"
    assert client.call("analyze_trace", paths=found["matches"], no_record=True)["traces"][0]["busy_ns"] == 5000


@pytest.fixture(autouse=True)
def trace_and_analyzer(bench):
    bench.write("rank0.json", TRACE)
    bench.environment["MCP_ANALYZERS"] = json.dumps({"size": ["wc", "-c", "{file:*.json}"]})


def test_on_the_embedded_store(bench):
    with official_client(bench, 2, True) as client:
        run = client.call("log_run", alias="here", chip="gpu", artifact=["rank0.json"])["run_id"]
        check_in_place(client, "here", run, bench.folder / "home/artifacts/here" / run)


def test_on_mlflow_and_s3(bench, team, tmp_path_factory):
    mount = tmp_path_factory.mktemp("mount")
    earlier = bench.run("runs", "log", "earlier").json["run_id"]
    use_team(bench, team, mount)
    with official_client(bench, 2, True) as client:
        run = client.call("log_run", alias="ours", chip="gpu", artifact=["rank0.json"])["run_id"]
        client.call("log_run", alias="ours", chip="neuron")
        assert "is mounted" in client.call("stage_run", run_id=run, exit_code=3)["error"]["hint"]
        catch_up(team, mount)
        check_in_place(client, "ours", run, mount / "ours" / run)
        assert earlier in json.dumps(client.call("push_runs")["pushed"])


def test_a_run_that_accelprof_logged(bench, team, tmp_path_factory):
    mount = tmp_path_factory.mktemp("mount")
    use_team(bench, team, mount)
    code = f"""from experiment_store import ExperimentStore
store = ExperimentStore.build(region="us-east-1", trace_bucket="{BUCKET}", tracking_uri="{team.mlflow_url}")
print(store.log("theirs", chip="gpu", region="us-east-1", workload_id="w", artifacts=["rank0.json"]))"""
    run = subprocess.check_output(
        [PEER_PYTHON, "-c", code], cwd=bench.folder, env=bench.environment, text=True
    ).split()[-1]
    catch_up(team, mount)
    with official_client(bench, 1, True) as client:
        check_in_place(client, "theirs", run, mount / "theirs" / run)
