"""Asks for a command, lets it see the accepted edits, runs it and records what it changed."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from creor.agent.turn import Call, Turn, declined, failed, refused
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError, describe_error, plural
from creor.protocol.changes import FileDiff
from creor.protocol.effects import RunCommand
from creor.protocol.events import Notice, ToolOutput
from creor.protocol.tasks import to_the_end
from creor.sandbox.environment import command_environment
from creor.sandbox.output import BoundedOutput
from creor.sandbox.process import Launch
from creor.tools.base import Command, CommandTool, Result
from creor.workspace.diffs import diff_of
from creor.workspace.undo.history import is_folder_step, readable
from creor.workspace.undo.snapshot import Window

SHOWN_FILES = 30


async def run_command(turn: Turn, call: Call, tool: CommandTool[Any]) -> None:
    proposed = tool.command(call.params, turn.project.workspace)
    if not proposed.workdir.is_dir():
        turn.finish(call.id, failed(f"workdir {proposed.workdir} is not a folder."))
        return
    command = await _approve(turn, tool, proposed)
    if isinstance(command, Result):
        turn.finish(call.id, command)
        return
    notes = [f"[The user changed the command to: {command.text}]"] * (command != proposed)
    if stale := await turn.project.lander.flush():
        names = ", ".join(map(turn.project.workspace.display, stale))
        notes.append(f"[The command does not see your edit of {names}: the user has not saved it.]")
        turn.record(Notice(text=f"The command runs without the unsaved edit of {names}."))
    run = _Run(turn, call.id, command, notes, command.text if command != proposed else None)
    await run.perform(tool.argv(command.text))


async def _approve(turn: Turn, tool: CommandTool[Any], command: Command) -> Command | Result:
    project, gate = turn.project, turn.permissions.gate
    ruling = gate.judge(tool.name, [RunCommand(command.text, command.workdir)])
    can_save = bool(project.editor and project.editor.can_save)
    needs_saving = bool(await asyncio.to_thread(project.lander.unsaved_edits)) and can_save
    if not turn.host.asker or (ruling.verdict == "allow" and not needs_saving):
        return command
    buffers = await asyncio.to_thread(project.workspace.buffers.unsaved)
    unsaved = sorted(path for path in buffers if path.is_relative_to(project.root))
    place = (
        ""
        if command.workdir == project.root
        else f" in {project.workspace.display(command.workdir)}"
    )
    decision = await turn.ask(
        Approval(
            kind="command",
            title=f"Run this command{place}?",
            reason=ruling.reason
            if ruling.verdict == "ask"
            else "An accepted edit shares a file with your unsaved work.",
            detail=command.description,
            command=command.text,
            always="Always allow this exact command" if ruling.grants else None,
            unsaved=[project.workspace.display(path) for path in unsaved],
            can_save=can_save and bool(unsaved),
        )
    )
    if not decision.allowed:
        return declined(decision)
    if decision.command and decision.command.strip():
        command = replace(command, text=decision.command)
        ruling = gate.judge(tool.name, [RunCommand(command.text, command.workdir)])
        if ruling.verdict == "deny":
            return refused(ruling)
    if decision.choice == "always":
        turn.permissions.remember(ruling.grants)
    if decision.save and project.editor:
        for path in unsaved:
            await project.editor.save(path)
    return command


class _Run:
    def __init__(
        self, turn: Turn, call_id: str, command: Command, notes: list[str], target: str | None
    ) -> None:
        self._turn, self._call_id, self._command = turn, call_id, command
        self._notes, self._target = notes, target
        self._output = BoundedOutput()
        self._saves_before = turn.project.workspace.buffers.save_count

    async def perform(self, argv: list[str]) -> None:
        turn, command = self._turn, self._command
        limits = turn.permissions.gate.config.timeouts
        seconds = min(command.timeout_seconds or limits.command_seconds, limits.tool_seconds)
        environment = command_environment(turn.project.root, command.workdir, turn.secret_variables)
        launch = Launch(argv, command.workdir, environment, seconds)
        window = await self._open_window()
        code, ending = None, "stopped by the user"
        try:
            code = await turn.processes.run(launch, self._output, self._show)
            ending = f"timed out after {seconds:g} s" if code is None else f"exit {code}"
        except (OSError, ValueError) as error:
            ending = f"could not start: {describe_error(error)}"
        finally:
            await to_the_end(self._report(window, code, ending))

    def _show(self, text: str) -> None:
        self._turn.host.show(ToolOutput(call_id=self._call_id, text=self._turn.redact(text)))

    async def _open_window(self) -> Window | None:
        try:
            return await asyncio.to_thread(self._turn.project.snapshot.open_window)
        except (CreorError, OSError) as error:
            self._warn_no_undo(error)
            return None

    def _warn_no_undo(self, error: Exception) -> None:
        self._turn.record(Notice(text=f"Undo does not cover this command. {describe_error(error)}"))

    async def _report(self, window: Window | None, code: int | None, ending: str) -> None:
        diffs, count, left_out = list[FileDiff](), 0, list[str]()
        try:
            if window:
                diffs, count, left_out = await asyncio.to_thread(self._journal, window)
        except (CreorError, OSError) as error:
            self._warn_no_undo(error)
        output = self._output.text().rstrip("\n") or "[No output.]"
        text = "\n".join([*self._notes, output, *([f"[{ending}]"] if code != 0 else [])])
        self._turn.finish(
            self._call_id,
            Result(
                text,
                ending + (f" · {plural(count, 'file')} changed" if count else ""),
                "error" if code is None else "ok",
                files=diffs,
                left_out=left_out[:SHOWN_FILES],
                exit_code=code,
                target=self._target,
            ),
        )

    def _journal(self, window: Window) -> tuple[list[FileDiff], int, list[str]]:
        """The diffs to show, the number of changed files, and what undo leaves out."""
        project, identity = self._turn.project, self._turn.identity
        steps, left_out = project.snapshot.close_window(window)
        steps = [step for step in steps if not self._user_saved(step.path)]
        if steps:
            project.journal.record(identity, steps)
            project.journal.mark(identity.id, "left_out", left_out[:SHOWN_FILES])
        files = sorted(step for step in steps if not is_folder_step(step))
        diffs = []
        for step in files[:SHOWN_FILES]:
            with suppress(CreorError):
                if self._turn.permissions.gate.may_read(step.path):
                    diffs.append(diff_of(readable(project.journal.change_of(step)), project.root))
        return diffs, len(files), left_out

    def _user_saved(self, path: Path) -> bool:
        """What the user saved while the command ran is their work, not the command's."""
        return self._turn.project.workspace.buffers.saves.get(path, 0) > self._saves_before
