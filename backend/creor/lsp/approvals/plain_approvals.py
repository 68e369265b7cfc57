"""Puts an approval before the user of an editor that has no cards."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.approvals.pending_approval import (
    REJECT_THE_REST,
    PendingApproval,
    send_problems_answer,
)
from creor.lsp.approvals.plain_questions import ask_by_prompts
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.lsp.rpc.wire import AnswerParams
from creor.protocol.approvals import SEND_PROBLEMS, Approval, Decision
from creor.protocol.changes import FileDiff
from creor.protocol.checks import WAIT_SECONDS, Check
from creor.workspace.changes.diffs import hunks_text, shortened
from creor.workspace.changes.review import FileReview, Review
from creor.workspace.files.workspace import Workspace

_PROMPT_LINES = 30
_REVIEW_HUNKS = "Review the changes"
_SHOW_ALL = "Show the whole diff"


class PlainApprovals:
    """Asks with prompts. A review's diff is in a prompt only for files that cannot be marked."""

    def __init__(
        self,
        window: Window,
        workspace: Workspace,
        *,
        answer: Callable[[AnswerParams], Awaitable[None]],
        after_decision: Callable[[PendingApproval], Awaitable[None]],
        on_review_change: Callable[[], None],
    ) -> None:
        self._window = window
        self._workspace = workspace
        self._connection = window.connection
        self._prompts = window.prompts
        self._answer = answer
        self._after_decision = after_decision
        self._on_review_change = on_review_change

    def ask(self, waiting: PendingApproval, *, focus: bool = False) -> None:
        """Pass `focus` only at the user's wish: keys being typed would go to the other file."""
        if waiting.prompt_task and waiting.prompt_task is not asyncio.current_task():
            waiting.prompt_task.cancel()
        waiting.is_dismissed = False
        if waiting.review:
            asking = self._show_review(waiting, waiting.review, focus=focus)
        elif waiting.approval.questions:
            asking = self._ask_questions(waiting)
        else:
            asking = self._ask_permission(waiting)
        waiting.prompt_task = self._connection.spawn(asking)

    def is_out_of_sight(self, waiting: PendingApproval, current_file: Path | None) -> bool:
        """Return whether a user who is in `current_file` sees nothing of the approval."""
        if waiting.is_dismissed:
            return True
        if not waiting.review:
            return False
        paths = _first_undecided_lines(waiting.review)
        return current_file not in paths and any(path.is_file() for path in paths)

    def reopen(self, waiting: PendingApproval) -> None:
        if self.is_out_of_sight(waiting, None):
            self.ask(waiting, focus=True)

    @property
    def _prefix(self) -> str:
        return self._window.prompt_prefix(self._workspace.root)

    async def _ask_questions(self, waiting: PendingApproval) -> None:
        decision = await ask_by_prompts(self._prompts, self._prefix, waiting.approval)
        waiting.is_dismissed = decision is None  # The user can then bring the question back.
        if decision and not waiting.answer.done():
            waiting.answer.set_result(decision)

    async def _ask_permission(self, waiting: PendingApproval) -> None:
        approval = waiting.approval
        choices = {option.prompt_label: option.decision for option in approval.options}
        text = f"{self._prefix}: {_describe_approval(approval)}"
        chosen = await self._prompts.choose(text, list(choices))
        if chosen is None:
            self._put_aside(waiting)
        elif not waiting.answer.done():
            waiting.answer.set_result(choices.get(chosen, Decision(choice="deny")))

    def _put_aside(self, waiting: PendingApproval) -> None:
        """Closing a prompt, perhaps to look at the code first, is neither a yes nor a no."""
        waiting.is_dismissed = True
        self._connection.show_message(
            "Creor waits for your answer. A code action in any file brings the prompt back.",
            lsp.MessageType.Warning,
        )

    async def _show_review(self, waiting: PendingApproval, review: Review, *, focus: bool) -> None:
        """Bring the review into view, since marks in files that nobody has open go unseen."""
        first_lines = _first_undecided_lines(review)
        is_new_draft = waiting.approval.draft is not None and not review.has_decisions
        if is_new_draft and not waiting.decisions and not self._window.client.cards:
            if not await self._offer_draft(waiting):
                return
            focus = True
        can_open_files = await self._open_first_file(first_lines, focus=focus)
        if self._window.client.cards:  # The card has every diff.
            return

        def can_be_marked(path: Path) -> bool:
            if path in self._workspace.buffers.open:
                return True
            # "Show what waits for you" leads from the file that was opened to the next.
            return can_open_files and path.is_file()

        unmarked = [path for path in first_lines if not can_be_marked(path)]
        if waiting.prompted_paths != set(unmarked):
            waiting.prompted_paths = set(unmarked)
            self._on_review_change()
        if unmarked:
            files = [review.files[path] for path in unmarked]
            is_everything = len(unmarked) == len(first_lines)
            await self._review_in_prompt(waiting, files, is_everything=is_everything)
        elif not focus:
            self._say_where_review_waits(first_lines)

    async def _offer_draft(self, waiting: PendingApproval) -> bool:
        """Show a draft's evidence, which marks cannot. Return whether the user wants its hunks."""
        if waiting.check_task:  # A prompt cannot be filled in later.
            await asyncio.wait([waiting.check_task], timeout=WAIT_SECONDS + 0.1)
        approval = waiting.approval
        choices = {option.prompt_label: option.decision for option in approval.options}
        lines = [f"{self._prefix}: {approval.title} {approval.reason}", approval.detail]
        if approval.check:
            lines.append(approval.check.summary)
        text = "\n".join(line for line in lines if line)
        chosen = await self._prompts.choose(text, [_REVIEW_HUNKS, *choices])
        if chosen is None:
            self._put_aside(waiting)
        elif chosen in choices:
            await self._answer(wire.AnswerParams(approval_id=approval.id, decision=choices[chosen]))
        return chosen == _REVIEW_HUNKS

    async def _open_first_file(self, first_lines: dict[Path, int], *, focus: bool) -> bool:
        """Show one file of a review, and return whether Creor can mark it."""
        documents = self._window.documents
        for path, line in first_lines.items():
            needs_showing = focus or path not in self._workspace.buffers.open
            if needs_showing and path.is_file():
                uri = documents.uri_of(path)
                is_shown = await self._connection.show_line(uri, line - 1, focus=focus)
                # An editor may show a kind of file that Creor is not attached to.
                return is_shown and await documents.wait_until_open(path)
        return False

    def _say_where_review_waits(self, first_lines: dict[Path, int]) -> None:
        places = [f"{path.name}:{line}" for path, line in first_lines.items()]
        text = f"{self._prefix} waits for your review: {', '.join(places[:2])}"
        if len(places) > 2:
            text += f" and {len(places) - 2} more"
        self._connection.show_message(text, lsp.MessageType.Warning)

    async def _review_in_prompt(
        self, waiting: PendingApproval, files: list[FileReview], *, is_everything: bool
    ) -> None:
        review = waiting.review
        assert review
        diffs = [file.diff(self._workspace.root) for file in files]
        if waiting.check_task:  # A prompt cannot be filled in later.
            await asyncio.wait([waiting.check_task], timeout=WAIT_SECONDS + 0.1)
        check = waiting.approval.check
        scope = "all" if is_everything else "these"
        accept = f"Accept {scope}"
        titles = [accept, f"Reject {scope}"]
        if is_everything and review.has_accepted:
            titles.append(REJECT_THE_REST)
        if check and check.count:
            titles.append(SEND_PROBLEMS)

        chosen = await self._prompt_with_diffs(files=files, diffs=diffs, check=check, titles=titles)
        if chosen is None:
            self._put_aside(waiting)
            return
        if chosen == SEND_PROBLEMS:
            await self._answer(send_problems_answer(waiting.approval.id))
            return
        if chosen in (accept, REJECT_THE_REST):
            for file in files:
                file.decide(chosen == accept)
        elif is_everything:
            review.reject_all()
        else:
            for file in files:
                file.reject()
        waiting.prompted_paths = set()
        await self._after_decision(waiting)

    async def _prompt_with_diffs(
        self,
        *,
        files: list[FileReview],
        diffs: list[FileDiff],
        check: Check | None,
        titles: list[str],
    ) -> str | None:
        """Show long diffs shortened at first, with a button for the whole of them."""
        conflicts = [f"Conflict: {file.conflict_reason}" for file in files if file.conflicts]

        def text_of(shown: list[FileDiff]) -> str:
            lines = [_describe_diff(diff) for diff in shown]
            if check:
                lines.append(check.summary)
            return "\n".join([*conflicts, f"{self._prefix} wants to " + "\n".join(lines)])

        whole = text_of(diffs)
        short = text_of([shortened(diff, _PROMPT_LINES) for diff in diffs])
        if short != whole:
            chosen = await self._prompts.choose(short, [*titles, _SHOW_ALL])
            if chosen != _SHOW_ALL:
                return chosen
        return await self._prompts.choose(whole, titles)


def _first_undecided_lines(review: Review) -> dict[Path, int]:
    """Return the first line that waits in each undecided file, counted from 1."""
    first_lines = {}
    for path, file in review.files.items():
        if file.pending:
            first_hunk = next(iter(file.hunks()), None)
            first_lines[path] = max(first_hunk.old_start, 1) if first_hunk else 1
    return first_lines


def _describe_approval(approval: Approval) -> str:
    lines = [approval.title, approval.command, approval.detail, approval.reason, approval.sandbox]
    if approval.remembers:
        lines.append(f"({approval.always})")
    unsaved = f"Unsaved: {', '.join(approval.unsaved)}." if approval.unsaved else ""
    if approval.unsaved_edits:
        unsaved += " Save it, or the command will not see the accepted edit."
    lines.append(unsaved)
    return "\n".join(line for line in lines if line)


def _describe_diff(diff: FileDiff) -> str:
    source = f"{diff.moved_from} to " if diff.moved_from else ""
    note = f" ({diff.note})" if diff.note else ""
    return f"{diff.kind} {source}{diff.path}{note}\n{hunks_text(diff.hunks)}"
