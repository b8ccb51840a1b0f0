"""Drives the official Python client."""

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client

from driver import Plan, Transcript, as_received, main


def client_for(plan: Plan) -> Client:
    server, mode = plan["server"], plan["era"]
    if "command" in server:
        return Client(StdioServerParameters(**server), mode=mode)
    if server["type"] == "sse":
        return Client(sse_client(server["url"]), mode=mode)
    return Client(server["url"], mode=mode)


async def follow(plan: Plan) -> Transcript:
    seen = Transcript()
    async with client_for(plan) as client:
        seen.protocol = client.protocol_version
        await client.list_tools()
        for call in plan["calls"]:
            on_progress = seen.on_progress if call["progress"] else None
            try:
                result = await client.call_tool(
                    call["name"], call["arguments"], progress_callback=on_progress
                )
                seen.answers.append({"result": as_received(result)})
            except MCPError as error:
                seen.answers.append({"error": as_received(error.error)})
        seen.tools = [as_received(tool) for tool in (await client.list_tools()).tools]
    return seen


if __name__ == "__main__":
    main(follow)
