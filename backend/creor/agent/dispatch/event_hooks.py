"""Runs the hooks of plugins after an edit, at a session's start and at a turn's end.

Such a hook runs as a command does: in the sandbox, recorded for undo, and shown as a call.
"""

import asyncio
import os
import shlex
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from creor.addons.plugins import FILES_PLACEHOLDER, Hook, HookEvent, Plugin
from creor.agent.dispatch.plugins import prepare_program, result_of
from creor.agent.dispatch.shell.execution import CommandRun
from creor.agent.dispatch.shell.supervision import run_supervised
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Turn
from creor.protocol.base import CreorError, describe_error
from creor.protocol.events import Notice, ToolStart
from creor.protocol.messages import Note
from creor.sandbox.spawning import Launch
from creor.util.ids import new_id
from creor.workspace.undo.reporting import listing

MAX_REPAIRS = 2  # A failing hook sends the model back to work this often in one turn.
_TOOL_NAME = "hook"  # A hook's events carry this in place of a tool's name.
_OUTPUT_CHARS = 10_000
_CANNOT_START_EXIT_CODES = (126, 127)


@dataclass(frozen=True)
class _EnabledHook:
    plugin: Plugin
    hook: Hook
    key: str  # This is the same in every turn.

    @property
    def label(self) -> str:
        return f"The {self.hook.on} hook of the plugin {self.plugin.name}"


