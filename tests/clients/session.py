"""A session with the official Python SDK, which checks every result against its tool's schema."""

import asyncio
import os
import pathlib

from mcp import Client, StdioServerParameters


async def main():
    async with Client(StdioServerParameters(command="dot", args=["mcp"], env=dict(os.environ))) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            return result.structured_content

        assert client.protocol_version == "2026-07-28"
        tools = (await client.list_tools()).tools
        pathlib.Path("go").touch()
        job = (await call("updates_apply"))["job"]
        assert (await call("jobs_wait", id=job["id"]))["job"]["state"] == "done"
        for tool in tools:
            if tool.annotations.read_only_hint and not tool.name.startswith(("term_", "services_l")):
                await call(tool.name, **({"id": job["id"]} if "id" in tool.input_schema.get("required", []) else {}))


asyncio.run(main())
