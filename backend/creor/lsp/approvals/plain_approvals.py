"""Puts an approval before the user of an editor that has no cards."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from lsprotocol import types as lsp

from creor.lsp.approvals.plain_questions import ask_by_prompts
from creor.lsp.approvals.waiting import REJECT_THE_REST, Waiting, sending_problems
from creor.lsp.client.window import Window
from creor.lsp.rpc.wire import AnswerParams
from creor.protocol.approvals import SEND_PROBLEMS, Decision
from creor.protocol.changes import FileDiff
from creor.protocol.checks import WAIT_SECONDS
from creor.workspace.changes.diffs import hunks_text, shortened
from creor.workspace.changes.review import FileReview, Review
from creor.workspace.files.workspace import Workspace

_PROMPT_LINES = 30
_SHOW_ALL = "Show the whole diff"


class PlainApprovals:
    def __init__(
        self,
        window: Window,
        workspace: Workspace,
        answer: Callable[[AnswerParams], Awaitable[None]],
        move_on: Callable[[Waiting], Awaitable[None]],
        on_review_change: Callable[[], None],
    ) -> None:
        self._window, self._workspace = window, workspace
        self._connection, self._prompts = window.connection, window.prompts
        self._answer, self._move_on = answer, move_on
        self._on_review_change = on_review_change

    def ask(self, waiting: Waiting, *, focus: bool = False) -> None:
        """Only at the user's wish with `focus`: keys being typed would go to the other file."""
        if waiting.prompt and waiting.prompt is not asyncio.current_task():
            waiting.prompt.cancel()
        review, waiting.is_dismissed = waiting.review, False
        asking = self._bring_into_view(waiting, review, focus) if review else self._prompt(waiting)
        waiting.prompt = self._connection.spawn(asking)

    def is_out_of_sight(self, waiting: Waiting, shown: Path | None) -> bool:
        places = self._places(waiting.review) if waiting.review else {}
        return waiting.is_dismissed or (shown not in places and any(map(Path.is_file, places)))

    def reopen(self, waiting: Waiting) -> None:
        if self.is_out_of_sight(waiting, None):
            self.ask(waiting, focus=True)

    @property
    def _speaker(self) -> str:
        return self._window.speaker(self._workspace.root)

    async def _prompt(self, waiting: Waiting) -> None:
        approval = waiting.approval
        if approval.questions:
            decision = await ask_by_prompts(self._prompts, self._speaker, approval)
            waiting.is_dismissed = not decision  # so that the user can read it again
            if decision and not waiting.answer.done():
                waiting.answer.set_result(decision)
            return
        unsaved = f"Unsaved: {', '.join(approval.unsaved)}." if approval.unsaved else ""
        if approval.unsaved_edits:
            unsaved += " Save it, or the command will not see the accepted edit."
        always = f"({approval.always})" if approval.remembers else ""
        lines = [
            approval.title,
            approval.command,
            approval.detail,
            approval.reason,
            approval.sandbox,
            always,
            unsaved,
        ]
        choices = {option.prompt_label: option.decision for option in approval.options}
        text = f"{self._speaker}: " + "\n".join(filter(None, lines))
        chosen = await self._prompts.choose(text, list(choices))
        if chosen is None:
            self._put_aside(waiting)
        elif not waiting.answer.done():
            waiting.answer.set_result(choices.get(chosen, Decision(choice="deny")))

    def _put_aside(self, waiting: Waiting) -> None:
        """Closing a prompt, perhaps to look at the code first, is neither a yes nor a no."""
        waiting.is_dismissed = True
        told = "Creor waits for your answer. A code action in any file brings the prompt back."
        self._connection.say(told, lsp.MessageType.Warning)

    async def _bring_into_view(self, waiting: Waiting, review: Review, focus: bool) -> None:
        """Marks in files that nobody has open would leave the turn waiting unseen."""
        places, opened = self._places(review), self._workspace.buffers.open
        first = next((p for p in places if p.is_file() and (focus or p not in opened)), None)
        # "Show what waits for you" then leads from that file to the next.
        is_shown = first and await self._bring_up(first, places[first], focus)
        if self._window.client.cards:  # the card has every diff
            return
        unseen = [p for p in places if not (p in opened or (is_shown and p.is_file()))]
        if waiting.prompted != set(unseen):
            waiting.prompted = set(unseen)
            self._on_review_change()
        if unseen:
            files = [review.files[path] for path in unseen]
            await self._review_in_a_prompt(
                waiting, files, "all" if unseen == [*places] else "these"
            )
        elif not focus:
            names = [f"{path.name}:{line}" for path, line in places.items()]
            more = f" and {len(names) - 2} more" * (len(names) > 2)
            told = f"{self._speaker} waits for your review: {', '.join(names[:2])}{more}"
            self._connection.say(told, lsp.MessageType.Warning)

    async def _bring_up(self, path: Path, line: int, focus: bool) -> bool:
        """An editor may show a kind of file that Creor is not attached to, and so cannot mark."""
        documents = self._window.documents
        is_shown = await self._connection.show_line(documents.uri_of(path), line - 1, focus=focus)
        return is_shown and await documents.gets_opened(path)

    async def _review_in_a_prompt(
        self, waiting: Waiting, files: list[FileReview], scope: str
    ) -> None:
        diffs = [file.diff(self._workspace.root) for file in files]
        if waiting.checking:  # a prompt cannot be filled in later
            await asyncio.wait([waiting.checking], timeout=WAIT_SECONDS + 0.1)
        check, accept = waiting.approval.check, f"Accept {scope}"
        titles = [accept, f"Reject {scope}"]
        if scope == "all" and waiting.review and waiting.review.has_accepted:
            titles.append(REJECT_THE_REST)
        if check and check.count:
            titles.append(SEND_PROBLEMS)
        conflicts = [f"Conflict: {file.conflict_reason}" for file in files if file.conflicts]

        def text_of(shown: list[FileDiff]) -> str:
            lines = [*map(_described, shown), *([check.summary] if check else [])]
            return "\n".join([*conflicts, f"{self._speaker} wants to " + "\n".join(lines)])

        whole, short = text_of(diffs), text_of([shortened(diff, _PROMPT_LINES) for diff in diffs])
        chosen = await self._prompts.choose(short, titles + [_SHOW_ALL] * (short != whole))
        if chosen == _SHOW_ALL:
            chosen = await self._prompts.choose(whole, titles)
        if chosen is None:
            self._put_aside(waiting)
        elif chosen == SEND_PROBLEMS:
            await self._answer(sending_problems(waiting.approval.id))
        else:
            if chosen in (accept, REJECT_THE_REST):
                for file in files:
                    file.decide(chosen == accept)
            elif scope == "all" and waiting.review:
                waiting.review.reject_all()
            else:
                for file in files:
                    file.reject()
            waiting.prompted = set()
            await self._move_on(waiting)

    def _places(self, review: Review) -> dict[Path, int]:
        """The first line that waits, in each file."""
        return {
            path: next((max(hunk.old_start, 1) for hunk in file.hunks()), 1)
            for path, file in review.files.items()
            if file.pending
        }


def _described(diff: FileDiff) -> str:
    source = f"{diff.moved_from} to " if diff.moved_from else ""
    note = f" ({diff.note})" if diff.note else ""
    return f"{diff.kind} {source}{diff.path}{note}\n{hunks_text(diff.hunks)}"
