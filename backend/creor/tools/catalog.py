"""Loads the built-in tools that `protocol/tool_traits.py` lists."""

from importlib import import_module
from typing import Any

from creor.protocol.tool_traits import BUILT_IN_TOOLS, Access, ToolTraits
from creor.tools.base import CommandTool, EditingTool, Tool


def load_tool(traits: ToolTraits) -> Tool[Any]:
    """Make the tool, and refuse a row of the table that contradicts the tool's class."""
    module, _, class_name = traits.implementation.rpartition(".")
    tool: Tool[Any] = getattr(import_module(f"creor.tools.{module}"), class_name)()
    if tool.name != traits.name:
        raise TypeError(f"{class_name} is named `{tool.name}`, but its row says `{traits.name}`.")
    if isinstance(tool, EditingTool) != (traits.access is Access.EDITS):
        raise TypeError(f"`{tool.name}` must have Access.EDITS exactly if it is an EditingTool.")
    if isinstance(tool, CommandTool) != (traits.access is Access.RUNS_COMMANDS):
        raise TypeError(
            f"`{tool.name}` must have Access.RUNS_COMMANDS exactly if it is a CommandTool."
        )
    return tool


TOOLS = {traits.name: load_tool(traits) for traits in BUILT_IN_TOOLS}
