"""Tells the model what more it could use. Each list is capped, to keep the first request small."""

from collections.abc import Iterable

from creor.addons.agent_types import BUILT_IN
from creor.addons.memory import MemoryNote
from creor.agent.state.turn import Turn
from creor.protocol.effects import UseTool
from creor.protocol.tool_names import UP_FRONT
from creor.tools.catalog import TOOLS

_SKILL_CHARS, _AGENT_CHARS, _MEMORY_CHARS, _OUTSIDE_CHARS = 600, 200, 500, 400


def _within(room: int, entries: Iterable[str], separator: str) -> str:
    kept, rest = list[str](), 0
    for entry in entries:
        room -= len(entry.encode()) + len(separator)
        kept += [entry] * (room >= 0)
        rest += room < 0
    return separator.join(kept + [f"and {rest} more"] * bool(rest))


def _described(room: int, entries: dict[str, str]) -> str:
    """The more there are, the less is said of each."""
    each = room // max(len(entries), 1) - 20
    lines = (f"{name}: {text[:each]}" if each > 20 else name for name, text in entries.items())
    return _within(room, lines, "\n")


def brief(turn: Turn, notes: list[MemoryNote]) -> None:
    tools, addons, gate = turn.toolbox.all(), turn.toolbox.addons, turn.permissions.gate

    def allowed(tool: str, entries: Iterable[tuple[str, str]]) -> dict[str, str]:
        offered = entries if tool in tools else ()
        return {n: text for n, text in offered if gate.judge(tool, [UseTool(n)]).verdict != "deny"}

    deferred = [name for name in tools if name in TOOLS and name not in UP_FRONT]
    names = ", ".join(deferred) if "tool_search" in tools else ""
    turn.pin("tools", names and f"More tools, which tool_search loads: {names}.")
    skills = allowed("skill", ((s.name, s.description) for s in addons.skills.values()))
    listed = _described(_SKILL_CHARS, skills)
    turn.pin("skills", listed and f"Skills. Load one with `skill` when it fits the task:\n{listed}")
    custom = ((a.name, a.description) for a in addons.agent_types.values() if a not in BUILT_IN)
    listed = _described(_AGENT_CHARS, allowed("task", custom))
    turn.pin("agents", listed and f"More agents for `task`:\n{listed}")
    remembered = notes if allowed("memory", [("", "")]) else []
    listed = _within(_MEMORY_CHARS, (f"{n.id}: {n.text[:200]}" for n in reversed(remembered)), "\n")
    ended = "Your notes from earlier sessions are deleted."
    turn.pin(
        "memory", listed and f"Your notes from earlier sessions (see `memory`):\n{listed}", ended
    )
    brief_outside_tools(turn)


def brief_outside_tools(turn: Turn) -> None:
    """Before each request, since servers connect and change their tools at any time."""
    servers, pins = turn.toolbox.servers, turn.log.conversation.pins
    if not (servers or turn.toolbox.addons.plugins or "outside" in pins):
        return
    if "outside" in pins and any(server.state == "starting" for server in servers.values()):
        return
    unready = [
        f"mcp__{name}__* ({s.state})" for name, s in servers.items() if s.state != "connected"
    ]
    usable = [name for name in turn.toolbox.usable(turn.permissions.gate) if name not in TOOLS]
    names = ", ".join(unready + usable)
    if len(names) > _OUTSIDE_CHARS:
        groups = [f"mcp__{n}__* ({len(s.tools)} tools)" for n, s in servers.items() if s.tools]
        plugins = [name for name in usable if name.startswith("plugin_")]
        names = _within(_OUTSIDE_CHARS, unready + groups + plugins, ", ")
    turn.pin("outside", names and f"Outside tools, which tool_search loads too: {names}.")
