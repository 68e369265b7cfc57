"""Runs `creor exec`. It wires a session to the terminal, and turns its end into an exit status."""

import asyncio
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.session import Answered, Session
from creor.agent.state.build_toolbox import build_toolbox
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions
from creor.agent.state.toolbox import ToolFilter, is_shell_on_demand
from creor.cli.current_folder import current_gate, current_root
from creor.cli.terminal import json_line, open_terminal, printable, read_prompt
from creor.config.home import find_home
from creor.protocol.base import ConfigError
from creor.protocol.events import Event, Message, SessionStart, TextDelta, TurnEnd, Usage
from creor.protocol.host import Host
from creor.protocol.tool_names import CATEGORIES, tool_named
from creor.sessions.log import SessionLog
from creor.sessions.store import SessionStore
from creor.util.tasks import on_ending_signals

_UNFINISHED_MESSAGES = {
    "max_turns": "The turn reached --max-turns, or its goal's budget. Go on with --continue.",
    "stopped": "The turn was stopped: the model kept repeating one call.",
    "cancelled": "Interrupted.",
}
_EXIT_STATUSES = {"done": 0, "cancelled": 130}
_EXIT_FAILED = 1
_EXIT_BAD_SETUP = 2


@dataclass(frozen=True)
class UnattendedRun:
    """What the flags of `creor exec` ask for."""

    options: SessionOptions
    as_json: bool
    asks_on_terminal: bool
    continues_last_session: bool
    resumed_session_id: str | None
    remote_input: int | None  # Under --host, this pipe carries what the user types.


def tool_filter(enabled: str | None, disabled: str, *, allows_search: bool) -> ToolFilter:
    withheld = _parse_tool_names(disabled)
    if not allows_search:
        withheld |= {"websearch"}
    return ToolFilter(
        enabled=None if enabled is None else _parse_tool_names(enabled), disabled=withheld
    )


def _parse_tool_names(text: str) -> frozenset[str]:
    """Read the names of tools and categories, separated by commas or spaces."""
    names = set()
    for word in text.replace(",", " ").split():
        if tool := tool_named(word):
            names.add(tool)
        elif word.lower() in CATEGORIES:
            names.add(word.lower())
        else:
            raise ConfigError(f"There is no tool `{word}`. See `creor exec --list-tools`.")
    return frozenset(names)


async def list_tools(run: UnattendedRun) -> None:
    project = Project(current_root(), find_home())
    options = run.options
    gate = current_gate(options.settings, trust=options.trust.for_this_run)
    try:
        host = _build_host(lambda _: None, project.root, run)
        toolbox = await build_toolbox(project, gate, host, options.tools)
        await toolbox.wait_for(" ".join(toolbox.servers))
        for name, tool in toolbox.usable(gate).items():
            if is_shell_on_demand(name, gate):
                # Scripts take a shell in this list to mean that the run can change things.
                note = f"In Ask mode the model can also load `{name}`, for commands that only read."
                print(f"creor: {note}", file=sys.stderr)
            else:
                print(printable(f"{name:<18} {' '.join(tool.description.split())}"))
        for server in toolbox.servers.values():
            if server.state != "connected":
                print(printable(f"creor: The MCP server {server.describe()}."), file=sys.stderr)
    finally:
        await project.close()


def execute(prompt: str, run: UnattendedRun) -> int:
    """Run one turn, and return the exit status."""
    if run.continues_last_session and run.resumed_session_id:
        raise ConfigError("Give --continue or --resume, not both.")
    if not run.remote_input:  # Under --host, the user's machine has read the prompt already.
        prompt = read_prompt(prompt)
    end = asyncio.run(_run_turn(prompt, run))
    message = end.error.message if end.error else _UNFINISHED_MESSAGES.get(end.reason)
    if message:
        print(printable(f"creor: {message}"), file=sys.stderr)
    if end.error and end.error.bad_setup:
        return _EXIT_BAD_SETUP
    return _EXIT_STATUSES.get(end.reason, _EXIT_FAILED)


async def _run_turn(prompt: str, run: UnattendedRun) -> TurnEnd:
    project = Project(current_root(), find_home())
    log = _open_log(project.sessions, run)
    print_event = _event_printer(as_json=run.as_json)

    def show(event: Event) -> None:
        try:
            print_event(event)
        except BrokenPipeError:  # The reader has gone, as `| head` does.
            session.cancel()

    host = _build_host(show, project.root, run)
    session = Session(project, log, host=host, options=_keeping_to_drafts(run.options, log))
    try:
        submitted = session.submit(UserMessage(prompt))
        if isinstance(submitted, Answered):
            # A slash command that needs no turn is printed as if it had been one.
            reply = await submitted.text()
            end = TurnEnd(reason="done", usage=Usage())
            show(SessionStart(id=log.id))
            if not run.as_json:  # `TurnPrinter` prints a reply from its deltas.
                show(TextDelta(text=reply))
            show(Message(text=reply))
            show(end)
            return end
        on_ending_signals(session.cancel)
        show(SessionStart(id=log.id))
        return await submitted.turn
    finally:
        await session.close()
        await project.close()


def _keeping_to_drafts(options: SessionOptions, log: SessionLog) -> SessionOptions:
    """A session that began with --draft never moves to the real files unless --no-draft says so."""
    if options.settings.draft is not None or not log.settings.draft:
        return options
    return replace(options, settings=options.settings.model_copy(update={"draft": True}))


def _open_log(sessions: SessionStore, run: UnattendedRun) -> SessionLog:
    if run.resumed_session_id:
        return sessions.open(run.resumed_session_id)
    if run.continues_last_session:
        return sessions.latest()
    return sessions.create()


def _event_printer(*, as_json: bool) -> Callable[[Event], None]:
    if as_json:
        return lambda event: print(json_line(event), flush=True)
    from creor.cli.turn_printer import TurnPrinter  # This imports rich, which is slow.

    return TurnPrinter().show


def _build_host(show: Callable[[Event], None], root: Path, run: UnattendedRun) -> Host:
    if not run.asks_on_terminal:
        return Host(show, asker=None)
    from creor.cli.asking import TerminalAsker  # This imports rich, which is slow.

    if run.remote_input:  # A pipe cannot switch off the echo of the user's terminal.
        return Host(show, TerminalAsker(root, run.remote_input), can_mask=False)
    return Host(show, TerminalAsker(root, open_terminal()), can_mask=os.name != "nt")
