"""What FastMCP 2 and 4 have in common."""

from fastmcp.client.client import CallToolResult
from fastmcp.client.transports import (
    ClientTransport,
    SSETransport,
    StdioTransport,
    StreamableHttpTransport,
)

from driver import Address, Json, Launch, as_received


def transport_to(server: Launch | Address) -> ClientTransport:
    if "command" in server:
        return StdioTransport(**server, keep_alive=False)
    if server["type"] == "sse":
        return SSETransport(server["url"])
    return StreamableHttpTransport(server["url"])


def answer(result: CallToolResult) -> Json:
    return {
        "result": {
            "content": [as_received(block) for block in result.content],
            "structuredContent": result.structured_content,
            "isError": result.is_error,
        },
        # What FastMCP's users read. It is built from the tool's outputSchema.
        "data": result.data,
    }
