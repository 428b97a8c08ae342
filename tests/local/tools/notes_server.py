"""An MCP server on the official SDK. With the argument `http` it prints its port; otherwise it speaks on stdio."""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("notes", log_level="ERROR")
notes: list[str] = []
meeting = asyncio.Barrier(2)


@server.tool(name="notes.add")
def add(text: str) -> str:
    """Keeps a note, and gives all notes."""
    notes.append(text)
    return " ".join(notes)


@server.tool()
def refuse() -> str:
    """Always fails."""
    raise ToolError("not today")


@server.tool()
def picture() -> Image:
    """Gives an image."""
    return Image(data=b"\x89PNG", format="png")


@server.tool()
def variables() -> str:
    """Gives the values of two environment variables."""
    return f"{os.environ.get('TOKEN')} {os.environ.get('EVALYARD_DATABASE_URL')}"


@server.tool()
async def meet(name: str) -> str:
    """Answers once a second call is under way."""
    await meeting.wait()
    return name


@server.tool()
async def die() -> str:
    """Ends the server in the middle of a call."""
    await asyncio.sleep(0.1)
    print("out of ink", file=sys.stderr, flush=True)
    os._exit(1)


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
