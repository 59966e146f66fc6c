"""Speaks MCP to the built server byte by byte, so that a test can send what no SDK would."""

import contextlib
import http.client
import itertools
import json
import queue
import signal
import subprocess
import threading
from urllib.parse import urlsplit

CURRENT = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": CURRENT, "io.modelcontextprotocol/clientCapabilities": {}}
MOST_REPLY_BYTES = 16_000
IDS = itertools.count(1000)


def request(method, meta=META, **params):
    return {"jsonrpc": "2.0", "id": next(IDS), "method": method, "params": params | ({"_meta": meta} if meta else {})}


def tool_call(name, meta=META, **arguments):
    return request("tools/call", meta, name=name, arguments=arguments)


class Peer:
    def call(self, tool, /, **arguments):
        """The structured result."""
        reply = self.ask(request("tools/call", name=tool, arguments=arguments))
        assert "result" in reply, reply
        result = reply["result"]
        assert len(json.dumps(reply, separators=(",", ":"), ensure_ascii=False).encode()) < MOST_REPLY_BYTES
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        assert result["isError"] == (result["structuredContent"]["exit_code"] > 1)
        return result["structuredContent"]

    def refusal(self, tool, /, exit_code=2, **arguments):
        result = self.call(tool, **arguments)
        assert result["exit_code"] == exit_code, result
        return f"{result['error']['message']}\n{result['error']['hint']}"

    def tools(self):
        return {tool["name"]: tool for tool in self.ask(request("tools/list"))["result"]["tools"]}


class Stdio(Peer):
    def __init__(self, process):
        self.process, self.lines, self.unclaimed = process, queue.Queue(), []
        threading.Thread(target=lambda: [self.lines.put(line) for line in process.stdout], daemon=True).start()

    def send(self, message):
        self.process.stdin.buffer.write(
            (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        )
        self.process.stdin.flush()
        return message

    def receive(self):
        return json.loads(self.lines.get(timeout=120))

    def reply_to(self, message):
        while not (found := [each for each in self.unclaimed if each.get("id") == message["id"]]):
            self.unclaimed.append(self.receive())
        self.unclaimed.remove(found[0])
        return found[0]

    def ask(self, message):
        return self.reply_to(self.send(message))


class Http(Peer):
    def __init__(self, process):
        self.process, self.headers = process, {}
        while "serves MCP at" not in (line := process.stderr.readline()):
            assert line, "the server did not start"
        self.url = line.split()[-1]
        self.port = urlsplit(self.url).port

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def begin(self, message, headers=(), method="POST", path="/mcp", connection=None):
        """A header that is None is left out."""
        every = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"} | self.headers
        params = message.get("params", {}) if isinstance(message, dict) else {}
        if revision := params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion"):
            every |= {"MCP-Protocol-Version": revision, "Mcp-Method": message["method"]}
            every["Mcp-Name"] = params.get("name") or params.get("uri")
        every = {name: value for name, value in (every | dict(headers)).items() if value is not None}
        connection = connection or self.connect()
        connection.request(method, path, json.dumps(message) if isinstance(message, dict | list) else message, every)
        return connection

    def post(self, *arguments, **options):
        """The response, with its `messages`."""
        with contextlib.closing(self.begin(*arguments, **options)) as connection:
            return finish(connection)

    def ask(self, message):
        return self.post(message).messages[-1]


def finish(connection):
    response = connection.getresponse()
    body = response.read()
    texts = [body] if body else []
    if response.getheader("Content-Type") == "text/event-stream":
        texts = [line[6:] for line in body.split(b"\n") if line.startswith(b"data: ")]
    response.messages = [json.loads(text) for text in texts]
    return response


@contextlib.contextmanager
def serving(bench, *flags, http=False):
    """At the end the server must stop when told, and leave nothing."""
    process = bench.start("mcp", *flags, *(["--http", "--port=0"] if http else []), stdin=subprocess.PIPE)
    try:
        yield (Http if http else Stdio)(process)
        assert process.poll() is None or process.stdin.closed, process.stderr.read()
        process.send_signal(signal.SIGTERM) if http else process.stdin.close()
        assert process.wait(60) == (143 if http else 0)
        bench.assert_nothing_left()
    finally:
        process.kill()
        process.wait()


def read_all(peer, result, **path):
    """What read_more has of an abridged result, put together again."""
    whole, cursor = {}, result["more"]["cursor"]
    while cursor:
        page = peer.call("read_more", cursor=cursor, **path)
        assert "more" not in page, page
        for part in page["parts"]:
            keys = [key.replace("~1", "/").replace("~0", "~") for key in part["path"].split("/")]
            holder = whole
            for key in keys[:-1]:
                holder = holder.setdefault(key, {})
            value = part["value"]
            if isinstance(value, list):
                value = {str(part["offset"] + i): each for i, each in enumerate(value)}
            holder[keys[-1]] = (
                holder.get(keys[-1], {}) | value
                if isinstance(value, dict)
                else holder[keys[-1]] + value
                if part["offset"]
                else value
            )
        cursor = page["next_cursor"]
    return with_lists(whole[""])


def with_lists(value):
    if not isinstance(value, dict):
        return value
    if value and set(value) == {str(i) for i in range(len(value))}:
        return [with_lists(value[str(i)]) for i in range(len(value))]
    return {key: with_lists(each) for key, each in value.items()}
