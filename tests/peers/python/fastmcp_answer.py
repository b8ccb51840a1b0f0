"""The result type that FastMCP 2 and 4 have in common, as an answer."""

from fastmcp.client.client import CallToolResult

from driver import Json, as_received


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
