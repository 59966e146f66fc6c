"""`warpgauge mcp --http` under 32 clients; then a stored trace of 1 GB, analyzed where it lies."""

import argparse
import http.client
import json
import os
import resource
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from traces import ROOT, WARPGAUGE, grow, show

SMALL_TRACE = ROOT / "tests/data/h100/traces/item-sync.json.gz"
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Server:
    def __init__(self, folder: Path) -> None:
        (folder / "tmp").mkdir(exist_ok=True)
        environment = {"PATH": os.environ["PATH"], "WARPGAUGE_HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
        command = [WARPGAUGE, "mcp", "--http", "--port=0", f"--root={folder}", f"--root={SMALL_TRACE.parent}"]
        self.process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        self.port = int(self.process.stderr.readline().rpartition(":")[2].split("/")[0])
        self.connections = threading.local()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def call(self, tool: str, **arguments: object) -> Any:
        """Each thread is one client, with a connection of its own."""
        if not hasattr(self.connections, "own"):
            self.connections.own = http.client.HTTPConnection("127.0.0.1", self.port)
        params = {"name": tool, "arguments": arguments, "_meta": META}
        headers = {"Content-Type": "application/json", "MCP-Protocol-Version": "2026-07-28"}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self.connections.own.request("POST", "/mcp", body, headers | {"Mcp-Method": "tools/call", "Mcp-Name": tool})
        reply = self.connections.own.getresponse().read()
        assert len(reply) < 16_000
        return json.loads(reply)["result"]["structuredContent"]

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def many_clients(folder: Path, clients: int, calls: int) -> None:
    with Server(folder) as server, ThreadPoolExecutor(clients) as pool:
        run = server.call("log_run", alias="job", chip="gpu", artifact=[str(SMALL_TRACE)])["run_id"]
        mix: list[tuple[str, dict[str, object]]] = [
            ("stage_run", {"run_id": run}),
            ("resolve_artifacts", {"alias": "job", "chip": "gpu"}),
            ("analyze", {"run_id": run}),
            ("analyze", {"run_id": run, "analyzer": "trace"}),
            ("log_run", {"alias": "load", "metric": ["ms=1"]}),
            ("list_runs", {"limit": 20}),
            ("show_run", {"run": run}),
            ("playbooks", {}),
        ]

        def one(number: int) -> tuple[bool, float, float]:
            tool, arguments = mix[number % len(mix)]
            start = time.perf_counter()
            failed = server.call(tool, **arguments)["exit_code"] != 0
            return failed, time.perf_counter() - start, server.resident_megabytes()

        start = time.perf_counter()
        errors, seconds, megabytes = zip(*pool.map(one, range(calls)), strict=True)
        rate, tenth = calls / (time.perf_counter() - start), calls // 10
        alone = statistics.median(one(0)[1] for _ in range(200))
    early, late = max(megabytes[:tenth]), max(megabytes[-tenth:])
    print(f"{calls} calls by {clients} clients: {rate:.0f} a second, median {statistics.median(seconds) * 1e3:.0f} ms")
    print(f"stage_run alone: {alone * 1e3:.1f} ms. The server's peak: {early:.1f} MB at first, {late:.1f} MB at last")
    show("errors", sum(errors), 0, False)
    show("memory in the last tenth over the first", late / early, 1.1, False)


def written_megabytes() -> float:
    """By the servers that have ended, and their workers."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock * 512 / 1e6


def large_trace(folder: Path, megabytes: int) -> None:
    trace = folder / "large.json"
    grow(SMALL_TRACE, trace, megabytes)
    at_first = written_megabytes()
    with Server(folder) as server:
        run = server.call("log_run", alias="large", artifact=[trace.name])["run_id"]
    gigabytes = trace.stat().st_size / 1e9
    trace.unlink()
    os.sync()
    logged = written_megabytes()
    with Server(folder) as server:
        start = time.perf_counter()
        result = server.call("analyze", run_id=run, analyzer="trace")
        seconds, resident = time.perf_counter() - start, server.resident_megabytes()
    events = result["traces"][0]["device_events"]
    print(f"{gigabytes:.1f} GB, {events} device events: {seconds:.2f} s, with the server at {resident:.1f} MB")
    print(f"Logging it, which does copy, wrote {logged - at_first:.0f} MB")
    show("MB that analyzing it wrote", written_megabytes() - logged, 1, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    # On a disk: writes to a /tmp in memory would not be counted.
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as name:
        many_clients(Path(name), options.clients, options.calls)
        large_trace(Path(name), options.megabytes)


if __name__ == "__main__":
    main()