class EventHooks:
    """Runs the hooks for one agent in one turn. No hook's own change counts as an edit."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._repair_count = 0
        self._broken_keys: set[str] = set()  # These hooks have timed out or could not start.

    async def at_session_start(self) -> None:
        """What these hooks print stays in the model's context, also after a compaction."""
        for enabled in self._hooks_on("session_start"):
            run = await self._run(enabled, files=[])
            self._turn.transcript.pin(f"hook:{enabled.key}", self._report(enabled, run))

    async def after_edits(self) -> None:
        """Run the hooks for the files that the agent has edited since the last time."""
        edited = set(self._turn.agent.edited_files)
        self._turn.agent.edited_files.clear()
        if edited:
            await self._run_for_files(self._hooks_on("after_edit"), edited)

    async def send_model_back(self) -> bool:
        """Run the hooks of the turn's end. Return whether the model has a failure to mend."""
        turn = self._turn
        if turn.permissions.gate.why_locked("edit"):
            return False  # Nothing has changed, and the model could not mend anything.
        hooks = self._hooks_on("turn_end")
        if not hooks:
            return False
        steps = await asyncio.to_thread(turn.project.journal.steps, turn.identity.id)
        failed = await self._run_for_files(hooks, {step.path for step in steps})
        if not failed:
            return False
        if self._repair_count == MAX_REPAIRS:
            for enabled in failed:
                self._warn(f"{enabled.label} still fails after {MAX_REPAIRS} tries to mend it.")
            return False
        self._repair_count += 1
        text = "Mend what the hook reports. If your work is not the cause, say so and stop."
        turn.transcript.record(Note(text=text))
        return True

    def _hooks_on(self, event: HookEvent) -> list[_EnabledHook]:
        toolbox = self._turn.agent.toolbox
        found = []
        for plugin in toolbox.addons.plugins:
            for index, hook in enumerate(plugin.manifest.hooks):
                enabled = _EnabledHook(plugin, hook, key=f"{plugin.name}:{index}")
                if hook.on != event or enabled.key in self._broken_keys:
                    continue
                if plugin.is_users or toolbox.is_trusted:
                    found.append(enabled)
                else:
                    self._turn.permissions.tell_once(
                        f"{enabled.label} does not run until you trust this project, "
                        "with /trust or `creor trust`."
                    )
        return found

    async def _run_for_files(
        self, hooks: list[_EnabledHook], changed: Collection[Path]
    ) -> list[_EnabledHook]:
        """Run the hooks in order and report them. Return those that ran and found a fault."""
        if not hooks:
            return []
        unsaved = set(await self._turn.project.lander.flush())
        failed = []
        for enabled in hooks:
            files = self._selected_files(enabled.hook, changed)
            if left_out := unsaved.intersection(files):
                names = listing(map(self._turn.project.workspace.display, left_out))
                self._warn(f"{enabled.label} does not see the unsaved edit of {names}.")
                files = [path for path in files if path not in left_out]
            if enabled.hook.needs_files and not files:
                continue
            run = await self._run(enabled, files=files)
            if report := self._report(enabled, run):
                self._turn.transcript.record(Note(text=report))
            if run.exit_code != 0 and enabled.key not in self._broken_keys:
                failed.append(enabled)
        return failed

    def _selected_files(self, hook: Hook, changed: Collection[Path]) -> list[Path]:
        root = self._turn.project.root
        return sorted(
            path
            for path in changed
            if path.is_relative_to(root)
            and hook.selects(path.relative_to(root).as_posix())
            and os.path.isfile(path)
        )

    async def _run(self, enabled: _EnabledHook, *, files: list[Path]) -> CommandRun:
        """Run one hook as a call of its own, which the user sees and the model does not."""
        turn = self._turn
        run = CommandRun(turn, f"hook_{new_id()}")
        turn.calls.unanswered[run.call_id] = _TOOL_NAME
        turn.transcript.record(
            ToolStart(
                call_id=run.call_id,
                tool=_TOOL_NAME,
                arguments={"plugin": enabled.plugin.name, "on": enabled.hook.on},
                title="Hook",
                target=f"{enabled.plugin.name}: {shlex.join(enabled.hook.command)}",
            )
        )
        try:
            await self._execute(run, enabled, files)
        except (CreorError, OSError) as error:
            run.ending = f"could not run: {describe_error(error).removesuffix('.')}"
            run.exit_code = None
        finally:
            turn.agent.may_have_changed_files = True
            turn.finish_call(run.call_id, result_of(run))
        if run.exit_code is None or run.exit_code in _CANNOT_START_EXIT_CODES:
            self._broken_keys.add(enabled.key)
            self._warn(f"{enabled.label} failed ({run.ending}), and is off for this turn.")
        elif run.exit_code != 0:
            self._warn(f"{enabled.label} failed ({run.ending}).")
        return run

    async def _execute(self, run: CommandRun, enabled: _EnabledHook, files: list[Path]) -> None:
        turn = self._turn
        hook = enabled.hook
        argv: list[str] = []
        for word in hook.argv(enabled.plugin.folder):
            argv += map(str, files) if word == FILES_PLACEHOLDER else [word]
        names = [path.relative_to(turn.project.root).as_posix() for path in files]
        judged, launch = await prepare_program(
            turn,
            enabled.plugin,
            argv=argv,
            stdin={"event": hook.on, "files": names},
            timeout_seconds=hook.timeout_seconds,
        )
        _check_program_exists(launch)
        gate = turn.permissions.gate
        if why_locked := gate.why_locked("edit"):
            if not gate.is_sandboxed:
                raise CreorError(f"There is no sandbox to keep it from writing. {why_locked}")
            judged = replace(judged, analysis=replace(judged.analysis, only_reads=True))
        judged = replace(judged, allowed_once=SandboxExceptions(network=hook.network))
        await run_supervised(run, judged, launch)

    def _report(self, enabled: _EnabledHook, run: CommandRun) -> str:
        """Return what the model is told. A formatter's chatter about nothing is left out."""
        turn = self._turn
        sentences = []
        if run.exit_code != 0:
            sentences.append(f"{enabled.label} failed.")
        if run.effects.changed:
            names = listing(map(turn.project.workspace.display, run.effects.changed))
            sentences.append(f"{enabled.label} changed {names}. Read before editing.")
        gives_context = enabled.hook.on == "session_start" and bool(run.printed.strip())
        if not sentences and not gives_context and not run.quarantined:
            return ""
        heading = " ".join(sentences) or f"{enabled.label} ran."
        output = turn.fit_for_model(result_of(run).text, _OUTPUT_CHARS)
        return f"{heading} Its output:\n{output}"

    def _warn(self, text: str) -> None:
        self._turn.transcript.record(Notice(text=self._turn.redact(text)))


def _check_program_exists(launch: Launch) -> None:
    """The sandbox reports a missing program as exit code 1, which would pass for a failed check."""
    name = launch.argv[0]
    program = str(launch.workdir / name) if os.path.dirname(name) else name
    if not shutil.which(program, path=launch.environment["PATH"]):
        raise CreorError(f"{name} is not installed, or is not executable")
