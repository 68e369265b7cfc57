"""Guesses from a command's output what the sandbox blocked, and asks whether to allow that."""

import asyncio
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest
from creor.agent.dispatch.shell.approval import UNSANDBOXED
from creor.agent.dispatch.shell.judged_command import JudgedCommand, judge_command
from creor.agent.state.permissions import Permissions, SandboxExceptions
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.sandbox import blocked
from creor.sandbox.confinement import Confinement
from creor.tools.result import Result
from creor.workspace.files.paths import display

_MAX_PATHS = 5


@dataclass(frozen=True)
class SandboxDenial:
    subject: str  # This completes "The sandbox blocked ...".
    exception: SandboxExceptions | None = None  # This would lift it. None means that nothing can.
    remedy: str = ""  # This flag or setting would lift it in an unattended run.
    may_allow_for_session: bool = True

    def describe(self) -> str:
        return f"The sandbox seems to have blocked {self.subject}."


@dataclass(frozen=True)
class RerunRequest(PermissionRequest):
    """Asks to run a command again with a denial lifted. A refusal's text is a note to the model."""

    judged: JudgedCommand
    denial: SandboxDenial
    exception: SandboxExceptions

    async def judge(self, gate: Gate) -> Ruling:
        return Ruling("ask", self.denial.describe())

    async def card(self, ruling: Ruling) -> Card:
        is_unconfined = bool(self.exception.unconfined)
        title = f"Allow {self.denial.subject}?"
        if is_unconfined:
            title = "Run it again with no sandbox?"
        approval = Approval(
            kind="blocked",
            title=title,
            reason=ruling.reason,
            detail="The command runs again from its start, so what it has done happens twice.",
            command=self.judged.command.text,
            always="Allow for this session" if self.denial.may_allow_for_session else None,
            sandbox=UNSANDBOXED if is_unconfined else "",
            unsandboxed=is_unconfined,
        )
        return Card(approval)

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        if answer.decision.allowed:
            return None
        text = f"{self.denial.describe()} The user keeps it blocked; do not work around that."
        if answer.decision.feedback:
            text += f" They said: {answer.decision.feedback}"
        return Result(text, "blocked", "denied")

    async def judge_again(self, gate: Gate) -> Ruling:
        return (await judge_command(gate, self.judged.tool, self.judged.command)).analysis.ruling

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        if decision.choice == "always" and self.denial.may_allow_for_session:
            permissions.sandbox_exceptions |= self.exception

    def refusal(self, ruling: Ruling) -> Result:
        if ruling.verdict == "deny":
            return Result(f"It did not run again. {ruling.reason}", "blocked", "denied")
        text = self.denial.describe()
        if self.denial.remedy:
            text += f" The user can allow it with {self.denial.remedy}."
        return Result(text, "blocked", "denied")


async def find_denial(
    gate: Gate,
    judged: JudgedCommand,
    *,
    confinement: Confinement,
    output: str,
    exit_code: int | None,
) -> SandboxDenial | None:
    """Return what the sandbox seems to have blocked in this run, if anything."""
    hidden_files = blocked.files_that_stopped_git(output)
    if hidden_files and "hidden" in confinement.paths.values():
        names = ", ".join(hidden_files)
        pathspecs = shlex.join(["--", ":/", *(f":/!{name}" for name in hidden_files)])
        return SandboxDenial(f"git's reading of {names}, which the rules hide. Add `{pathspecs}`")
    if judged.analysis.only_reads:
        return None
    # A pipe or a list can end with 0 after one of its parts has failed.
    has_succeeded = exit_code == 0 and len(judged.analysis.script.commands) == 1
    if has_succeeded and not blocked.complains(output):
        return None
    return await asyncio.to_thread(
        _guess_denial, gate, judged, confinement=confinement, output=output
    )


def _guess_denial(
    gate: Gate, judged: JudgedCommand, *, confinement: Confinement, output: str
) -> SandboxDenial | None:
    command = judged.command
    if not confinement.network and blocked.lacked_network(output, command.text):
        if gate.config.network == "deny":
            return SandboxDenial("the network, which creor.json denies")
        return SandboxDenial("the network", SandboxExceptions(network=True), "--auto high")

    paths = [
        path
        for path in blocked.unwritten_paths(output, command.workdir)
        if confinement.reach(path) != "writable" and not gate.is_scratch(path)
    ]
    if paths:
        return _denial_of_writes(gate, command.text, paths[:_MAX_PATHS])
    if blocked.lacked_credentials(output):
        return _needs_no_sandbox(gate, command.text, "your credentials or a service's socket")
    return None


def _denial_of_writes(gate: Gate, command_text: str, paths: list[Path]) -> SandboxDenial:
    names = ", ".join(display(path, gate.root) for path in paths)
    if not all(map(gate.may_make_writable, paths)):
        return SandboxDenial(f"a change to {names}, which the rules or the mode forbid")
    to_open = set()
    for path in paths:
        target = _path_to_open(gate, path)
        if target is None:
            return _needs_no_sandbox(gate, command_text, f"a change to {names}")
        to_open.add(target)
    is_protected = any(gate.places.is_protected(path.as_posix()) for path in to_open)
    names = ", ".join(display(path, gate.root) for path in sorted(to_open))
    return SandboxDenial(
        subject=f"a change to {names}",
        exception=SandboxExceptions(paths=frozenset(to_open)),
        remedy="" if is_protected else "sandbox.filesystem.writable_roots in creor.json",
        may_allow_for_session=not is_protected,
    )


def _needs_no_sandbox(gate: Gate, command_text: str, subject: str) -> SandboxDenial:
    """Return a denial that only a run outside the sandbox can lift."""
    if not gate.may_leave_sandbox:
        return SandboxDenial(subject)
    exception = SandboxExceptions(unconfined=frozenset([command_text]))
    return SandboxDenial(subject, exception, "--sandbox danger-full-access")


def _path_to_open(gate: Gate, path: Path) -> Path | None:
    """Return the file, or the folder that would hold it. Never return the home folder or above."""
    if path.is_relative_to(gate.root) and path.is_file():
        return path
    folder = next(each for each in (path, *path.parents) if os.path.isdir(each))
    if Path.home().resolve().is_relative_to(folder):
        return path if os.path.isfile(path) else None
    return folder if gate.may_make_writable(folder) else None
