"""Approvals on the terminal, for `--ask-for-approval on-request`."""

import asyncio
import os
import threading
from pathlib import Path

from rich.console import Console

from creor.cli.terminal import heading, printable
from creor.protocol.approvals import Approval, Decision, OptionId
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal, check_in_time
from creor.protocol.questions import Question
from creor.workspace.changes.diffs import hunk_text
from creor.workspace.changes.review import Review

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
# The terminal has no unsaved buffers, and any other answer declines.
_KEYS: dict[OptionId, str] = {
    "allow": "y",
    "allow_with_network": "w",
    "preview": "p",
    "allow_for_session": "s",
    "allow_always": "a",
    "send_problems": "b",
}


class TerminalAsker:
    def __init__(self, root: Path, answers: int) -> None:
        self._root, self._input = root, answers
        self._console = Console(
            stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False
        )

    async def ask(self, approval: Approval) -> Decision:
        self._say(approval.title, "bold")
        for text in filter(None, (approval.detail, approval.command and f"$ {approval.command}")):
            self._say(text)
        for text in filter(None, (approval.reason, approval.sandbox, approval.always)):
            self._say(text, "dim")
        if approval.questions:
            return Decision(
                choice="allow", answers=[await self._answer(q) for q in approval.questions]
            )
        if approval.kind == "credential":
            value = await self._read_hidden()
            return Decision(choice="allow" if value else "deny", value=value)
        choices = {_KEYS[option.id]: option for option in approval.options if option.id in _KEYS}
        if check := approval.check:
            self._say(check.summary, "red" if check.count else "dim")
            if check.count:
                self._say(check.describe_problems())
        offer = "".join(f"[{key}] {option.prompt_label}, " for key, option in choices.items())
        self._say(f"{offer}[n] Decline, or say what to do instead: ", "bold", end="")
        answer = await self._read_line()
        key = {"yes": "y", "always": "a", "no": "n"}.get(answer.lower(), answer.lower())
        if key in choices:
            return approval.with_problems_as_feedback(choices[key].decision)
        return Decision(choice="deny", feedback=answer if len(key) > 1 else "")

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        changes = proposal.changes
        for file in Review(changes).files.values():
            diff = file.diff(self._root)
            self._say(heading(diff), "bold")
            for line in "\n".join(map(hunk_text, diff.hunks)).split("\n"):
                self._say(line, _STYLES.get(line[:1]))
        found = await check_in_time(proposal.check, changes)
        decision = await self.ask(approval.model_copy(update={"check": found}))
        return decision, changes if decision.allowed else []

    async def _answer(self, question: Question) -> list[str]:
        numbered = {str(number): option for number, option in enumerate(question.options, 1)}
        self._say("\n".join([question.text, *(f"  {n}. {each}" for n, each in numbered.items())]))
        while True:
            self._say("Numbers, with commas: " if question.kind == "multiple" else "> ", end="")
            line = await self._read_line()
            parts = map(str.strip, line.split(",")) if question.kind == "multiple" else [line]
            answer = [numbered.get(part, part) for part in parts if part]
            if not (fault := question.fault(answer)):
                return answer
            self._say(fault, "red")

    async def _read_hidden(self) -> str:
        import termios

        usual, quiet = termios.tcgetattr(self._input), termios.tcgetattr(self._input)
        quiet[3] &= ~termios.ECHO
        termios.tcsetattr(self._input, termios.TCSANOW, quiet)
        try:
            self._say("Its value, or nothing to decline: ", "bold", end="")
            return await self._read_line()
        finally:
            termios.tcsetattr(self._input, termios.TCSANOW, usual)
            self._say("")

    def _say(self, text: str, style: str | None = None, end: str = "\n") -> None:
        self._console.print(printable(text), style=style, end=end)

    async def _read_line(self) -> str:
        """In a daemon thread, so that Ctrl+C need not wait for Enter."""
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            loop.call_soon_threadsafe(lines.put_nowait, os.read(self._input, 4096))

        threading.Thread(target=read, daemon=True).start()
        return (await lines.get()).decode(errors="replace").strip()
