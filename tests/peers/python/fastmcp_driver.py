"""Drives the client of FastMCP 4."""

from fastmcp import Client
from mcp import MCPError

from driver import Plan, Transcript, as_received, main
from fastmcp_common import answer, transport_to


async def follow(plan: Plan) -> Transcript:
    seen = Transcript()
    async with Client(transport_to(plan["server"]), mode=plan["era"]) as client:
        seen.protocol = client.protocol_version
        await client.list_tools()
        for call in plan["calls"]:
            on_progress = seen.on_progress if call["progress"] else None
            try:
                result = await client.call_tool(
                    call["name"],
                    call["arguments"],
                    progress_handler=on_progress,
                    raise_on_error=False,
                )
                seen.answers.append(answer(result))
            except MCPError as error:
                seen.answers.append({"error": as_received(error.error)})
        seen.tools = [as_received(tool) for tool in await client.list_tools()]
    return seen


if __name__ == "__main__":
    main(follow)
