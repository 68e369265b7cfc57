"""The tools that one agent has, and those of them that a request carries."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from creor.addons.catalog import AddonCatalog
from creor.addons.mcp.servers import McpServer, McpServers
from creor.addons.web.searching import Service
from creor.gate.verdicts import Gate
from creor.intel.search.chunks import words
from creor.intel.search.index import terms_of
from creor.protocol.tool_names import UP_FRONT, tool_named, words_for
from creor.tools.base import Tool
from creor.tools.catalog import TOOLS
from creor.tools.outside.base import OutsideTool
from creor.tools.outside.mcp import Authenticate, McpTool
from creor.tools.outside.mcp_resources import McpResources
from creor.tools.outside.plugin import PluginTool
from creor.tools.web.websearch import WebSearch

Tools = dict[str, Tool[Any]]
_BY_NAME, _BY_KEYWORDS = 20, 5


@dataclass(frozen=True)
class ToolFilter:
    """Its words are tools, categories, and MCP servers as `mcp__SERVER`."""

    enabled: frozenset[str] | None = None
    disabled: frozenset[str] = frozenset()

    def passes(self, name: str) -> bool:
        named = words_for(name)
        return not named & self.disabled and (self.enabled is None or bool(named & self.enabled))

    def passes_any_of(self, server: str) -> bool:
        prefix = f"mcp__{server}__"
        return self.passes(prefix) or any(
            name.startswith(prefix) or name == "mcp_resources" for name in self.enabled or ()
        )


@dataclass(frozen=True)
class Toolbox:
    filters: tuple[ToolFilter, ...]
    mcp: McpServers
    addons: AddonCatalog
    search_service: Service | None
    is_trusted: bool
    assigned_servers: frozenset[str] | None = None  # a child's
    _of_servers: dict[str, tuple[object, Tools]] = field(default_factory=dict)

    def narrowed(self, by: ToolFilter, servers: frozenset[str] | None = None) -> "Toolbox":
        assigned = self.assigned_servers if servers is None else servers
        return replace(self, filters=(*self.filters, by), assigned_servers=assigned, _of_servers={})

    @property
    def servers(self) -> dict[str, McpServer]:
        assigned = self.assigned_servers
        return {
            name: server
            for name, server in self.mcp.by_name.items()
            if assigned is None or name in assigned
            if all(each.passes_any_of(name) for each in self.filters)
        }

    def all(self) -> Tools:
        tools = dict(self._lasting)
        if servers := self.servers:
            tools |= self._passing([McpResources(servers)])
        for server in servers.values():
            tools |= self._tools_of(server)
        return tools

    def sent(self, gate: Gate, loaded: Iterable[str], due: Iterable[str]) -> list[Tool[Any]]:
        """In a steady order, so that loading a tool leaves the earlier ones where they were."""
        tools = self.all()
        names = dict.fromkeys([*UP_FRONT, *loaded, *due] if "tool_search" in tools else tools)
        return [tools[name] for name in names if name in tools and not gate.lock_on(name)]

    def usable(self, gate: Gate) -> Tools:
        def is_denied(tool: Tool[Any]) -> bool:
            if isinstance(tool, OutsideTool):
                return gate.judge(tool.name, [tool.use]).verdict == "deny"
            return bool(gate.lock_on(tool.name))

        return {name: tool for name, tool in self.all().items() if not is_denied(tool)}

    async def wait_for(self, text: str) -> None:
        """For the servers that a call or a query names. One that has failed gets another try."""
        named = [
            s
            for name, s in self.servers.items()
            if re.search(rf"(?i)(?<![a-z0-9]){name}(?![a-z0-9])", text)
        ]
        for server in named:
            server.start()
        await asyncio.gather(*(server.settle() for server in named))

    def matching(self, gate: Gate, query: str) -> list[Tool[Any]]:
        tools, given = self.usable(gate), re.findall(r"[\w-]+", query.removeprefix("select:"))
        own = {name.rpartition("__")[2]: name for name in tools}
        named = [name for word in given if (name := tool_named(word) or own.get(word)) in tools]
        if named and len(named) == len(given):
            return [tools[name] for name in dict.fromkeys(named) if name][:_BY_NAME]
        terms = {term[:5] for term in terms_of(query)}

        def score(tool: Tool[Any]) -> int:
            name, rest = (
                {w[:5] for w in words(t)} for t in (f"{tool.name} {tool.title}", tool.description)
            )
            return 3 * len(terms & name) + len(terms & rest) + 3 * (tool.name in named)

        scores = {name: score(tool) for name, tool in tools.items() if name not in UP_FRONT}
        best = sorted(scores, key=lambda name: -scores[name])[:_BY_KEYWORDS]
        return [tools[name] for name in best if 2 * scores[name] > scores[best[0]]]

    @cached_property
    def _lasting(self) -> Tools:
        special = ("websearch", "mcp_resources")
        tools = [tool for name, tool in TOOLS.items() if name not in special]
        tools += [WebSearch(self.search_service)] if self.search_service else []
        return self._passing([*tools, *self._of_plugins()])

    def _of_plugins(self) -> Iterator[PluginTool]:
        for plugin in self.addons.plugins:
            if plugin.is_users or self.is_trusted:
                yield from (PluginTool(plugin, tool) for tool in plugin.manifest.tools)

    def _tools_of(self, server: McpServer) -> Tools:
        if server.state == "needs sign-in":
            return self._passing([Authenticate(server)] * (self.assigned_servers is None))
        if self._of_servers.get(server.name, (None,))[0] is not server.tools:
            made = self._passing([McpTool(server, tool) for tool in server.tools.values()])
            self._of_servers[server.name] = server.tools, made
        return self._of_servers[server.name][1]

    def _passing(self, tools: Iterable[Tool[Any]]) -> Tools:
        return {t.name: t for t in tools if all(each.passes(t.name) for each in self.filters)}
