"""Drives the official Python client."""

from mcp import Client, MCPError, StdioServerParameters

from driver import Plan, Transcript, as_received, main


async def follow(plan: Plan) -> Transcript:
    seen = Transcript()
    async with Client(StdioServerParameters(**plan["server"]), mode=plan["era"]) as client:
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
