"""Asks for approvals on the terminal, for `--ask-for-approval on-request`."""

import asyncio
import os
import sys
import threading
from pathlib import Path

from rich.console import Console

from creor.cli.terminal import diff_heading, printable
from creor.protocol.approvals import Approval, ApprovalOption, Decision, OptionId
from creor.protocol.changes import ChangeSet
from creor.protocol.host import Proposal, check_in_time
from creor.protocol.questions import Question
from creor.workspace.changes.diffs import hunk_text
from creor.workspace.changes.review import Review

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_KEYS_BY_WORD = {"yes": "y", "always": "a", "no": "n"}
# Two options have no key: the terminal has no buffers to save, and any other answer declines.
_KEYS: dict[OptionId, str] = {
    "allow": "y",
    "allow_with_network": "w",
    "allow_by_host": "h",
    "preview": "p",
    "allow_for_session": "s",
    "allow_always": "a",
    "allow_sandboxed": "c",
    "send_problems": "b",
}


class TerminalAsker:
    """Implements `Asker`. It writes to stderr, and reads answers from a file descriptor."""

    def __init__(self, root: Path, input_descriptor: int) -> None:
        self._root = root
        self._input = input_descriptor
        self._console = Console(
            stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False
        )

    async def ask(self, approval: Approval) -> Decision:
        self._describe(approval)
        if approval.questions:
            answers = [await self._ask_question(question) for question in approval.questions]
            return Decision(choice="allow", answers=answers)
        if approval.kind == "credential":
            value = await self._read_hidden()
            return Decision(choice="allow" if value else "deny", value=value)
        if check := approval.check:
            self._print(check.summary, "red" if check.count else "dim")
            if check.count:
                self._print(check.describe_problems())
        return approval.with_problems_as_feedback(await self._choose(approval.options))

    async def review(self, approval: Approval, proposal: Proposal) -> tuple[Decision, ChangeSet]:
        """Print the whole diff. The edit is then accepted or rejected as a whole."""
        for file in Review(proposal.changes).files.values():
            diff = file.diff(self._root)
            self._print(diff_heading(diff), "bold")
            text = "\n".join(hunk_text(hunk) for hunk in diff.hunks)
            for line in text.split("\n"):
                self._print(line, _DIFF_STYLES.get(line[:1]))
        check = await check_in_time(proposal.check, proposal.changes)
        decision = await self.ask(approval.model_copy(update={"check": check}))
        accepted = proposal.changes if decision.allowed else []
        return decision, accepted

    def _describe(self, approval: Approval) -> None:
        self._print(approval.title, "bold")
        if approval.detail:
            self._print(approval.detail)
        if approval.command:
            self._print(f"$ {approval.command}")
        for text in (approval.reason, approval.sandbox, approval.always):
            if text:
                self._print(text, "dim")

    async def _choose(self, options: list[ApprovalOption]) -> Decision:
        by_key = {_KEYS[option.id]: option for option in options if option.id in _KEYS}
        menu = "".join(f"[{key}] {option.prompt_label}, " for key, option in by_key.items())
        self._print(f"{menu}[n] Decline, or say what to do instead: ", "bold", end="")
        answer = await self._read_line()
        key = _KEYS_BY_WORD.get(answer.lower(), answer.lower())
        if key in by_key:
            return by_key[key].decision
        is_feedback = len(key) > 1
        return Decision(choice="deny", feedback=answer if is_feedback else "")

    async def _ask_question(self, question: Question) -> list[str]:
        """Ask until the answer is valid. An option may be given by its number."""
        by_number = {str(number): option for number, option in enumerate(question.options, 1)}
        menu = [f"  {number}. {option}" for number, option in by_number.items()]
        self._print("\n".join([question.text, *menu]))
        takes_several = question.kind == "multiple"
        while True:
            self._print("Numbers, with commas: " if takes_several else "> ", end="")
            line = await self._read_line()
            parts = [part.strip() for part in line.split(",")] if takes_several else [line]
            answer = [by_number.get(part, part) for part in parts if part]
            fault = question.fault(answer)
            if not fault:
                return answer
            self._print(fault, "red")

    async def _read_hidden(self) -> str:
        if sys.platform == "win32":
            raise NotImplementedError("On Windows, the terminal is never asked for a secret.")
        import termios

        usual = termios.tcgetattr(self._input)
        without_echo = termios.tcgetattr(self._input)
        without_echo[3] &= ~termios.ECHO  # Item 3 holds the local mode flags.
        termios.tcsetattr(self._input, termios.TCSANOW, without_echo)
        try:
            self._print("Its value, or nothing to decline: ", "bold", end="")
            return await self._read_line()
        finally:
            termios.tcsetattr(self._input, termios.TCSANOW, usual)
            self._print("")

    def _print(self, text: str, style: str | None = None, end: str = "\n") -> None:
        self._console.print(printable(text), style=style, end=end)

    async def _read_line(self) -> str:
        """Read in a daemon thread, so that Ctrl+C need not wait for Enter."""
        loop = asyncio.get_running_loop()
        lines = asyncio.Queue[bytes]()

        def read() -> None:
            loop.call_soon_threadsafe(lines.put_nowait, os.read(self._input, 4096))

        threading.Thread(target=read, daemon=True).start()
        return (await lines.get()).decode(errors="replace").strip()
