"""A workspace's MCP servers. Each connects in the background, so that none can hold up a chat."""

import asyncio
import hashlib
import importlib
import logging
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from creor.addons.mcp.base import ListedPrompt, McpServerState, ServerOffer
from creor.config.home import Home
from creor.config.schema import McpServerSettings
from creor.protocol.base import CreorError

if TYPE_CHECKING:
    from creor.addons.mcp.connection import McpConnection

WAIT_SECONDS = 30
_MAX_NAME_CHARS = 64  # Providers refuse a longer name for a tool.
_MAX_DESCRIPTION_CHARS = 2_000
_MAX_INSTRUCTIONS_CHARS = 4_000
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteTool:
    """A server's tool, which the model calls by `name` and the server knows by `own_name`."""

    name: str
    own_name: str
    description: str
    schema: dict[str, Any]
    only_reads: bool = False


def sanitize_tool_name(name: str) -> str:
    """Replace the characters that providers refuse in a tool's name with underscores."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class McpServer:
    """One configured server, with its state and tools. It outlasts its connections."""

    def __init__(
        self,
        name: str,
        settings: McpServerSettings,
        *,
        root: Path,
        home: Home,
        hidden_variables: Collection[str],
    ) -> None:
        self.name = name
        self.settings = settings
        self.root = root
        self.home = home
        self.hidden_variables = hidden_variables
        self.state: McpServerState = "starting"
        self.problem = ""
        self.tools: dict[str, RemoteTool] = {}
        self.prompts: dict[str, ListedPrompt] = {}  # The keys are the names of slash commands.
        self.instructions = ""
        self.warnings: list[str] = []
        self._connection: McpConnection | None = None
        self._settled = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def describe(self) -> str:
        detail = f"{len(self.tools)} tools" if self.state == "connected" else self.problem
        if detail:
            return f"{self.name}: {self.state} ({detail})"
        return f"{self.name}: {self.state}"

    def start(self) -> None:
        """Connect in the background, unless a connection is already open or being made."""
        if self._task and not self._task.done():
            return
        self.state = "starting"
        self._settled.clear()
        self._task = asyncio.create_task(self._run_connection())

    async def settle(self, seconds: float = WAIT_SECONDS) -> None:
        """Wait until the server has connected or failed, or until the time is up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._settled.wait(), seconds)

    async def connection(self) -> "McpConnection":
        """Return the open connection. A server that has ended is started again first."""
        self.start()
        await self.settle()
        if self.state != "connected" or not self._connection:
            raise CreorError(f"The MCP server {self.describe()}.")
        return self._connection

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run_connection(self) -> None:
        try:
            # The SDK is slow to import, so this must not happen on the event loop.
            module = await asyncio.to_thread(importlib.import_module, "creor.addons.mcp.connection")
            connection: McpConnection = module.McpConnection(
                self, on_offer=self._on_offer, on_broken=self._on_broken
            )
            self._connection = connection
            self.state, self.problem = await connection.run()
        except Exception as error:
            # A fault of the server does not come here, because `run` returns it.
            _logger.exception("Connecting to the MCP server %s failed", self.name)
            self.state = "failed"
            self.problem = str(error)
        finally:
            self._connection = None
            self._settled.set()

    def _on_offer(self, offer: ServerOffer) -> None:
        name_counts = Counter(tool.name.lower() for tool in offer.tools)
        tools = {}
        for tool in offer.tools:
            is_unique = name_counts[tool.name.lower()] == 1
            name = self._name_for_model(tool.name, is_unique=is_unique)
            tools[name] = RemoteTool(
                name=name,
                own_name=tool.name,
                description=tool.description[:_MAX_DESCRIPTION_CHARS],
                schema=tool.schema,
                only_reads=tool.only_reads,
            )
        self.tools = tools
        self.prompts = {
            f"mcp__{self.name}__{sanitize_tool_name(prompt.name)}".lower(): prompt
            for prompt in offer.prompts
        }
        self.instructions = offer.instructions.strip()[:_MAX_INSTRUCTIONS_CHARS]
        self.warnings = [f"The MCP server {self.name}: {warning}" for warning in offer.warnings]
        self.state = "connected"
        self.problem = ""
        self._settled.set()

    def _name_for_model(self, own_name: str, *, is_unique: bool) -> str:
        """Return the name by which the model calls a tool.

        A name that has to be altered gets a digest, so that no rule or grant ever names two tools.
        """
        plain_name = sanitize_tool_name(own_name)
        name = f"mcp__{self.name}__{plain_name}"
        is_valid = plain_name == own_name and len(name) <= _MAX_NAME_CHARS
        # Creor's own tool for signing in to the server is called `authenticate`.
        is_free = is_unique and own_name != "authenticate"
        if is_valid and is_free:
            return name
        suffix = "_" + hashlib.sha256(own_name.encode(errors="replace")).hexdigest()[:6]
        return name[: _MAX_NAME_CHARS - len(suffix)] + suffix

    async def _on_broken(self) -> None:
        """Wait for a broken connection to end, so that the next request starts a new one."""
        self.state = "failed"
        if self._task:
            await asyncio.wait([self._task])


class McpServers:
    """Keeps the running servers of a workspace in step with its settings."""

    def __init__(self, root: Path, home: Home) -> None:
        self.by_name: dict[str, McpServer] = {}
        # The editor supplies these. A server of the same name in creor.json takes precedence.
        self.from_editor: dict[str, McpServerSettings] = {}
        self._root = root
        self._home = home
        self._closing: set[asyncio.Task[None]] = set()

    def follow(
        self, wanted: dict[str, McpServerSettings], hidden_variables: Collection[str]
    ) -> None:
        """Start the servers that are new, close those that are gone, and restart changed ones."""
        wanted = self.from_editor | wanted
        for name, server in list(self.by_name.items()):
            if wanted.get(name) != server.settings:
                del self.by_name[name]
                task = asyncio.create_task(server.close())
                self._closing.add(task)
                task.add_done_callback(self._on_closed)
        for name in wanted.keys() - self.by_name.keys():
            server = McpServer(
                name,
                wanted[name],
                root=self._root,
                home=self._home,
                hidden_variables=hidden_variables,
            )
            self.by_name[name] = server
            server.start()
        self.by_name = dict(sorted(self.by_name.items()))

    async def close(self) -> None:
        self.from_editor = {}
        self.follow({}, ())
        await asyncio.gather(*self._closing)

    def _on_closed(self, task: "asyncio.Task[None]") -> None:
        self._closing.discard(task)
        if not task.cancelled() and task.exception():
            _logger.error("Closing an MCP server failed", exc_info=task.exception())
