"""The path of one command: consent, the run or its preview, and the questions that follow."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from creor.agent.dispatch.edits import review_and_land
from creor.agent.dispatch.shell.approval import JudgedCommand, approve, clear_commit, judge_command
from creor.agent.dispatch.shell.background import start_in_background
from creor.agent.dispatch.shell.execution import CommandRun, launch_for, perform
from creor.agent.dispatch.shell.preview import preview
from creor.agent.dispatch.shell.quarantine import QuarantinedPath
from creor.agent.dispatch.shell.sandbox_denials import ask_to_open, find_block
from creor.agent.dispatch.shell.undo_recording import LEFT_OUT_NAMES, SHOWN_FILES
from creor.agent.state.turn import Call, Turn, failed
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import FileChange, FileDiff
from creor.protocol.events import Notice
from creor.sandbox.spawning import Launch
from creor.tools.base import Command, CommandTool
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files import disk


async def run_command(turn: Turn, call: Call, tool: CommandTool[Any]) -> None:
    proposed = tool.command(call.params, turn.project.workspace)
    if not proposed.workdir.is_dir():
        turn.finish(call.id, failed(f"workdir {proposed.workdir} is not a folder."))
        return
    await _Flow(turn, call.id, tool, proposed).go()


class _Flow:
    def __init__(self, turn: Turn, call_id: str, tool: CommandTool[Any], proposed: Command) -> None:
        self._turn, self._call_id, self._tool = turn, call_id, tool
        self._proposed = self._command = proposed
        self._runs: list[CommandRun] = []
        self._before: list[str] = []  # notes for the model, around the output
        self._after: list[str] = []
        self._accepted: list[FileDiff] = []

    async def go(self) -> None:
        turn, again = self._turn, ""
        while isinstance(
            order := await approve(turn, self._tool.name, self._command, again), JudgedCommand
        ):
            self._command = order.command
            await self._show_accepted_edits()
            if not order.as_preview:
                break
            if isinstance(outcome := await self._preview(order), Result):
                return self._finish(outcome)
            again = outcome
        if isinstance(order, Result):
            return self._finish(order)
        if refusal := await clear_commit(turn, order):
            return self._finish(refusal)
        if order.command.in_background:
            launch = self._launch(order)
            return self._finish(await start_in_background(turn, self._call_id, order, launch))
        try:
            await self._run(order)
        except (CreorError, OSError) as error:
            self._runs[-1].ending = f"failed: {describe_error(error)}"
            self._runs[-1].code = None
        finally:
            self._finish(self._result())

    def _launch(self, order: JudgedCommand) -> Launch:
        argv = self._tool.argv(order.command.text, self._turn.project.workspace)
        launch = launch_for(self._turn, order, argv)
        own = self._tool.variables(is_confined=order.is_confined(self._turn) or order.as_preview)
        return replace(launch, environment=launch.environment | own)

    async def _show_accepted_edits(self) -> None:
        project = self._turn.project
        unsaved = await project.lander.flush()
        if not unsaved:
            return
        names = ", ".join(map(project.workspace.display, unsaved))
        if project.lander.failed_saves.isdisjoint(unsaved):
            cause = "the user has not saved it"
        else:
            cause = "the editor could not save it"
        self._before = [
            f"The command does not see your edit of {names}: {cause}. "
            "Ask the user to save it, and run the command again."
        ]
        told = f"The command runs without the unsaved edit of {names}."
        self._turn.record(Notice(text=f"{told} Save the file so that commands see the edit."))

    async def _run(self, order: JudgedCommand) -> None:
        turn = self._turn
        while True:
            self._runs.append(run := CommandRun(turn, self._call_id))
            await perform(run, order, self._launch(order))
            self._after += run.effects.notes
            await self._offer(run.held)
            confinement = run.sandbox_policy and run.sandbox_policy.confinement
            if not confinement or turn.redirected:
                return
            block = await find_block(turn, order, confinement, run.printed, run.code)
            if not block or (block.opening and order.once | block.opening == order.once):
                return
            opening, note = await ask_to_open(turn, order, block)
            judged = (await judge_command(turn, order.tool, order.command)).judged
            if opening and judged.ruling.verdict == "deny":
                opening, note = None, f"It did not run again. {judged.ruling.reason}"
            self._after.append(note)
            if not opening:
                return
            order = replace(order, once=order.once | opening)
            run.show("\n[Run again]\n")

    async def _offer(self, held: list[QuarantinedPath]) -> None:
        """A protected path that the command made comes back only through a review."""
        if not held:
            return
        turn = self._turn
        names = ", ".join(turn.project.workspace.display(each.path) for each in held[:SHOWN_FILES])
        told = f"A command may not make {names} unasked, so that was moved to {held[0].folder}."
        self._after.append(told)
        changes = []
        with suppress(CreorError):
            changes = await asyncio.to_thread(lambda: [c for h in held for c in _creations(h)])
        if changes and turn.host.asker:
            reason = "The command made a path that controls what runs."
            result, is_whole = await review_and_land(turn, changes, reason)
            self._after.append(result.text)
            self._accepted += result.files
            if is_whole and not any(each.is_denied for each in held):
                self._after[-2:] = [f"The user reviewed and accepted {names}."]
                await asyncio.to_thread(shutil.rmtree, held[0].folder, ignore_errors=True)
                return
        turn.record(Notice(text=told))

    async def _preview(self, order: JudgedCommand) -> Result | str:
        """The call's result, or why its card comes back."""
        run = CommandRun(self._turn, self._call_id)
        try:
            found = await preview(run, order, self._launch(order))
        except (CreorError, OSError) as error:
            return describe_error(error)
        left_out = ", ".join(sorted(found.left_out)[:SHOWN_FILES])
        beside = f" Its changes to {left_out} are no part of it." * bool(left_out)
        if not any(change.is_reviewable for change in found.changes):
            run.show("\n[End of the preview]\n")
            return f"The preview changed no file ({run.ending}).{beside}"
        reason = f"From a preview of the command ({run.ending}). Nothing has changed yet.{beside}"
        result, _ = await review_and_land(self._turn, found.changes, reason)
        if result.status != "ok":
            return replace(result, text=f"The user previewed the command. {result.text}")
        note = f"[It ran as a preview, with no network. Only these changes are real.{beside}]"
        text = f"{run.text()}\n{note}\n{result.text}"
        return replace(
            result, text=text, summary=f"previewed · {result.summary}", exit_code=run.code
        )

    def _result(self) -> Result:
        last = self._runs[-1]
        effects = [run.effects for run in self._runs]
        diffs = [diff for each in effects for diff in each.diffs] + self._accepted
        count = len({path for each in effects for path in each.changed}) + len(self._accepted)
        left_out = sorted({name for each in effects for name in each.left_out})
        summary = [last.ending]
        if count:
            summary.append(f"{plural(count, 'file')} changed")
        if left_out:
            summary.append(f"{len(left_out):,} beyond undo")
        return Result(
            last.text(),
            " · ".join(summary),
            "error" if last.code is None else "ok",
            files=list({diff.path: diff for diff in diffs}.values()),
            left_out=left_out[:LEFT_OUT_NAMES],
            exit_code=last.code,
        )

    def _finish(self, result: Result) -> None:
        changed = self._command.text if self._command != self._proposed else None
        before = [f"The user changed the command to: {changed}"] * bool(changed) + self._before
        lines = [*(f"[{n}]" for n in before), result.text, *(f"[{n}]" for n in self._after)]
        self._turn.finish(self._call_id, replace(result, text="\n".join(lines), target=changed))


def _creations(held: QuarantinedPath) -> Iterator[FileChange]:
    if not held.is_denied:
        is_folder = held.kept_at.is_dir() and not held.kept_at.is_symlink()
        for kept in [held.kept_at, *sorted(held.kept_at.rglob("*") if is_folder else ())]:
            path = held.path / kept.relative_to(held.kept_at)
            yield FileChange(path, None, disk.decoded(disk.read_raw(kept)))
