"""Loads tools in a way that keeps Anthropic's prompt cache and the model's earlier thinking.

Both are bound to the start of the request, which includes the tools. A tool that is marked with
`defer_loading` is no part of that start. The server inserts it where a result refers to it.
"""

from creor.protocol.messages import Reply, ToolResult
from creor.protocol.tool_names import UP_FRONT
from creor.providers.history import Json, UserGroup

_SEARCH_TOOL = "tool_search"
# The first deferred tool does change the start, so every request has one from the beginning.
_PLACEHOLDER: Json = {
    "name": "unloaded_tool",
    "description": f"Do not call this. Load tools with {_SEARCH_TOOL}.",
    "input_schema": {"type": "object", "properties": {}},
    "defer_loading": True,
}


def defer_loaded_tools(
    tools: list[Json], history: list[Reply | UserGroup], messages: list[Json]
) -> list[Json]:
    """Return the tools with the loaded ones deferred, and refer to those in `messages`.

    `messages` is the rendered `history`. A tool stays an ordinary one if the search that loaded it
    is no longer in the history.
    """
    names = {tool["name"] for tool in tools}
    if _SEARCH_TOOL not in names:
        return tools
    loadable = names - set(UP_FRONT)
    deferred: set[str] = set()
    for group, message in zip(history, messages, strict=True):
        if isinstance(group, Reply):
            continue
        for position, item in enumerate(group):
            if not (isinstance(item, ToolResult) and item.tool == _SEARCH_TOOL):
                continue
            # The summary of a search lists the tools that it loaded.
            loaded = [name for name in item.summary.split(", ") if name in loadable]
            if loaded:
                _refer_to_tools(message["content"], position, loaded)
                deferred.update(loaded)
    ordinary_tools = [tool for tool in tools if tool["name"] not in deferred]
    deferred_tools = [tool | {"defer_loading": True} for tool in tools if tool["name"] in deferred]
    return [*ordinary_tools, _PLACEHOLDER, *deferred_tools]


def tools_in_prefix(tools: list[Json]) -> list[Json]:
    """Return the tools that decide what the start of the request is."""
    return [tool for tool in tools if tool is _PLACEHOLDER or "defer_loading" not in tool]


def _refer_to_tools(blocks: list[Json], position: int, names: list[str]) -> None:
    """The server accepts no text beside references, so the text moves to the message's end."""
    result = blocks[position]
    blocks.extend(result["content"])
    result["content"] = [{"type": "tool_reference", "tool_name": name} for name in names]
