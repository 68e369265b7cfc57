"""Runs a plugin's programs in the sandbox. Each gets its input as JSON, on stdin."""

import asyncio
import json
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from creor.addons.plugins import Hook, Plugin, PluginToolManifest
from creor.agent.dispatch.shell.approval import JudgedCommand
from creor.agent.dispatch.shell.execution import CommandRun, launch_for, perform
from creor.agent.dispatch.shell.undo_recording import LEFT_OUT_NAMES
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Call, Turn
from creor.gate.commands import CommandRuling
from creor.gate.ruling import Ruling
from creor.gate.shell import Script
from creor.protocol.base import CreorError, describe_error
from creor.protocol.tool_names import SHELLS, words_for
from creor.sandbox.spawning import Launch
from creor.tools.base import Command, EditingTool, Tool
from creor.tools.outside.base import OutsideTool
from creor.tools.result import Result
from creor.util.tasks import run_uninterrupted

HOOK_SECONDS = 30


async def _prepared(
    turn: Turn, plugin: Plugin, argv: list[str], given: Any, seconds: float | None
) -> tuple[JudgedCommand, Launch]:
    await turn.permissions.refresh(for_a_command=True)
    command = Command(shlex.join(argv), turn.project.root, "", seconds)
    order = JudgedCommand(
        "", command, CommandRuling(Ruling("allow", ""), Script()), readable=plugin.folder
    )
    launch = launch_for(turn, order, argv)
    return order, replace(launch, input=json.dumps(given).encode(), granted={})


async def run_tool(
    turn: Turn, call_id: str, plugin: Plugin, tool: PluginToolManifest, arguments: dict[str, Any]
) -> Result:
    order, launch = await _prepared(turn, plugin, tool.argv(plugin.folder), arguments, None)
    await perform(
        run := CommandRun(turn, call_id),
        replace(order, once=SandboxExceptions(tool.network)),
        launch,
    )
    text = run.text() + (f"\n[It {run.describe_held()}]" if run.held else "")
    return Result(
        "\n".join([text, *(f"[{note}]" for note in run.effects.notes)]),
        run.ending,
        "ok" if run.code == 0 else "error",
        files=run.effects.diffs,
        left_out=run.effects.left_out[:LEFT_OUT_NAMES],
        exit_code=run.code,
    )


async def refusal_by_hooks(turn: Turn, call: Call) -> Result | None:
    """A hook that fails, hangs or cannot start refuses too. Its success permits nothing."""
    for plugin in turn.toolbox.addons.plugins:
        for hook in (each for each in plugin.manifest.hooks if each.watches(_names(call.tool))):
            try:
                said = await _objection(turn, plugin, hook, call)
            except (CreorError, OSError) as error:
                said = describe_error(error)
            if said:
                text = f"The plugin {plugin.name} refused this call: {said}"
                return Result(text, text.partition("\n")[0][:200], "denied")
    return None


def _names(tool: Tool[Any]) -> Iterator[str]:
    """As in the rules, `edit` stands for each tool that edits, and `bash` for each shell."""
    yield from words_for(tool.name)
    yield from ["edit"] * isinstance(tool, EditingTool) + ["bash"] * (tool.name in SHELLS)
    if isinstance(tool, OutsideTool):
        yield from (f"mcp__{alias}" for alias in tool.use.aliases)


async def _objection(turn: Turn, plugin: Plugin, hook: Hook, call: Call) -> str:
    arguments = call.params.model_dump(mode="json", exclude_unset=True)
    given = {"tool": call.tool.name, "arguments": arguments, "target": call.target}
    _, launch = await _prepared(turn, plugin, hook.argv(plugin.folder), given, HOOK_SECONDS)
    gate, session_sandbox, support = (
        turn.permissions.gate,
        turn.session_sandbox,
        await turn.project.sandbox_support(),
    )

    def read_only() -> Launch:
        with session_sandbox.lock:
            sandbox, confinement = (
                session_sandbox.sandbox(support),
                session_sandbox.policy_builder(gate).for_reading([]),
            )
        confinement.paths[plugin.folder] = "read-only"
        return sandbox.confine(launch, confinement)

    ready = await run_uninterrupted(asyncio.to_thread(read_only)) if gate.is_sandboxed else launch
    await (run := CommandRun(turn, call.id, is_quiet=True)).execute(turn.processes, ready)
    return "" if run.code == 0 else run.text()[-2_000:]
