"""Runs a plugin's tools, and its hooks before a call. Each gets its input as JSON on stdin."""

import asyncio
import json
import shlex
from dataclasses import replace
from typing import Any

from creor.addons.plugins import Hook, Plugin, PluginToolManifest
from creor.agent.dispatch.shell.execution import CommandRun, launch_for
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.dispatch.shell.supervision import run_supervised
from creor.agent.dispatch.shell.undo_recording import LEFT_OUT_NAMES
from creor.agent.state.calls import Call, summary_of
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Turn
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
_OBJECTION_CHARS = 2_000


async def run_tool(
    turn: Turn,
    call_id: str,
    *,
    plugin: Plugin,
    tool: PluginToolManifest,
    arguments: dict[str, Any],
) -> Result:
    """Run a plugin's tool, whose call has already been authorized."""
    judged, launch = await prepare_program(
        turn, plugin, argv=tool.argv(plugin.folder), stdin=arguments, timeout_seconds=None
    )
    judged = replace(judged, allowed_once=SandboxExceptions(network=tool.network))
    run = CommandRun(turn, call_id)
    await run_supervised(run, judged, launch)
    return result_of(run)


def result_of(run: CommandRun) -> Result:
    """Return the output and the changes of a plugin's program."""
    lines = [run.text()]
    if run.quarantined:
        lines.append(f"[{run.describe_quarantined('It')}]")
    lines += [f"[{risky.describe()}]" for risky in run.risky_settings]
    lines += [f"[{note}]" for note in run.effects.notes]
    return Result(
        "\n".join(lines),
        run.ending,
        "ok" if run.exit_code == 0 else "error",
        files=run.effects.diffs,
        left_out=run.effects.left_out[:LEFT_OUT_NAMES],
        exit_code=run.exit_code,
    )


async def refusal_by_hooks(turn: Turn, call: Call) -> Result | None:
    """Run the hooks that watch this call, and return the first refusal.

    A hook that fails, hangs or cannot start refuses too. A hook's success permits nothing.
    """
    for plugin in turn.agent.toolbox.addons.plugins:
        for hook in plugin.manifest.hooks:
            if hook.on != "before_call" or not hook.watches(_names_that_hooks_match(call.tool)):
                continue
            try:
                objection = await _run_hook(turn, call, plugin=plugin, hook=hook)
            except (CreorError, OSError) as error:
                objection = describe_error(error)
            if objection:
                text = f"The plugin {plugin.name} refused this call: {objection}"
                return Result(text, summary_of(text), "denied")
    return None


def _names_that_hooks_match(tool: Tool[Any]) -> list[str]:
    """As in the rules, `edit` stands for each tool that edits, and `bash` for each shell."""
    names = list(words_for(tool.name))
    if isinstance(tool, EditingTool):
        names.append("edit")
    if tool.name in SHELLS:
        names.append("bash")
    if isinstance(tool, OutsideTool):
        names += [f"mcp__{alias}" for alias in tool.use.aliases]
    return names


async def _run_hook(turn: Turn, call: Call, *, plugin: Plugin, hook: Hook) -> str:
    """Run a hook with nothing to write to. Return its objection, or "" if it has none."""
    arguments = call.params.model_dump(mode="json", exclude_unset=True)
    stdin = {"tool": call.tool.name, "arguments": arguments, "target": call.target}
    seconds = hook.timeout_seconds or HOOK_SECONDS
    _, launch = await prepare_program(
        turn, plugin, argv=hook.argv(plugin.folder), stdin=stdin, timeout_seconds=seconds
    )
    gate = turn.permissions.gate
    session_sandbox = turn.directory.sandbox
    support = await turn.project.sandbox_support()

    def confine(unconfined: Launch) -> Launch:
        with session_sandbox.lock:
            sandbox = session_sandbox.started(support)
            confinement = session_sandbox.policy_builder(gate).read_only_confinement(caches=[])
        confinement.paths[plugin.folder] = "read-only"
        return sandbox.confine(unconfined, confinement)

    if gate.is_sandboxed:
        launch = await run_uninterrupted(asyncio.to_thread(confine, launch))
    run = CommandRun(turn, call.id, is_quiet=True)
    await run.execute(turn.session.processes, launch)
    if run.exit_code == 0:
        return ""
    return run.text()[-_OBJECTION_CHARS:]


async def prepare_program(
    turn: Turn, plugin: Plugin, *, argv: list[str], stdin: Any, timeout_seconds: float | None
) -> tuple[JudgedCommand, Launch]:
    await turn.permissions.refresh(for_a_command=True)
    command = Command(
        text=shlex.join(argv),
        workdir=turn.project.root,
        description="",
        timeout_seconds=timeout_seconds,
    )
    allowed = CommandRuling(Ruling("allow", ""), Script())
    judged = JudgedCommand(tool="", command=command, analysis=allowed, plugin_folder=plugin.folder)
    launch = launch_for(turn, command, argv)
    # A plugin does not get the secrets that the user has given to commands.
    return judged, replace(launch, input=json.dumps(stdin).encode(), granted={})
