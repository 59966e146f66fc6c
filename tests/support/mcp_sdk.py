"""The official MCP client, which checks each result against the protocol's types and the tool's output schema."""

import contextlib
import json
import subprocess
from pathlib import Path

from mcp_wire import serving
from workbench import PROGRAM, ROOT


class Sdk:
    def __init__(self, process):
        self.process, self.called = process, set()
        self.revision = self.read()

    def read(self):
        line = self.process.stdout.readline()
        assert line, "the client failed; see its stderr"
        return json.loads(line)

    def perform(self, method, *arguments):
        print(json.dumps([method, arguments]), file=self.process.stdin, flush=True)
        return self.read()

    def call(self, tool, /, exit_code=0, **arguments):
        result = self.perform("call_tool", tool, arguments)
        self.called.add(tool)
        self.progress, content = result["progress"], result["structuredContent"]
        assert (content["exit_code"], result["isError"]) == (exit_code, exit_code > 1), (tool, content)
        return content


@contextlib.contextmanager
def official_client(bench, major, http, *flags):
    python = ROOT / f".deps/mcp{major}/bin/python"
    assert python.exists(), "run scripts/setup.sh services"
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving(bench, *flags, http=True)).url if http else [str(PROGRAM), "mcp", *flags]
        command = [python, "-P", Path(__file__).with_name("mcp_sdk_peer.py"), json.dumps(server)]
        options = {"cwd": bench.folder, "env": bench.environment | {"NO_PROXY": "*", "PYTHONDONTWRITEBYTECODE": ""}}
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)
        stack.callback(process.kill)
        yield Sdk(process)
        process.stdin.close()
        assert process.wait(60) == 0
    bench.assert_nothing_left()
