"""Every question that comes before a command runs."""

import asyncio
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from creor.agent.dispatch.shell.undo_recording import warning_for_a_card
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Turn, always_for, refused
from creor.config.consent import Grant
from creor.gate.commands import CommandRuling
from creor.gate.commits import find_commit
from creor.gate.ruling import Ruling
from creor.gate.suggestions import needs_network
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import CreorError, describe_error
from creor.protocol.effects import RunCommand
from creor.protocol.events import Notice
from creor.tools.base import Command
from creor.tools.result import Result, declined
from creor.workspace.git.commit_content import added_lines
from creor.workspace.git.secret_scan import scan

_IN_BACKGROUND = "(In the background. Undo covers it only until this turn ends.)"


@dataclass(frozen=True)
class JudgedCommand:
    """A command as it may run."""

    tool: str
    command: Command
    judged: CommandRuling
    once: SandboxExceptions = field(default_factory=SandboxExceptions)
    as_preview: bool = False
    readable: Path | None = None  # a plugin's folder, in Creor's state

    def openings(self, turn: Turn) -> SandboxExceptions:
        """Rules that have come since still win over what was opened."""
        gate, judged = turn.permissions.gate, self.judged
        opened = self.once | turn.permissions.opened
        network = opened.network or gate.has_network or judged.network
        redirected = {p for p in judged.writes_to if not gate.is_scratch(p)}
        return SandboxExceptions(
            network and gate.config.network != "deny" and not judged.only_reads,
            frozenset(path for path in opened.paths | redirected if gate.may_open(path)),
            opened.unconfined if gate.may_unconfine else frozenset(),
        )

    def is_confined(self, turn: Turn) -> bool:
        is_sandboxed = turn.permissions.gate.is_sandboxed
        return is_sandboxed and self.command.text not in self.openings(turn).unconfined


async def judge_command(turn: Turn, tool: str, command: Command) -> JudgedCommand:
    gate = await turn.permissions.refresh(for_a_command=True)
    effect = RunCommand(command.text, command.workdir)
    return JudgedCommand(tool, command, await asyncio.to_thread(gate.command, tool, effect))


async def approve(
    turn: Turn, tool: str, command: Command, again: str = ""
) -> JudgedCommand | Result:
    """`again` says why a card that was answered once comes back."""
    project = turn.project
    order = await judge_command(turn, tool, command)
    ruling = order.judged.ruling
    if turn.must_refuse(ruling):
        return refused(ruling)
    can_save = bool(project.editor and project.editor.can_save)
    network = _network_offer(turn, order)
    if ruling.verdict == "ask" or again:
        reason = f"{again} {ruling.reason}".strip()
    elif network == "wanted":
        reason = "It seems to need the network, which the sandbox withholds."
    elif can_save and len(await asyncio.to_thread(project.lander.unsaved_edits)) > 0:
        reason = "An accepted edit shares a file with your unsaved work."
    else:
        return order
    if not turn.host.asker:
        return order
    buffers = await asyncio.to_thread(project.workspace.buffers.unsaved)
    unsaved = sorted(path for path in buffers if path.is_relative_to(project.root))
    approval = await _card(turn, order, reason, unsaved, previews=not again)
    decision = await turn.ask(approval)
    if decision.choice == "deny" or (decision.choice == "preview" and not approval.can_preview):
        return declined(decision)
    if decision.save and project.editor:
        failed = [path for path in unsaved if not await project.editor.save(path)]
        if failed:
            return _not_saved(turn, failed)
    return await _as_decided(turn, order, approval, decision)


def _not_saved(turn: Turn, paths: list[Path]) -> Result:
    """The user allowed the command on saved files, so it does not run on others."""
    names = ", ".join(map(turn.project.workspace.display, paths))
    told = f"The editor could not save {names}, so the command did not run."
    turn.record(Notice(text=f"{told} Save it yourself to see why."))
    return Result(f"{told} Ask the user to save it.", f"could not save {names}", "error")


async def _as_decided(
    turn: Turn, shown: JudgedCommand, approval: Approval, decision: Decision
) -> JudgedCommand | Result:
    """Judged again: the user may have changed the command, the mode or the rules meanwhile."""
    command = shown.command
    if decision.command is not None:
        if not decision.command.strip():
            return refused(Ruling("deny", "The user cleared the command, so nothing ran."))
        command = replace(command, text=decision.command)
    order = await judge_command(turn, shown.tool, command)
    if order.judged.ruling.verdict == "deny":
        return refused(order.judged.ruling)
    if command == shown.command and order.judged.writes_to != shown.judged.writes_to:
        return refused(Ruling("deny", "A redirection led elsewhere by the time it was allowed."))
    is_always = decision.choice == "always" and bool(approval.remembers)
    network = approval.network != "no" and decision.network
    if is_always and command == shown.command:  # only what the card has shown
        turn.permissions.remember(_grants(shown, network=network), decision.scope)
    return replace(order, once=SandboxExceptions(network), as_preview=decision.choice == "preview")


