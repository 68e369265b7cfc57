"""Gets a command approved: has the gate judge it, and builds the card that asks the user."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Literal

from creor.agent.dispatch.authorize import (
    Card,
    CardAnswer,
    PermissionRequest,
    always_allow_label,
    authorize,
    refused,
)
from creor.agent.dispatch.shell.judged_command import JudgedCommand, judge_command
from creor.agent.dispatch.shell.sandbox_needs import is_protected, ruling_on_needs, unmet_needs
from creor.agent.dispatch.shell.undo_recording import warning_for_a_card
from creor.agent.state.permissions import Permissions, SandboxExceptions
from creor.agent.state.project import Project
from creor.agent.state.transcript import Transcript
from creor.agent.state.turn import Turn
from creor.config.consent import Grant
from creor.gate.hosts import allowed_hosts
from creor.gate.ruling import Ruling, strictest
from creor.gate.state import SANDBOXED_COMMANDS
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.events import Notice
from creor.tools.base import Command
from creor.tools.result import Result, declined

UNSANDBOXED = "Unsandboxed: it runs with all your rights."
_IN_BACKGROUND = "(In the background. Undo covers it only until this turn ends.)"

_NetworkOffer = Literal["no", "offered", "wanted"]


async def approve_command(
    turn: Turn, tool: str, command: Command, *, why_asked_again: str = ""
) -> JudgedCommand | Result:
    """Return the command as it may run, which the user may have changed, or else a refusal."""
    await turn.permissions.refresh(for_a_command=True)
    request = _CommandRequest(
        tool,
        command,
        why_asked_again=why_asked_again,
        project=turn.project,
        permissions=turn.permissions,
        transcript=turn.transcript,
        can_ask=turn.user.can_ask,
    )
    if refusal := await authorize(request, turn.permissions, turn.user):
        return refusal
    return request.judged


class _CommandRequest(PermissionRequest):
    judged: JudgedCommand  # This is the latest ruling, with what the user chose.
    _shown: JudgedCommand  # This is the command as the card showed it.
    _approval: Approval
    _decision: Decision

    def __init__(
        self,
        tool: str,
        command: Command,
        *,
        why_asked_again: str,
        project: Project,
        permissions: Permissions,
        transcript: Transcript,
        can_ask: bool,
    ) -> None:
        self._tool = tool
        self._command = command
        self._why_asked_again = why_asked_again
        self._project = project
        self._permissions = permissions
        self._transcript = transcript
        self._can_ask = can_ask
        self._unsaved_files: list[Path] = []
        self._needs = SandboxExceptions()  # The latest ruling found that the command lacks these.
        self._shown_needs = SandboxExceptions()

    async def judge(self, gate: Gate) -> Ruling:
        self.judged = await judge_command(gate, self._tool, self._command)
        self._needs = unmet_needs(self.judged, self._permissions)
        ruling = self.judged.analysis.ruling
        objections = [ruling_on_needs(gate, self._needs), self._ruling_on_network(gate)]
        return strictest([ruling, *filter(None, objections)])

    async def card(self, ruling: Ruling) -> Card | None:
        reason = await self._reason_to_ask(ruling)
        if reason is None:
            return None
        root = self._project.root
        buffers = await asyncio.to_thread(self._project.workspace.buffers.unsaved)
        self._unsaved_files = sorted(path for path in buffers if path.is_relative_to(root))
        self._shown = self.judged
        self._shown_needs = self._needs
        self._approval = await self._build_approval(reason)
        return Card(self._approval)

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        decision = answer.decision
        self._decision = decision
        wants_impossible_preview = decision.choice == "preview" and not self._approval.can_preview
        if decision.choice == "deny" or wants_impossible_preview:
            return declined(decision)
        if decision.save and (refusal := await self._save_files()):
            return refusal
        if decision.command is not None:
            if not decision.command.strip():
                return refused(Ruling("deny", "The user cleared the command, so nothing ran."))
            self._command = replace(self._command, text=decision.command)
        return None

    async def judge_again(self, gate: Gate) -> Ruling:
        ruling = await self.judge(gate)
        if ruling.verdict == "deny":
            return ruling
        has_other_targets = self.judged.analysis.writes_to != self._shown.analysis.writes_to
        if self._is_as_shown() and has_other_targets:
            return Ruling("deny", "A redirection led elsewhere by the time it was allowed.")
        allowed_once = SandboxExceptions(
            network=self._is_network_allowed(),
            paths=self._shown_needs.paths,
            unconfined=self._needs.unconfined if self._shown_needs.unconfined else frozenset(),
        )
        self.judged = replace(
            self.judged,
            allowed_once=allowed_once,
            as_preview=self._decision.choice == "preview",
        )
        return ruling

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        """Remember only what the card has shown, and so nothing of a command that was changed."""
        if decision.all_sandboxed:
            if self._approval.can_allow_sandboxed:
                permissions.remember_for_session([SANDBOXED_COMMANDS])
            return
        if decision.choice != "always" or not self._approval.always or not self._is_as_shown():
            return
        if self._approval.remembers:
            grants = _grants_for(self._shown, network=self._is_network_allowed())
            await permissions.remember(grants, decision.scope)
        else:
            permissions.sandbox_exceptions |= self._shown_needs

    def _ruling_on_network(self, gate: Gate) -> Ruling | None:
        """Never let a command that asks for the network run with none at all."""
        if not self._command.wants_network or not self._lacks_network():
            return None
        if gate.config.network == "deny":
            reason = 'It asks for the network, and creor.json has "network": "deny".'
            return Ruling("deny", reason, remedy="a change to that setting")
        if allowed_hosts(gate) and not self._can_ask:
            return None  # It runs with those hosts, and the model is told so.
        remedy = "--allow-host HOST for each host that it needs, or --auto high"
        return Ruling("ask", "The model asks for the whole network.", remedy=remedy)

    def _lacks_network(self) -> bool:
        """Tell whether the command would run in a sandbox that lacks the whole network."""
        judged = self.judged
        if judged.analysis.only_reads or self._needs.unconfined:
            return False
        has_network = judged.sandbox_exceptions(self._permissions).network
        return judged.is_confined(self._permissions) and not has_network

    def _is_as_shown(self) -> bool:
        return self._command == self._shown.command

    def _is_network_allowed(self) -> bool:
        return self._approval.network != "no" and self._decision.network

    def _can_save(self) -> bool:
        editor = self._project.editor
        return editor is not None and editor.can_save

    async def _reason_to_ask(self, ruling: Ruling) -> str | None:
        """Return why a card is needed. A command that the rules allow may need one too."""
        if ruling.verdict == "ask" or self._why_asked_again:
            return f"{self._why_asked_again} {ruling.reason}".strip()
        if self._can_save():
            unsaved_edits = await asyncio.to_thread(self._project.lander.unsaved_edits)
            if unsaved_edits:
                return "An accepted edit shares a file with your unsaved work."
        return None

    async def _save_files(self) -> Result | None:
        """Save the card's unsaved files. The command was allowed only on the saved files."""
        editor = self._project.editor
        if editor is None:
            return None
        not_saved = [path for path in self._unsaved_files if not await editor.save(path)]
        if not not_saved:
            return None
        names = ", ".join(map(self._project.workspace.display, not_saved))
        problem = f"The editor could not save {names}, so the command did not run."
        self._transcript.record(Notice(text=f"{problem} Save it yourself to see why."))
        return Result(f"{problem} Ask the user to save it.", f"could not save {names}", "error")

    async def _build_approval(self, reason: str) -> Approval:
        project = self._project
        display = project.workspace.display
        network = self._network_offer()
        can_preview = await self._can_preview()
        grants = _grants_for(self.judged, network=network == "wanted")
        always = always_allow_label(grants)
        if self._needs != SandboxExceptions():
            grants = []  # A pattern would not open the sandbox the next time.
            gate = self._permissions.gate
            has_protected_path = any(is_protected(gate, path) for path in self._needs.paths)
            always = None if has_protected_path else "Allow for this session"
        folder = display(self._command.workdir)
        detail = await self._detail()
        unsaved = self._unsaved_files
        unsaved_edits = await asyncio.to_thread(project.lander.unsaved_edits)
        return Approval(
            kind="command",
            title="Run this command?" if folder == "." else f"Run this command in {folder}?",
            reason=reason,
            detail=detail,
            command=self._command.text,
            always=always,
            remembers=[grant.pattern for grant in grants],
            sandbox=self._describe_sandbox(),
            unsandboxed=self._is_unsandboxed(),
            network=network,
            can_preview=can_preview,
            can_allow_sandboxed=await self._would_allowing_sandboxed_commands_help(),
            unsaved=[display(path) for path in unsaved],
            unsaved_edits=[display(path) for path in unsaved if path in unsaved_edits],
            can_save=bool(unsaved) and self._can_save(),
        )

    async def _detail(self) -> str:
        lines = [self._command.description]
        if self._command.input:
            lines.append(f"Its input:\n{self._command.input}")
        if self._command.in_background:
            lines.append(_IN_BACKGROUND)
        if not self.judged.analysis.only_reads:
            lines.append(await warning_for_a_card(self._project))
        return "\n".join(line for line in lines if line)

    async def _would_allowing_sandboxed_commands_help(self) -> bool:
        """Tell whether that answer would spare the user the next card for such a command."""
        if self.judged.analysis.ruling.verdict != "ask":
            return False
        gate = self._permissions.gate
        lenient = replace(gate, grants=(*gate.grants, SANDBOXED_COMMANDS))
        judged = await judge_command(lenient, self._tool, self._command)
        return judged.analysis.ruling.verdict == "allow"

    async def _can_preview(self) -> bool:
        if self._why_asked_again:  # The card comes back because its preview came to nothing.
            return False
        if self._needs != SandboxExceptions():
            return False
        if self._command.in_background or self._permissions.gate.why_locked("edit"):
            return False
        if not self._command.workdir.is_relative_to(self._project.root):
            return False
        return await self._project.can_preview()

    def _network_offer(self) -> _NetworkOffer:
        """Say whether the card offers the whole network, and whether the model has asked for it."""
        if not self._lacks_network() or self._permissions.gate.config.network == "deny":
            return "no"
        return "wanted" if self._command.wants_network else "offered"

    def _is_unsandboxed(self) -> bool:
        return bool(self._needs.unconfined) or not self.judged.is_confined(self._permissions)

    def _describe_sandbox(self) -> str:
        gate = self._permissions.gate
        if self._is_unsandboxed():
            if gate.sandbox_works:
                return UNSANDBOXED
            return f"{UNSANDBOXED} No sandbox works here: see `creor doctor`."
        exceptions = self.judged.sandbox_exceptions(self._permissions) | self._needs
        places = ["the workspace", *gate.config.writable_roots]
        for path in sorted(exceptions.paths):
            if not gate.is_ordinary(path):
                places.append(self._project.workspace.display(path))
        may_write = gate.sandbox_mode != "read-only" and not self.judged.analysis.only_reads
        writable = ", ".join(places) if may_write else "nothing"
        if self._network_offer() != "no":  # The user's answer decides about the network.
            return f"Sandboxed: it can change {writable}."
        network = "with network" if exceptions.network else "without network"
        return f"Sandboxed: it can change {writable}, {network}."


def _grants_for(judged: JudgedCommand, *, network: bool) -> list[Grant]:
    """Return what "Always allow" would remember for this command."""
    ruling = judged.analysis.ruling
    if ruling.verdict == "ask":
        grants = list(ruling.grants)
    elif network:
        grants = list(judged.analysis.patterns)
    else:
        return []
    return [
        grant.model_copy(update={"network": network and grant.tool == judged.tool})
        for grant in grants
    ]
