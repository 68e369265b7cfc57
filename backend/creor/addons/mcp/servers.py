"""A workspace's MCP servers. Each connects in the background, so that none can hold up a chat."""

import asyncio
import hashlib
import importlib
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from creor.config.home import Home
from creor.config.schema import McpServerSettings
from creor.protocol.base import CreorError
from creor.protocol.images import Image

if TYPE_CHECKING:
    from creor.addons.mcp.connection import McpConnection

WAIT_SECONDS = 30
_NAME_CHARS = 64  # the most that providers take

State = Literal["starting", "connected", "needs sign-in", "failed"]


@dataclass(frozen=True)
class RemoteTool:
    name: str  # as the model calls it
    own_name: str
    description: str
    schema: dict[str, Any]


@dataclass
class Answer:
    text: str
    images: list[Image] = field(default_factory=list)
    is_error: bool = False


def with_plain_signs(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class McpServer:
    def __init__(self, name: str, settings: McpServerSettings, root: Path, home: Home) -> None:
        self.name, self.settings, self.root, self.home = name, settings, root, home
        self.state: State = "starting"
        self.problem = ""
        self.tools: dict[str, RemoteTool] = {}
        self.hidden_variables: Collection[str] = ()
        self._connection: McpConnection | None = None
        self._settled = asyncio.Event()
        self._life: asyncio.Task[None] | None = None

    def describe(self) -> str:
        told = f"{len(self.tools)} tools" if self.state == "connected" else self.problem
        return f"{self.name}: {self.state}" + f" ({told})" * bool(told)

    def start(self) -> None:
        if not self._life or self._life.done():
            self.state = "starting"
            self._settled.clear()
            self._life = asyncio.create_task(self._live())

    async def settle(self, seconds: float = WAIT_SECONDS) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._settled.wait(), seconds)

    async def connection(self) -> "McpConnection":
        """A server that has ended is started again."""
        self.start()
        await self.settle()
        if self.state != "connected" or not self._connection:
            raise CreorError(f"The MCP server {self.describe()}.")
        return self._connection

    def take_tools(self, found: list[tuple[str, str, dict[str, Any]]]) -> None:
        """A changed name gets a digest, so that a rule or a grant never names two tools."""
        folded = [own_name.lower() for own_name, _, _ in found]
        tools, prefix = {}, f"mcp__{self.name}__"
        for own_name, description, schema in found:
            name = prefix + with_plain_signs(own_name)
            is_own = name == prefix + own_name and len(name) <= _NAME_CHARS
            if not is_own or folded.count(own_name.lower()) > 1 or own_name == "authenticate":
                digest = hashlib.sha256(own_name.encode(errors="replace")).hexdigest()[:6]
                name = f"{name[: _NAME_CHARS - 7]}_{digest}"
            tools[name] = RemoteTool(name, own_name, description[:2_000], schema)
        self.tools, self.state, self.problem = tools, "connected", ""
        self._settled.set()

    async def ended(self) -> None:
        if self._life:
            await asyncio.wait([self._life])

    async def close(self) -> None:
        if self._life:
            self._life.cancel()
        await self.ended()

    async def _live(self) -> None:
        try:
            module = await asyncio.to_thread(importlib.import_module, f"{__package__}.connection")
            self._connection = connection = module.McpConnection(self)
            self.state, self.problem = await connection.run()
        except Exception as error:
            self.state, self.problem = "failed", str(error)
        finally:
            self._connection = None
            self._settled.set()


class McpServers:
    def __init__(self, root: Path, home: Home) -> None:
        self.by_name: dict[str, McpServer] = {}
        self.from_editor: dict[str, McpServerSettings] = {}  # creor.json wins over these.
        self._root, self._home = root, home
        self._closing: set[asyncio.Task[None]] = set()

    def follow(
        self, wanted: dict[str, McpServerSettings], hidden_variables: Collection[str]
    ) -> None:
        """Starts what is new in the settings, and ends what is gone or changed."""
        wanted = self.from_editor | wanted
        for name, server in list(self.by_name.items()):
            if wanted.get(name) != server.settings:
                self._closing.add(task := asyncio.create_task(self.by_name.pop(name).close()))
                task.add_done_callback(self._closing.discard)
        for name in wanted.keys() - self.by_name.keys():
            server = self.by_name[name] = McpServer(name, wanted[name], self._root, self._home)
            server.hidden_variables = hidden_variables
            server.start()
        self.by_name = dict(sorted(self.by_name.items()))

    async def close(self) -> None:
        self.from_editor = {}
        self.follow({}, ())
        await asyncio.gather(*self._closing)