def _network_offer(turn: Turn, order: JudgedCommand) -> Literal["no", "offered", "wanted"]:
    is_settled = order.openings(turn).network or turn.permissions.gate.config.network == "deny"
    if is_settled or order.judged.only_reads or not order.is_confined(turn):
        return "no"
    is_wanted = order.command.wants_network or any(map(needs_network, order.judged.script.commands))
    return "wanted" if is_wanted else "offered"


def _grants(order: JudgedCommand, *, network: bool) -> list[Grant]:
    ruling = order.judged.ruling
    grants = ruling.grants if ruling.verdict == "ask" else order.judged.patterns * network
    return [g.model_copy(update={"network": network and g.tool == order.tool}) for g in grants]


async def _card(
    turn: Turn, order: JudgedCommand, reason: str, unsaved: list[Path], *, previews: bool
) -> Approval:
    project, gate, command = turn.project, turn.permissions.gate, order.command
    network, support = _network_offer(turn, order), await project.sandbox_support()
    place = project.workspace.display(command.workdir)
    fits_a_preview = command.workdir.is_relative_to(project.root) and not command.in_background
    grants = _grants(order, network=network == "wanted")
    details = [command.description]
    if command.in_background:
        details.append(_IN_BACKGROUND)
    if not order.judged.only_reads:
        details.append(await warning_for_a_card(project))
    unsaved_edits = await asyncio.to_thread(project.lander.unsaved_edits)
    return Approval(
        kind="command",
        title="Run this command?" if place == "." else f"Run this command in {place}?",
        reason=reason,
        detail="\n".join(filter(None, details)),
        command=command.text,
        always=always_for(grants),
        remembers=[grant.pattern for grant in grants],
        sandbox=_describe_sandbox(turn, gate, order),
        unsandboxed=not order.is_confined(turn),
        network=network,
        can_preview=previews
        and support.has_overlays
        and fits_a_preview
        and not gate.lock_on("edit"),
        unsaved=[project.workspace.display(path) for path in unsaved],
        unsaved_edits=[project.workspace.display(p) for p in unsaved if p in unsaved_edits],
        can_save=bool(unsaved and project.editor and project.editor.can_save),
    )


def _describe_sandbox(turn: Turn, gate: Gate, order: JudgedCommand) -> str:
    if not order.is_confined(turn):
        cause = "" if gate.sandbox_works else " No sandbox works here: see `creor doctor`."
        return f"Unsandboxed: it runs with all your rights.{cause}"
    opened = order.openings(turn)
    special = (p for p in sorted(opened.paths) if not gate.is_ordinary(p))
    places = ["the workspace", *gate.config.writable_roots]
    places += map(turn.project.workspace.display, special)
    writes = "nothing" if gate.sandbox_mode == "read-only" else ", ".join(places)
    if _network_offer(turn, order) != "no":  # the answer decides
        return f"Sandboxed: it can change {writes}."
    return f"Sandboxed: it can change {writes}, {'with' if opened.network else 'without'} network."


async def clear_commit(turn: Turn, order: JudgedCommand) -> Result | None:
    """None where the command commits nothing that looks like a secret, or the user lets it."""
    if not (commit := find_commit(order.judged.script, turn.project.root)):
        return None
    try:
        added = await added_lines(commit, turn.project.root)
        added["(the command)"] = list(enumerate(order.command.text.split("\n"), 1))
        findings, reason = (await scan(added)).text(), "The commit may hold a secret."
    except (CreorError, OSError) as error:
        findings, reason = describe_error(error), "The commit could not be scanned for secrets."
    if not findings:
        return None
    if not turn.host.asker:
        text = f"This needs approval, and there is nobody to ask. {reason}\n{findings}"
        return Result(text, f"needs approval. {reason}", "denied")
    decision = await turn.ask(
        Approval(
            kind="secret",
            title="Commit anyway?",
            reason=reason,
            detail=findings,
            command=order.command.text,
        )
    )
    if decision.allowed:
        return None
    result = declined(decision)
    return replace(result, text=f"{reason}\n{findings}\n{result.text}")
