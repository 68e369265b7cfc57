"""Approvals as permission requests, each with what will happen if it is allowed."""

import asyncio
import logging

from acp import RequestError, schema
from pydantic import ValidationError

from creor.acp import content
from creor.acp.calls import Calls
from creor.acp.outbox import Outbox
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal, check_in_time

_NO = Decision(choice="deny")
_KINDS: dict[str, schema.PermissionOptionKind] = {"always": "allow_always", "deny": "reject_once"}
_logger = logging.getLogger(__name__)


class PermissionAsker:
    def __init__(self, outbox: Outbox, calls: Calls) -> None:
        self._outbox, self._calls = outbox, calls

    async def ask(self, approval: Approval) -> Decision:
        root = self._calls.root
        diffs = [part for diff in approval.files for part in content.landed(diff, root)]
        return await self._request(approval, diffs)

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        changes = proposal.changes

        def gather() -> list[content.Content]:
            return [part for each in changes for part in content.proposed(each, self._calls.root)]

        found = await check_in_time(proposal.check, changes)
        checked = approval.model_copy(update={"check": found})
        decision = await self._request(checked, await asyncio.to_thread(gather))
        return decision, changes if decision.allowed else []

    async def _request(self, approval: Approval, diffs: list[content.Content]) -> Decision:
        open_call = self._calls.only_open if approval.kind != "trust" else None
        call_id = open_call or approval.id
        if not open_call:
            self._outbox.put(
                schema.ToolCallStart(
                    session_update="tool_call",
                    tool_call_id=call_id,
                    title=approval.title,
                    kind="edit" if diffs else "execute" if approval.command else "other",
                )
            )
        card = schema.ToolCallUpdate(
            tool_call_id=call_id,
            title=approval.title,
            status="pending",
            content=_explanation(approval) + diffs,
        )
        # An option's title is also its id here, as it was in the first release.
        choices = {option.prompt_label: option.decision for option in approval.options}
        decision = _NO
        options = [
            schema.PermissionOption(
                option_id=title, name=title, kind=_KINDS.get(each.choice, "allow_once")
            )
            for title, each in choices.items()
        ]
        try:
            decision = choices.get(await self._outbox.choose(card, options) or "", _NO)
        except (RequestError, ValidationError, ConnectionError) as error:
            _logger.warning("The editor gave no answer, so the call is declined: %s", error)
        finally:
            if open_call:
                self._calls.set_status(call_id, "in_progress")
            else:
                self._calls.set_status(
                    call_id, "failed" if decision.choice == "deny" else "completed"
                )
        return approval.with_problems_as_feedback(decision)


def _explanation(approval: Approval) -> list[content.Content]:
    parts = [content.verbatim(approval.command)] if approval.command else []
    if approval.detail:
        parts.append(
            (content.prose if approval.kind == "plan" else content.verbatim)(approval.detail)
        )
    lines = [approval.reason, approval.sandbox]
    if approval.remembers:
        lines.append(f"“Always” and “for this session” cover: {', '.join(approval.remembers)}")
    elif approval.kind not in ("edit", "plan"):  # there it is the option's name
        lines.append(approval.always or "")
    if check := approval.check:
        lines += [check.summary, check.describe_problems()]
    text = "\n".join(filter(None, lines))
    return [*parts, content.verbatim(text)] if text else parts
