"""The one review of a draft: its whole diff, with the evidence beside it."""

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize
from creor.agent.drafting.applying import users_gate
from creor.agent.drafting.process import DraftContents, DraftProcess
from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.questions import UserDialog
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.intel.checking import check_edits, edits_in, is_code
from creor.intel.service import Intel
from creor.protocol.approvals import Approval, Decision
from creor.protocol.changes import ChangeSet
from creor.protocol.checks import Check
from creor.protocol.drafts import DraftChange
from creor.protocol.host import EditOrigin, Proposal
from creor.tools.result import Result


async def review_draft(
    draft: DraftProcess,
    contents: DraftContents,
    *,
    title: str,
    permissions: Permissions,
    user: UserDialog,
) -> CardAnswer:
    """Return the user's decision, and the changes to apply."""
    request = _DraftReview(permissions.project, draft, contents, title=title)
    await permissions.refresh()
    await authorize(request, permissions, user)
    return request.answer


class _DraftReview(PermissionRequest):
    def __init__(
        self, project: Project, draft: DraftProcess, contents: DraftContents, *, title: str
    ) -> None:
        self._title = title
        self.answer = CardAnswer(Decision(choice="deny"))
        self._project = project
        self._draft = draft
        self._summary = contents.summary
        self._proposed = contents.reviewable
        self._intel = Intel(project.intelligence, users_gate(project))

    async def judge(self, gate: Gate) -> Ruling:
        """The `deny` rules are applied to what the user accepts, when that is about to land."""
        size = self._summary.describe_size()
        return Ruling("ask", f"{size.capitalize()}. Nothing has reached your files yet.")

    async def card(self, ruling: Ruling) -> Card | None:
        has_code = any(is_code(self._intel, change.path) for change in self._proposed)
        approval = Approval(
            kind="edit",
            title=self._title,
            reason=ruling.reason,
            detail="\n".join(self._summary.evidence()),
            check=Check.pending() if has_code else None,
            draft=DraftChange(id=self._draft.stored.id, state="ready", summary=self._summary),
        )
        origin = EditOrigin(turn="", tool="edit", root=self._project.root)
        return Card(approval, Proposal(self._proposed, self._check, origin))

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        self.answer = answer
        return None

    async def _check(self, changes: ChangeSet) -> Check | None:
        """A part of the draft would land among the user's files, so it is checked among those."""
        if changes == self._proposed and not self._summary.conflicts:
            return await self._draft.check(changes)
        return (await check_edits(self._intel, edits_in(changes), landed=False)).check()
