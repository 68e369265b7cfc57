"""Turns approvals into ACP permission requests, each showing what will happen if it is allowed."""

import asyncio
import logging

from acp import RequestError, schema
from pydantic import ValidationError

from creor.acp import content
from creor.acp.outbox import Outbox
from creor.acp.tool_calls import ToolCallView
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal, check_in_time

_DECLINED = Decision(choice="deny")
# Every other choice is "allow_once".
_OPTION_KINDS: dict[str, schema.PermissionOptionKind] = {
    "always": "allow_always",
    "deny": "reject_once",
}
_logger = logging.getLogger(__name__)


class PermissionAsker:
    """Implements `Asker` for one ACP session. An edit is accepted or rejected as a whole."""

    def __init__(self, outbox: Outbox, calls: ToolCallView) -> None:
        self._outbox = outbox
        self._calls = calls

    async def ask(self, approval: Approval) -> Decision:
        diffs = []
        for diff in approval.files:
            diffs += content.landed_diffs(diff, self._calls.root)
        return await self._request(approval, diffs)

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        def build_diffs() -> list[content.ToolContent]:
            diffs = []
            for change in proposal.changes:
                diffs += content.proposed_diff(change, self._calls.root)
            return diffs

        check = await check_in_time(proposal.check, proposal.changes)
        checked = approval.model_copy(update={"check": check})
        decision = await self._request(checked, await asyncio.to_thread(build_diffs))
        accepted = proposal.changes if decision.allowed else []
        return decision, accepted

    async def _request(self, approval: Approval, diffs: list[content.ToolContent]) -> Decision:
        # ACP asks only about a tool call. Where no call is known, one is shown for the approval.
        running_id = None if approval.kind == "trust" else self._calls.sole_running_id
        call_id = running_id or approval.id
        if not running_id:
            self._outbox.put(
                schema.ToolCallStart(
                    session_update="tool_call",
                    tool_call_id=call_id,
                    title=approval.title,
                    kind=_tool_kind(approval, has_diffs=bool(diffs)),
                )
            )
        card = schema.ToolCallUpdate(
            tool_call_id=call_id,
            title=approval.title,
            status="pending",
            content=_explanation(approval) + diffs,
        )
        decision = _DECLINED
        try:
            decision = await self._choose(card, approval)
        except (RequestError, ValidationError, ConnectionError) as error:
            _logger.warning("The editor gave no answer, so the call is declined: %s", error)
        finally:
            if running_id:
                self._calls.set_status(call_id, "in_progress")
            elif decision.choice == "deny":
                self._calls.set_status(call_id, "failed")
            else:
                self._calls.set_status(call_id, "completed")
        return approval.with_problems_as_feedback(decision)

    async def _choose(self, card: schema.ToolCallUpdate, approval: Approval) -> Decision:
        # An option's title is also its ID here, as it was in the first release.
        decisions = {option.prompt_label: option.decision for option in approval.options}
        options = [
            schema.PermissionOption(
                option_id=title, name=title, kind=_OPTION_KINDS.get(decision.choice, "allow_once")
            )
            for title, decision in decisions.items()
        ]
        chosen = await self._outbox.request_permission(card, options)
        return decisions.get(chosen or "", _DECLINED)


def _tool_kind(approval: Approval, *, has_diffs: bool) -> schema.ToolKind:
    if has_diffs:
        return "edit"
    if approval.command:
        return "execute"
    return "other"


def _explanation(approval: Approval) -> list[content.ToolContent]:
    parts = []
    if approval.command:
        parts.append(content.code_block(approval.command))
    if approval.detail and approval.kind == "plan":
        parts.append(content.markdown(approval.detail))
    elif approval.detail:
        parts.append(content.code_block(approval.detail))

    lines = [approval.reason, approval.sandbox]
    if approval.remembers:
        lines.append(f"“Always” and “for this session” cover: {', '.join(approval.remembers)}")
    elif approval.always and approval.kind not in ("edit", "plan"):
        # For an edit or a plan, this text is already the name of an option.
        lines.append(approval.always)
    if approval.check:
        lines += [approval.check.summary, approval.check.describe_problems()]
    text = "\n".join(line for line in lines if line)
    if text:
        parts.append(content.code_block(text))
    return parts
