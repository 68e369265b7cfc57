"""The tools that one agent has, and those of them that a request carries."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from creor.addons.catalog import AddonCatalog
from creor.addons.mcp.servers import McpServer, McpServers
from creor.addons.web.searching import SearchService
from creor.gate.verdicts import Gate
from creor.intel.search.chunks import words
from creor.intel.search.index import terms_of
from creor.protocol.tool_names import SHELLS, UP_FRONT, tool_named, words_for
from creor.tools.base import Tool
from creor.tools.catalog import TOOLS
from creor.tools.outside.base import OutsideTool
from creor.tools.outside.mcp import Authenticate, McpTool
from creor.tools.outside.mcp_resources import McpResources
from creor.tools.outside.plugin import PluginTool
from creor.tools.web.websearch import WebSearch

Tools = dict[str, Tool[Any]]
_MAX_FOUND_BY_NAME = 20
_MAX_FOUND_BY_KEYWORDS = 5
_STEM_LENGTH = 5
_NAME_WEIGHT = 3  # A match in a tool's name counts this many times as much as one elsewhere.


@dataclass(frozen=True)
class ToolFilter:
    """Selects tools by their names, their categories, or their MCP servers as `mcp__SERVER`."""

    enabled: frozenset[str] | None = None  # None enables every tool.
    disabled: frozenset[str] = frozenset()

    def passes(self, name: str) -> bool:
        selectors = words_for(name)
        if selectors & self.disabled:
            return False
        return self.enabled is None or bool(selectors & self.enabled)

    def passes_any_of(self, server: str) -> bool:
        """Tell whether any tool of this MCP server could pass."""
        prefix = f"mcp__{server}__"
        if self.passes(prefix):
            return True
        enabled = self.enabled or ()
        return any(name.startswith(prefix) or name == "mcp_resources" for name in enabled)


@dataclass(frozen=True)
class Toolbox:
    """The built-in, plugin and MCP tools that pass every filter."""

    filters: tuple[ToolFilter, ...]
    mcp: McpServers
    addons: AddonCatalog
    search_service: SearchService | None
    is_trusted: bool
    shows_forms: bool = True  # MCP servers may put questions to the user.
    assigned_servers: frozenset[str] | None = None  # A child agent may use only these servers.
    # For each server, this caches its own list of tools and the tools that were made from it.
    _server_tools: dict[str, tuple[object, Tools]] = field(default_factory=dict)

    def narrowed(self, by: ToolFilter, servers: frozenset[str] | None = None) -> "Toolbox":
        """Return a toolbox with one more filter and, if they are given, only these MCP servers."""
        if servers is None:
            servers = self.assigned_servers
        filters = (*self.filters, by)
        return replace(self, filters=filters, assigned_servers=servers, _server_tools={})

    @property
    def servers(self) -> dict[str, McpServer]:
        return {name: server for name, server in self.mcp.by_name.items() if self._may_use(name)}

    def all(self) -> Tools:
        tools = dict(self._built_in_and_plugin_tools)
        servers = self.servers
        if servers:
            tools |= self._filtered([McpResources(servers)])
        for server in servers.values():
            tools |= self._tools_of(server)
        return tools

    def sent(self, gate: Gate, loaded: Iterable[str], due: Iterable[str]) -> list[Tool[Any]]:
        """Return the tools of a request: the usual ones, the loaded ones, and those now due.

        The order is steady, so that loading a tool leaves the earlier ones where they were.
        """
        tools = self.all()
        names: Iterable[str] = tools
        if "tool_search" in tools:
            usual = [name for name in UP_FRONT if not is_shell_on_demand(name, gate)]
            names = dict.fromkeys([*usual, *loaded, *due])
        return [
            tools[name] for name in names if name in tools and not _is_locked(tools[name], gate)
        ]

    def usable(self, gate: Gate) -> Tools:
        """Return the tools that neither the mode nor a rule denies outright."""

        def is_denied(tool: Tool[Any]) -> bool:
            if isinstance(tool, OutsideTool):
                return gate.judge(tool.name, [tool.use]).verdict == "deny"
            return bool(gate.why_locked(tool.name))

        return {name: tool for name, tool in self.all().items() if not is_denied(tool)}

    async def wait_for(self, text: str) -> None:
        """Wait for the MCP servers that the text names. One that has failed gets another try."""
        named = [
            server
            for name, server in self.servers.items()
            if re.search(rf"(?i)(?<![a-z0-9]){name}(?![a-z0-9])", text)
        ]
        for server in named:
            server.start()
        await asyncio.gather(*(server.settle() for server in named))

    def search(self, gate: Gate, query: str) -> list[Tool[Any]]:
        """Return the tools that the query names, or else those that best fit its keywords."""
        tools = self.usable(gate)
        full_names = {name.rpartition("__")[2]: name for name in tools}
        query_words = re.findall(r"[\w-]+", query.removeprefix("select:"))
        named = []
        for word in query_words:
            name = tool_named(word) or full_names.get(word)
            if name and name in tools:
                named.append(name)
        if named and len(named) == len(query_words):
            return [tools[name] for name in dict.fromkeys(named)][:_MAX_FOUND_BY_NAME]
        return _best_by_keywords(tools, query, named)

    def _may_use(self, server: str) -> bool:
        if self.assigned_servers is not None and server not in self.assigned_servers:
            return False
        return all(tool_filter.passes_any_of(server) for tool_filter in self.filters)

    @cached_property
    def _built_in_and_plugin_tools(self) -> Tools:
        made_separately = ("websearch", "mcp_resources")
        tools = [tool for name, tool in TOOLS.items() if name not in made_separately]
        if self.search_service:
            tools.append(WebSearch(self.search_service))
        for plugin in self.addons.plugins:
            if plugin.is_users or self.is_trusted:
                tools += [PluginTool(plugin, tool) for tool in plugin.manifest.tools]
        return self._filtered(tools)

    def _tools_of(self, server: McpServer) -> Tools:
        if server.state == "needs sign-in":
            is_child_agent = self.assigned_servers is not None
            return {} if is_child_agent else self._filtered([Authenticate(server)])
        cached_from, tools = self._server_tools.get(server.name, (None, {}))
        if cached_from is not server.tools:
            tools = self._filtered(
                McpTool(server, tool, shows_forms=self.shows_forms)
                for tool in server.tools.values()
            )
            self._server_tools[server.name] = (server.tools, tools)
        return tools

    def _filtered(self, tools: Iterable[Tool[Any]]) -> Tools:
        return {
            tool.name: tool
            for tool in tools
            if all(tool_filter.passes(tool.name) for tool_filter in self.filters)
        }


def is_shell_on_demand(name: str, gate: Gate) -> bool:
    """Tell whether this tool is a shell that the model has to load first.

    That is so in Ask mode, where commands may only read and most questions need none.
    """
    return gate.settings.mode == "ask" and name in SHELLS


def _is_locked(tool: Tool[Any], gate: Gate) -> bool:
    if not gate.why_locked(tool.name):
        return False
    return not (
        isinstance(tool, OutsideTool) and gate.judge(tool.name, [tool.use]).verdict == "allow"
    )


def _best_by_keywords(tools: Tools, query: str, named: list[str]) -> list[Tool[Any]]:
    """Return the best matches among the tools that need loading, down to half the top score."""
    terms = _stems(terms_of(query))

    def score(tool: Tool[Any]) -> int:
        in_name = len(terms & _stems(words(f"{tool.name} {tool.title}")))
        if tool.name in named:
            in_name += 1
        in_description = len(terms & _stems(words(tool.description)))
        return _NAME_WEIGHT * in_name + in_description

    scores = {name: score(tool) for name, tool in tools.items() if name not in UP_FRONT}
    best = sorted(scores, key=lambda name: -scores[name])[:_MAX_FOUND_BY_KEYWORDS]
    return [tools[name] for name in best if 2 * scores[name] > scores[best[0]]]


def _stems(all_words: Iterable[str]) -> set[str]:
    return {word[:_STEM_LENGTH] for word in all_words}
