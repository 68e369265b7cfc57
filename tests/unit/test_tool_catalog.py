from dataclasses import replace
from pathlib import Path

import pytest

from creor.config.home import Home
from creor.config.layers import Config, Layer
from creor.config.places import SpecialPaths
from creor.config.schema import ConfigFile
from creor.gate.verdicts import Gate
from creor.protocol.effects import UseTool
from creor.protocol.settings import Settings
from creor.protocol.tool_names import SHELLS
from creor.protocol.tool_traits import Access, traits_of
from creor.tools.base import CommandTool, EditingTool
from creor.tools.catalog import TOOLS, load_tool

# The list comes from the tools' classes and not from the table, so that it checks the table.
CHANGING_TOOLS = [
    *(name for name, tool in TOOLS.items() if isinstance(tool, EditingTool | CommandTool)),
    "cron",
    "worktree",
    "mcp__server__tool",
    "plugin_tool",
]


def gate_in(mode: str, folder: Path) -> Gate:
    root = folder / "project"
    empty_layer = Layer(root / "creor.json", ConfigFile())
    places = SpecialPaths(root, Home(folder / "home", folder / "home"))
    return Gate(places, Config(empty_layer, empty_layer), Settings(mode=mode))


@pytest.mark.parametrize(
    ("tool", "change", "message"),
    [
        ("read", {"name": "peek"}, "its row says `peek`"),
        ("write", {"access": Access.READS}, "Access.EDITS"),
        ("read", {"access": Access.EDITS}, "Access.EDITS"),
        ("bash", {"access": Access.HARMLESS}, "Access.RUNS_COMMANDS"),
        ("sleep", {"access": Access.RUNS_COMMANDS}, "Access.RUNS_COMMANDS"),
    ],
)
def test_a_row_that_contradicts_its_class_is_refused(tool, change, message):
    assert load_tool(traits_of(tool)).name == tool
    with pytest.raises(TypeError, match=message):
        load_tool(replace(traits_of(tool), **change))


@pytest.mark.parametrize("tool", [tool for tool in CHANGING_TOOLS if tool not in SHELLS])
def test_plan_mode_withholds_a_tool_that_changes_something(tmp_path, tool):
    assert gate_in("agent", tmp_path).why_locked(tool) is None
    plan_gate = gate_in("plan", tmp_path)
    assert "Plan mode" in plan_gate.why_locked(tool)
    assert plan_gate.judge(tool, [UseTool()]).verdict == "deny"


def test_plan_mode_withholds_no_other_tool(tmp_path):
    plan_gate = gate_in("plan", tmp_path)
    assert {name for name in TOOLS if plan_gate.why_locked(name)} <= set(CHANGING_TOOLS)
