"""Guesses from a command's output what the sandbox blocked, and asks whether to allow that."""

import asyncio
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.dispatch.authorize import ASKING_REMEDY, Card, CardAnswer, PermissionRequest
from creor.agent.dispatch.shell.approval import UNSANDBOXED
from creor.agent.dispatch.shell.git_rollback import StoppedGit
from creor.agent.dispatch.shell.judged_command import JudgedCommand, judge_command
from creor.agent.dispatch.shell.sandbox_needs import is_protected, path_to_open
from creor.agent.state.permissions import Permissions, SandboxExceptions
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.sandbox import blocked
from creor.sandbox.confinement import Confinement
from creor.tools.result import Result
from creor.util.hosts import LOCALHOST, HostAndPort
from creor.workspace.files.paths import display

_MAX_PATHS = 5
RUNS_TWICE = "The command runs again from its start, so what it has done happens twice."
_OWN_LOCALHOST = (
    "A connection was refused. The sandbox has a localhost of its own. If the command needs a "
    'service of the user\'s, run it again with `hosts: ["localhost:PORT"]`.'
)


@dataclass(frozen=True)
class SandboxDenial:
    subject: str  # This completes "The sandbox blocked ...".
    exception: SandboxExceptions | None = None  # This would lift it. None means that nothing can.
    remedy: str = ""  # This flag or setting would lift it in an unattended run.
    may_allow_for_session: bool = True
    service: HostAndPort | None = (
        None  # The command seems to have wanted this service of the user's.
    )
    stopped_git: StoppedGit | None = None

    def describe(self) -> str:
        if self.stopped_git:
            return f"The sandbox blocked {self.subject}. {self.stopped_git.describe_outcome()}"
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
            detail=self._detail(),
            command=self.judged.command.text,
            always="Allow for this session" if self.denial.may_allow_for_session else None,
            sandbox=UNSANDBOXED if is_unconfined else "",
            unsandboxed=is_unconfined,
        )
        return Card(approval)

    def _detail(self) -> str:
        stopped_git = self.denial.stopped_git
        if stopped_git is None:
            return RUNS_TWICE
        detail = "The command runs again from its start."
        if stopped_git.top in self.exception.paths:
            detail += " Undo does not cover the files above the workspace."
        return detail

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
        text += f" The user can allow it with {self.denial.remedy or ASKING_REMEDY}."
        return Result(text, "blocked", "denied")


async def find_denial(
    gate: Gate,
    judged: JudgedCommand,
    *,
    confinement: Confinement,
    output: str,
    exit_code: int | None,
) -> SandboxDenial | str | None:
    """Return what the sandbox seems to have blocked in this run, or a hint for the model."""
    hidden_files = blocked.files_that_stopped_git(output)
    if hidden_files and "hidden" in confinement.paths.values():
        names = ", ".join(hidden_files)
        pathspecs = shlex.join(["--", ":/", *(f":/!{name}" for name in hidden_files)])
        return SandboxDenial(f"git's reading of {names}, which the rules hide. Add `{pathspecs}`")
    if hint := _hint_about_real_tmp(judged, confinement, output):
        return hint
    if judged.analysis.only_reads:
        return None
    # A pipe or a list can end with 0 after one of its parts has failed.
    has_succeeded = exit_code == 0 and len(judged.analysis.script.commands) == 1
    if has_succeeded and not blocked.reports_error(output):
        return None
    return await asyncio.to_thread(
        _guess_denial, gate, judged, confinement=confinement, output=output
    )


def _guess_denial(
    gate: Gate, judged: JudgedCommand, *, confinement: Confinement, output: str
) -> SandboxDenial | str | None:
    command = judged.command
    if not confinement.network and (denial := _denial_of_network(gate, command.text, output)):
        return denial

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


def denial_of_git(gate: Gate, command_text: str, stopped: StoppedGit) -> SandboxDenial:
    """git may change any file of its repository, so one approval opens all above the workspace."""

    def needs_its_own_approval(path: Path) -> bool:
        return gate.is_inside(path) or is_protected(gate, path) or not gate.may_make_writable(path)

    paths = list(filter(needs_its_own_approval, stopped.paths))
    if not all(map(gate.is_inside, stopped.paths)):
        paths.append(stopped.top)
    denial = replace(_denial_of_writes(gate, command_text, paths), stopped_git=stopped)
    if stopped.why_not_taken_back:  # A second run would only fail on what the first has left.
        return replace(denial, exception=None)
    return denial


def _denial_of_network(gate: Gate, command_text: str, output: str) -> SandboxDenial | str | None:
    was_refused = blocked.was_refused_a_connection(output)
    ports = blocked.users_ports_named_in(f"{output} {command_text}") if was_refused else []
    if not ports and not blocked.lacked_network(output):
        return _OWN_LOCALHOST if was_refused and sys.platform == "linux" else None
    if gate.config.network == "deny":
        return SandboxDenial("the network, which creor.json denies")
    if ports:
        service = HostAndPort(LOCALHOST, ports[0])
        exception = SandboxExceptions(hosts=frozenset([service.pattern]))
        return SandboxDenial(str(service), exception, service=service)
    subject = "the network, for a program that does not use the proxy"
    return SandboxDenial(subject, SandboxExceptions(network=True), "--auto high")


def _hint_about_real_tmp(
    judged: JudgedCommand, confinement: Confinement, output: str
) -> str | None:
    """Explain a file that the command missed because it lies in the user's own /tmp."""
    if sys.platform != "linux":
        return None
    for path in blocked.missing_paths_in_tmp(output):
        is_there = path.exists() or (path.parent != Path("/tmp") and path.parent.is_dir())
        if is_there and confinement.reach(path) is None:
            return (
                f"{path} is in the user's /tmp, and the sandbox has its own. Commands get a copy "
                "of a file there once you have used `read` on it. Or ask with `writable_paths`."
            )
    return None


def _denial_of_writes(gate: Gate, command_text: str, paths: list[Path]) -> SandboxDenial:
    names = ", ".join(display(path, gate.root) for path in paths[:_MAX_PATHS])
    if not all(map(gate.may_make_writable, paths)):
        return SandboxDenial(f"a change to {names}, which the rules or the mode forbid")
    to_open = set()
    for path in paths:
        target = path_to_open(gate, path)
        if target is None:
            return _needs_no_sandbox(gate, command_text, f"a change to {names}")
        to_open.add(target)
    has_protected_path = any(is_protected(gate, path) for path in to_open)
    names = ", ".join(display(path, gate.root) for path in sorted(to_open))
    return SandboxDenial(
        subject=f"a change to {names}",
        exception=SandboxExceptions(paths=frozenset(to_open)),
        remedy="" if has_protected_path else "sandbox.filesystem.writable_roots in creor.json",
        may_allow_for_session=not has_protected_path,
    )


def _needs_no_sandbox(gate: Gate, command_text: str, subject: str) -> SandboxDenial:
    """Return a denial that only a run outside the sandbox can lift."""
    if not gate.may_leave_sandbox:
        return SandboxDenial(subject)
    exception = SandboxExceptions(unconfined=frozenset([command_text]))
    return SandboxDenial(subject, exception, "--sandbox danger-full-access")
