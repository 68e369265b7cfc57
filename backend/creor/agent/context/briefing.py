"""Tells the model what more it could use. Each list is capped, to keep the first request small."""

from collections.abc import Iterable

from creor.addons.agent_types import BUILT_IN_AGENT_TYPES
from creor.addons.memory import MemoryNote
from creor.agent.state.toolbox import Toolbox
from creor.agent.state.transcript import Transcript
from creor.gate.verdicts import Gate
from creor.protocol.effects import UseTool
from creor.protocol.tool_names import UP_FRONT
from creor.tools.catalog import TOOLS

_SKILLS_BYTES = 16_000
_AGENTS_BYTES = 8_000
_TOKENS_PER_LISTED_BYTE = 4  # A small context gets shorter lists: about 7% of it for each.
_NAMES_BYTES = 2_000
_MEMORY_BYTES = 500
_OUTSIDE_TOOLS_BYTES = 400
_NOTE_CHARS = 200


def list_capabilities(
    transcript: Transcript,
    toolbox: Toolbox,
    *,
    gate: Gate,
    notes: list[MemoryNote],
    context_limit: int | None,
) -> None:
    """Tell the model of the tools that it can load, and of its skills, agents and notes."""
    tools = toolbox.all()

    def may_use(tool: str, name: str = "") -> bool:
        return tool in tools and gate.judge(tool, [UseTool(name)]).verdict != "deny"

    deferred = []
    if "tool_search" in tools:
        deferred = [name for name in tools if name in TOOLS and name not in UP_FRONT]
    transcript.pin("tools", _sentence("More tools, which tool_search loads", ", ".join(deferred)))

    skills = {
        skill.name: skill.description
        for skill in toolbox.addons.skills.values()
        if skill.is_for_the_model and not skill.is_command_file and may_use("skill", skill.name)
    }
    heading = "Skills. Load one with `skill` when it fits the task"
    listed = _describe_entries(skills, _room(_SKILLS_BYTES, context_limit), tool="skill")
    transcript.pin("skills", _section(heading, listed))

    agents = {
        agent.name: agent.description
        for agent in toolbox.addons.agent_types.values()
        if agent not in BUILT_IN_AGENT_TYPES and may_use("task", agent.name)
    }
    heading = "More agents for `task`"
    listed = _describe_entries(agents, _room(_AGENTS_BYTES, context_limit), tool="task")
    transcript.pin("agents", _section(heading, listed))

    lines = []
    if may_use("memory"):
        lines = [f"{note.id}: {note.text[:_NOTE_CHARS]}" for note in reversed(notes)]
    heading = "Your notes from earlier sessions (see `memory`)"
    transcript.pin(
        "memory",
        _section(heading, _join_within(lines, "\n", _MEMORY_BYTES)),
        when_ended="Your notes from earlier sessions are deleted.",
    )
    list_outside_tools(transcript, toolbox, gate)


def list_outside_tools(transcript: Transcript, toolbox: Toolbox, gate: Gate) -> None:
    """Call this before each request, since servers connect and change their tools at any time."""
    servers = toolbox.servers
    was_listed = "outside" in transcript.conversation.pins
    if not was_listed and not (servers or toolbox.addons.plugins):
        return
    if was_listed and any(server.state == "starting" for server in servers.values()):
        return
    unready = [
        f"mcp__{name}__* ({server.state})"
        for name, server in servers.items()
        if server.state != "connected"
    ]
    usable = [name for name in toolbox.usable(gate) if name not in TOOLS]
    names = ", ".join(unready + usable)
    if len(names) > _OUTSIDE_TOOLS_BYTES:
        by_server = [
            f"mcp__{name}__* ({len(server.tools)} tools)"
            for name, server in servers.items()
            if server.tools
        ]
        plugins = [name for name in usable if name.startswith("plugin_")]
        names = _join_within(unready + by_server + plugins, ", ", _OUTSIDE_TOOLS_BYTES)
    transcript.pin("outside", _sentence("Outside tools, which tool_search loads too", names))


def _sentence(heading: str, names: str) -> str:
    return f"{heading}: {names}." if names else ""


def _section(heading: str, lines: str) -> str:
    return f"{heading}:\n{lines}" if lines else ""


def _room(max_bytes: int, context_limit: int | None) -> int:
    if context_limit is None:
        return max_bytes
    return min(max_bytes, context_limit // _TOKENS_PER_LISTED_BYTE)


def _describe_entries(descriptions: dict[str, str], max_bytes: int, *, tool: str) -> str:
    """List whole descriptions while they fit, and then only names. The last entries come first.

    A description is never cut, because its end usually says when to use the entry.
    """
    lines = []
    names_only = []
    bytes_left = max_bytes
    for name, description in reversed(descriptions.items()):
        line = f"{name}: {description}"
        size = len(line.encode()) + 1
        if size <= bytes_left:
            lines.append(line)
            bytes_left -= size
        else:
            names_only.append(name)
    lines.sort()
    if names_only:
        names = _join_within(sorted(names_only), ", ", min(_NAMES_BYTES, max_bytes))
        lines.append(f"Call `{tool}` with no arguments for the descriptions of these: {names}")
    return "\n".join(lines)


def _join_within(entries: Iterable[str], separator: str, max_bytes: int) -> str:
    """Join the first entries that fit, and count the rest."""
    kept = []
    left_out = 0
    used_bytes = 0
    for entry in entries:
        used_bytes += len(entry.encode()) + len(separator)
        if used_bytes <= max_bytes:
            kept.append(entry)
        else:
            left_out += 1
    if left_out:
        kept.append(f"and {left_out} more")
    return separator.join(kept)
