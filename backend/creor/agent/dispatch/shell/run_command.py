"""The path of one command: its approval, the run or a preview, and the questions that follow."""

import asyncio
import shutil
from dataclasses import replace
from typing import Any

from creor.agent.dispatch.authorize import PermissionRequest, authorize
from creor.agent.dispatch.edits import review_and_land
from creor.agent.dispatch.shell.approval import approve_command
from creor.agent.dispatch.shell.background import start_in_background
from creor.agent.dispatch.shell.commit_secrets import check_commit_for_secrets
from creor.agent.dispatch.shell.execution import CommandRun, launch_for
from creor.agent.dispatch.shell.git_settings import ask_about_settings
from creor.agent.dispatch.shell.hosts import HostRequest
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.dispatch.shell.preview import run_preview
from creor.agent.dispatch.shell.quarantine import QuarantinedPath, changes_that_restore
from creor.agent.dispatch.shell.sandbox_denials import (
    RUNS_TWICE,
    RerunRequest,
    SandboxDenial,
    denial_of_git,
    find_denial,
)
from creor.agent.dispatch.shell.supervision import run_supervised
from creor.agent.dispatch.shell.undo_recording import LEFT_OUT_NAMES, SHOWN_FILES
from creor.agent.state.calls import Call, failed
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Turn
from creor.gate.hosts import judge_host
from creor.protocol.base import CreorError, describe_error
from creor.protocol.changes import FileDiff
from creor.protocol.events import Notice
from creor.sandbox.spawning import Launch
from creor.tools.base import Command, CommandTool
from creor.tools.result import Result
from creor.util.hosts import HostAndPort
from creor.util.text import plural
from creor.workspace.drafts.evidence import hides_exit_code, is_test_or_build


async def run_command(turn: Turn, call: Call, tool: CommandTool[Any]) -> None:
    """Take a call of a shell tool all the way to its result."""
    proposed = tool.command(call.params, turn.project.workspace)
    if not (proposed.workdir.is_dir() or turn.directory.tmp.locate(proposed.workdir).is_dir()):
        turn.finish_call(call.id, failed(f"workdir {proposed.workdir} is not a folder."))
        return
    await _CommandCall(turn, call.id, tool=tool, proposed=proposed).run()


