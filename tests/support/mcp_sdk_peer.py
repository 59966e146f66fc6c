"""Runs under a Python that has the official MCP client, of either major version, and lends it to a test.

Its argument is a URL or a command, in JSON. Each line of stdin is a call of the client, and stdout has the answers.
"""

import asyncio
import contextlib
import json
import os
import sys

import mcp


@contextlib.asynccontextmanager
async def connect(server):
    if isinstance(server, list):
        server = mcp.StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ))
    if hasattr(mcp, "Client"):
        async with mcp.Client(server) as client:
            yield client, client.session.protocol_version
        return
    from mcp.client.streamable_http import streamable_http_client

    transport = streamable_http_client(server) if isinstance(server, str) else mcp.stdio_client(server)
    async with transport as streams, mcp.ClientSession(*streams[:2]) as session:
        yield session, (await session.initialize()).protocolVersion


async def perform(client, method, arguments):
    progress = []

    async def note(done, total, message):
        progress.append(message)

    options = {"progress_callback": note} if method == "call_tool" else {}
    result = await getattr(client, method)(*arguments, **options)
    return result.model_dump(mode="json", by_alias=True) | {"progress": progress}


async def main():
    async with connect(json.loads(sys.argv[1])) as (client, revision):
        print(json.dumps(revision), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await perform(client, *json.loads(line))), flush=True)


asyncio.run(main())
