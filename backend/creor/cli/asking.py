"""Approvals on the terminal, for `--ask-for-approval on-request`."""

import asyncio
import os
import sys
import threading
from pathlib import Path

from rich.console import Console

from creor.cli.terminal import heading, printable
from creor.protocol.approvals import Approval, Decision
from creor.protocol.base import ConfigError
from creor.protocol.changes import ChangeSet
from creor.workspace.diffs import hunk_text
from creor.workspace.review import Review

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class TerminalAsker:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._console = Console(
            stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False
        )
        try:
            terminal = "CON" if os.name == "nt" else "/dev/tty"
            self._input = (
                sys.stdin.fileno() if sys.stdin.isatty() else os.open(terminal, os.O_RDONLY)
            )
        except OSError as error:
            raise ConfigError("--ask-for-approval on-request needs a terminal.") from error

    async def ask(self, approval: Approval) -> Decision:
        self._say(approval.title, "bold")
        for text in filter(None, (approval.detail, approval.command and f"$ {approval.command}")):
            self._say(text)
        self._say(approval.reason, "dim")
        always = f", [a] {approval.always}" if approval.always else ""
        self._say(f"[y] Allow{always}, [n] Decline, or say what to do instead: ", "bold", end="")
        answer = await self._read_line()
        if answer.lower() in ("y", "yes"):
            return Decision(choice="allow")
        if answer.lower() in ("a", "always") and approval.always:
            return Decision(choice="always")
        return Decision(choice="deny", feedback="" if answer.lower() in ("n", "no") else answer)

    async def review(self, approval: Approval, changes: ChangeSet) -> tuple[Decision, ChangeSet]:
        for file in Review(changes).files.values():
            diff = file.diff(self._root)
            self._say(heading(diff), "bold")
            for line in "\n".join(map(hunk_text, diff.hunks)).split("\n"):
                self._say(line, _STYLES.get(line[:1]))
        decision = await self.ask(approval)
        return decision, changes if decision.allowed else []

    def _say(self, text: str, style: str | None = None, end: str = "\n") -> None:
        self._console.print(printable(text), style=style, end=end)

    async def _read_line(self) -> str:
        """In a daemon thread, so that Ctrl+C need not wait for Enter."""
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            loop.call_soon_threadsafe(lines.put_nowait, os.read(self._input, 4096))

        threading.Thread(target=read, daemon=True).start()
        return (await lines.get()).decode(errors="replace").strip()