class _CommandCall:
    """One call, which may run its command several times, and the notes that it gathers."""

    def __init__(
        self, turn: Turn, call_id: str, *, tool: CommandTool[Any], proposed: Command
    ) -> None:
        self._turn = turn
        self._call_id = call_id
        self._tool = tool
        self._proposed = proposed
        self._command = proposed  # The user may change the command on its card.
        self._runs: list[CommandRun] = []
        self._notes_before_output: list[str] = []
        self._notes_after_output: list[str] = []
        self._reviewed_diffs: list[FileDiff] = []

    async def run(self) -> None:
        judged = await self._approve_or_preview()
        if isinstance(judged, Result):
            self._finish(judged)
            return
        judged = await self._with_requested_hosts(judged)
        if isinstance(judged, Result):
            self._finish(judged)
            return
        if refusal := await check_commit_for_secrets(self._turn, judged):
            self._finish(refusal)
            return
        if judged.command.in_background:
            run = CommandRun(self._turn, self._call_id, is_quiet=True)
            self._finish(await start_in_background(run, judged, self._launch(judged)))
            return
        try:
            await self._run_in_foreground(judged)
            await self._note_evidence(judged)
        except (CreorError, OSError) as error:
            self._runs[-1].ending = f"failed: {describe_error(error)}"
            self._runs[-1].exit_code = None
        finally:
            self._finish(self._result_of_runs())

    async def _approve_or_preview(self) -> JudgedCommand | Result:
        """Return the command to run for real, or the result of a refusal or of a preview."""
        why_asked_again = ""
        while True:
            judged = await approve_command(
                self._turn, self._tool.name, self._command, why_asked_again=why_asked_again
            )
            if isinstance(judged, Result):
                return judged
            self._command = judged.command
            await self._flush_accepted_edits()
            if not judged.as_preview:
                return judged
            outcome = await self._preview(judged)
            if isinstance(outcome, Result):
                return outcome
            why_asked_again = outcome

    async def _with_requested_hosts(self, judged: JudgedCommand) -> JudgedCommand | Result:
        """Ask for the hosts that the model has named, unless the command has the whole network."""
        turn = self._turn
        has_network = judged.sandbox_exceptions(turn.permissions).network
        if has_network or not judged.is_confined(turn.permissions):
            return judged
        if judged.command.wants_network:
            self._notes_after_output.append(
                "It did not get the whole network, but only the allowed hosts, through the proxy."
            )
        for endpoint in judged.command.hosts:
            if any(pattern.matches(endpoint) for pattern in judged.allowed_once.hosts):
                continue
            request = HostRequest(endpoint, judged.command.text)
            if refusal := await authorize(request, turn.permissions, turn.user):
                return replace(refusal, text=f"The command did not run. {refusal.text}")
            exception = SandboxExceptions(hosts=frozenset(request.patterns))
            judged = replace(judged, allowed_once=judged.allowed_once | exception)
        return judged

    def _launch(self, judged: JudgedCommand) -> Launch:
        argv = self._tool.argv(judged.command.text, self._turn.project.workspace)
        launch = launch_for(self._turn, judged.command, argv)
        is_confined = judged.is_confined(self._turn.permissions) or judged.as_preview
        variables = self._tool.variables(is_confined=is_confined)
        return replace(launch, environment=launch.environment | variables)

    async def _flush_accepted_edits(self) -> None:
        """Get accepted edits onto the disk for the command, and warn of those that stay unsaved."""
        project = self._turn.project
        unsaved = await project.lander.flush()
        if not unsaved:
            return
        names = ", ".join(map(project.workspace.display, unsaved))
        if project.lander.failed_saves.isdisjoint(unsaved):
            cause = "the user has not saved it"
        else:
            cause = "the editor could not save it"
        self._notes_before_output = [
            f"The command does not see your edit of {names}: {cause}. "
            "Ask the user to save it, and run the command again."
        ]
        warning = (
            f"The command runs without the unsaved edit of {names}. "
            "Save the file so that commands see the edit."
        )
        self._turn.transcript.record(Notice(text=warning))

    async def _run_in_foreground(self, judged: JudgedCommand) -> None:
        """Run the command, and again each time that the user lifts a denial of the sandbox."""
        while True:
            run = CommandRun(self._turn, self._call_id)
            self._runs.append(run)
            await run_supervised(run, judged, self._launch(judged))
            self._notes_after_output += run.effects.notes
            if run.hosts:
                self._notes_after_output += run.hosts.notes
            for risky in run.risky_settings:
                note = await ask_about_settings(self._turn, risky, judged.command.text)
                self._notes_after_output.append(note)
            if run.quarantined:
                await self._review_quarantined(run.quarantined)
            exception = await self._exception_for_a_rerun(run, judged)
            if exception is None:
                return
            judged = replace(judged, allowed_once=judged.allowed_once | exception)
            run.show("\n[Run again]\n")

    async def _note_evidence(self, judged: JudgedCommand) -> None:
        """A draft's review shows how the last tests and builds ended."""
        draft = self._turn.project.draft
        exit_code = self._runs[-1].exit_code
        if draft and is_test_or_build(judged.analysis.script):
            text = self._turn.redact(judged.command.text)
            may_hide = exit_code == 0 and hides_exit_code(text, judged.analysis.script)
            await asyncio.to_thread(draft.note_command, text, exit_code, may_hide_failure=may_hide)

    async def _exception_for_a_rerun(
        self, run: CommandRun, judged: JudgedCommand
    ) -> SandboxExceptions | None:
        """If the sandbox blocked this run, return what the user lets through for the next one."""
        turn = self._turn
        denial = await self._find_denial(run, judged)
        if denial is None:
            return None
        if denial.exception is None or turn.calls.user_redirected:
            self._tell_of_denial(denial.describe())
            return None
        was_allowed_already = judged.allowed_once | denial.exception == judged.allowed_once
        if was_allowed_already:
            if denial.stopped_git:
                self._tell_of_denial(denial.describe())
            return None
        request: PermissionRequest = RerunRequest(judged, denial, denial.exception)
        if denial.service:
            request = HostRequest(denial.service, judged.command.text, detail=RUNS_TWICE)
        if refusal := await authorize(request, turn.permissions, turn.user):
            self._tell_of_denial(refusal.text)
            return None
        self._notes_after_output.append(
            f"The sandbox blocked {denial.subject}. The user allowed it, and it ran again."
        )
        return denial.exception

    async def _find_denial(self, run: CommandRun, judged: JudgedCommand) -> SandboxDenial | None:
        turn = self._turn
        gate = turn.permissions.gate
        if run.stopped_git:
            return denial_of_git(gate, judged.command.text, run.stopped_git)
        has_known_cause = run.hosts is not None and bool(run.hosts.notes)
        if run.sandbox_policy is None or has_known_cause or turn.calls.user_redirected:
            return None
        found = await find_denial(
            gate,
            judged,
            confinement=run.sandbox_policy.confinement,
            output=run.printed,
            exit_code=run.exit_code,
        )
        if isinstance(found, str):
            self._notes_after_output.append(found)
            return None
        if found and found.service and self._is_no_blocked_service(found.service):
            return None
        return found

    def _is_no_blocked_service(self, service: HostAndPort) -> bool:
        """Tell whether the port is allowed already, or is one that Creor itself forwards."""
        if judge_host(self._turn.permissions.gate, service).verdict == "allow":
            return True
        forwarder = self._turn.directory.network.forwarder
        return forwarder is not None and forwarder.is_forwarded_to(service.port)

    def _tell_of_denial(self, text: str) -> None:
        """A user who was asked knows already. Any other could miss it in the command's output."""
        self._notes_after_output.append(text)
        if not self._turn.user.can_ask:
            self._turn.transcript.record(Notice(text=self._turn.redact(text)))

    async def _review_quarantined(self, quarantined: list[QuarantinedPath]) -> None:
        """Offer the protected paths that the command made. Only a review brings them back."""
        turn = self._turn
        folder = quarantined[0].quarantine_folder
        display = turn.project.workspace.display
        names = ", ".join(display(each.path) for each in quarantined[:SHOWN_FILES])
        warning = f"A command may not make {names} unasked, so that was moved to {folder}."
        self._notes_after_output.append(warning)
        try:
            changes = await asyncio.to_thread(changes_that_restore, quarantined)
        except CreorError:
            changes = []
        if changes and turn.user.can_ask:
            reason = "The command made a path that controls what runs."
            result, is_all_accepted = await review_and_land(turn, changes, reason)
            self._reviewed_diffs += result.files
            if is_all_accepted and not any(each.is_denied for each in quarantined):
                self._notes_after_output[-1] = f"The user reviewed and accepted {names}."
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
                return
            self._notes_after_output.append(result.text)
        turn.transcript.record(Notice(text=warning))

    async def _preview(self, judged: JudgedCommand) -> Result | str:
        """Return the call's result, or else the reason why its card comes back."""
        run = CommandRun(self._turn, self._call_id)
        try:
            preview = await run_preview(run, judged, self._launch(judged))
        except (CreorError, OSError) as error:
            return describe_error(error)
        discarded = ""
        if preview.left_out:
            names = ", ".join(sorted(preview.left_out)[:SHOWN_FILES])
            discarded = f" Changes in {names} were discarded."
        if not any(change.is_reviewable for change in preview.changes):
            run.show("\n[End of the preview]\n")
            return f"The preview changed no file ({run.ending}).{discarded}"

        reason = f"From a preview of the command ({run.ending}). Nothing has changed yet."
        result, _ = await review_and_land(self._turn, preview.changes, reason + discarded)
        if result.status != "ok":
            return replace(result, text=f"The user previewed the command. {result.text}")
        note = f"[It ran as a preview, with no network. Only these changes are real.{discarded}]"
        return replace(
            result,
            text=f"{run.text()}\n{note}\n{result.text}",
            summary=f"previewed · {result.summary}",
            exit_code=run.exit_code,
        )

    def _result_of_runs(self) -> Result:
        """Return the output of the last run, with the changes of all runs."""
        last = self._runs[-1]
        effects = [run.effects for run in self._runs]
        diffs = [diff for each in effects for diff in each.diffs] + self._reviewed_diffs
        changed_paths = {path for each in effects for path in each.changed}
        changed_count = len(changed_paths) + len(self._reviewed_diffs)
        left_out = sorted({name for each in effects for name in each.left_out})
        summary = [last.ending]
        if last.stopped_git:
            summary = ["taken back" if last.was_taken_back else "stopped halfway"]
        if changed_count:
            summary.append(f"{plural(changed_count, 'file')} changed")
        if left_out:
            summary.append(f"{len(left_out):,} beyond undo")
        return Result(
            last.text(),
            " · ".join(summary),
            "error" if last.exit_code is None or last.was_taken_back else "ok",
            files=list({diff.path: diff for diff in diffs}.values()),
            left_out=left_out[:LEFT_OUT_NAMES],
            exit_code=last.exit_code,
        )

    def _finish(self, result: Result) -> None:
        lines = []
        changed_command = None
        if self._command != self._proposed:
            changed_command = self._command.text
            lines.append(f"[The user changed the command to: {changed_command}]")
        lines += [f"[{note}]" for note in self._notes_before_output]
        lines.append(result.text)
        lines += [f"[{note}]" for note in self._notes_after_output]
        result = replace(result, text="\n".join(lines), target=changed_command)
        self._turn.finish_call(self._call_id, result)
