"""`creor exec`: wires one session to the terminal, and turns its end into an exit status."""

import asyncio
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.session import Answered, Options, Session
from creor.agent.state.build_toolbox import build_toolbox
from creor.agent.state.project import Project
from creor.agent.state.toolbox import ToolFilter
from creor.cli.rules import gate_here
from creor.cli.terminal import json_line, open_terminal, printable, read_prompt
from creor.config.home import find_home
from creor.protocol.base import ConfigError
from creor.protocol.events import Event, Message, SessionStart, TurnEnd, Usage
from creor.protocol.host import Host
from creor.protocol.tool_names import CATEGORIES, tool_named
from creor.util.tasks import on_ending_signals

_UNFINISHED = {
    "max_turns": "The turn reached --max-turns, or its goal's budget. Go on with --continue.",
    "stopped": "The turn was stopped: the model kept repeating one call.",
    "cancelled": "Interrupted.",
}


@dataclass(frozen=True)
class UnattendedRun:
    options: Options
    as_json: bool
    asks: bool
    continues: bool
    resumes: str | None
    far_answers: int | None  # under --host, a pipe from the user's terminal


def tools_for(enabled: str | None, disabled: str, *, searches: bool) -> ToolFilter:
    def named(text: str) -> frozenset[str]:
        words = text.replace(",", " ").split()
        for word in words:
            if not tool_named(word) and word.lower() not in CATEGORIES:
                raise ConfigError(f"`{word}` is no tool. See `creor exec --list-tools`.")
        return frozenset(tool_named(word) or word.lower() for word in words)

    withheld = named(disabled) | (frozenset() if searches else {"websearch"})
    return ToolFilter(None if enabled is None else named(enabled), withheld)


async def list_tools(run: UnattendedRun) -> None:
    project, options = Project(Path.cwd().resolve(), find_home()), run.options
    gate = gate_here(options.settings, trust=options.trust.for_this_run)
    try:
        toolbox = await build_toolbox(
            project, gate, _host(lambda _: None, project, run), options.tools
        )
        await toolbox.wait_for(" ".join(toolbox.servers))
        for name, tool in toolbox.usable(gate).items():
            print(printable(f"{name:<18} {' '.join(tool.description.split())}"))
        for server in toolbox.servers.values():
            if server.state != "connected":
                print(printable(f"creor: The MCP server {server.describe()}."), file=sys.stderr)
    finally:
        await project.close()


def _host(show: Callable[[Event], None], project: Project, run: UnattendedRun) -> Host:
    if not run.asks:
        return Host(show, None)
    from creor.cli.asking import TerminalAsker

    asker = TerminalAsker(project.root, run.far_answers or open_terminal())
    return Host(show, asker, can_mask=os.name != "nt" and not run.far_answers)


def execute(prompt: str, run: UnattendedRun) -> int:
    if run.continues and run.resumes:
        raise ConfigError("Give --continue or --resume, not both.")
    end = asyncio.run(_turn(prompt if run.far_answers else read_prompt(prompt), run))
    if message := end.error.message if end.error else _UNFINISHED.get(end.reason):
        print(printable(f"creor: {message}"), file=sys.stderr)
    if end.error and end.error.bad_setup:
        return 2
    return {"done": 0, "cancelled": 130}.get(end.reason, 1)


def _print_json(event: Event) -> None:
    print(json_line(event), flush=True)


async def _turn(prompt: str, run: UnattendedRun) -> TurnEnd:
    project = Project(Path.cwd().resolve(), find_home())
    sessions = project.sessions
    log = (
        sessions.open(run.resumes)
        if run.resumes
        else sessions.latest()
        if run.continues
        else sessions.create()
    )
    printer: Callable[[Event], None] = _print_json
    if not run.as_json:
        from creor.cli.tiles import Tiles

        printer = Tiles().show

    def show(event: Event) -> None:
        try:
            printer(event)
        except BrokenPipeError:  # as after `| head`
            session.cancel()

    session = Session(project, log, _host(show, project, run), run.options)
    try:
        submitted = session.submit(UserMessage(prompt))
        if isinstance(submitted, Answered):
            reply = await submitted.text()
            end = TurnEnd(reason="done", usage=Usage())
            for event in (SessionStart(id=log.id), Message(text=reply), end):
                show(event)
            return end
        on_ending_signals(session.cancel)
        show(SessionStart(id=log.id))
        return await submitted.turn
    finally:
        await session.close()
        await project.close()
