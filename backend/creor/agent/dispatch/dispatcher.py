"""The one path of a tool call: validate, judge, prepare, ask, perform, record."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from creor.agent.dispatch.edits import run_edits
from creor.agent.dispatch.plugins import refusal_by_hooks
from creor.agent.dispatch.shell.run_command import run_command
from creor.agent.state.toolbox import Tools
from creor.agent.state.turn import Call, Turn, card_for, failed, refused
from creor.gate.ruling import Ruling
from creor.protocol.approvals import Approval
from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError, describe_error, describe_invalid
from creor.protocol.effects import Effect, EnterFolder, PathEffect, ReadPath, RunCommand
from creor.protocol.events import ToolStart
from creor.protocol.messages import Reply, ToolCall
from creor.protocol.tool_names import UP_FRONT, tool_named
from creor.sessions.log import LogFailure
from creor.tools.base import ActingTool, CommandTool, EditingTool, ReadingTool, Tool
from creor.tools.catalog import TOOLS
from creor.tools.result import Refusal, Result, declined
from creor.workspace.files.workspace import Workspace

REPEATS_BEFORE_ASKING = 3
_REPEATS_BEFORE_STOPPING = 5  # with nobody to ask
_SIDE_BY_SIDE = 8
_CANCELLED = Result("The user stopped the turn before this call ended.", "cancelled", "error")
_logger = logging.getLogger(__name__)


def _withheld(name: str) -> Result:
    return Result(f"`{name}` is withheld here.", "withheld", "denied")


def _folder(effect: Effect) -> Path | None:
    if isinstance(effect, PathEffect):
        return effect.path if os.path.isdir(effect.path) else effect.path.parent
    return effect.workdir if isinstance(effect, RunCommand) else None


def _card(call: Call, asked: list[Effect], ruling: Ruling, workspace: Workspace) -> Approval:
    reads = [effect.path for effect in asked if isinstance(effect, ReadPath)]
    title = "Let the model read this?" if reads else f"Allow `{call.tool.name}`?"
    if any(isinstance(effect, EnterFolder) for effect in asked):
        title = "Let the model work in this folder, for this session?"
    detail = "\n".join(dict.fromkeys(map(workspace.display, reads))) or call.target
    return card_for(ruling, "read" if reads else "tool", title, detail)


class Dispatcher:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._tools: Tools = {}
        self._last_call: tuple[str, object] | None = None
        self._repeats = 0
        self._started: set[str] = set()
        self._slots = asyncio.Semaphore(_SIDE_BY_SIDE)
        self._leftover = _CANCELLED
        self.stopped = False

    def time_out(self, seconds: float) -> None:
        """Names the cause of the cancel that follows."""
        self._leftover = failed(f"The call took longer than {seconds:g} seconds.")
        self._turn.cancel_cause = f"timed out after {seconds:g} s"

    async def run(self, reply: Reply) -> None:
        """Every call gets exactly one result, whatever happens."""
        turn = self._turn
        turn.redirected, self._leftover = False, _CANCELLED
        turn.unanswered = {call.id: tool_named(call.name) or call.name for call in reply.calls}
        self._started.clear()
        cut = reply.calls[-1] if reply.cut_off else None
        try:
            if remote := [call.name for call in reply.calls if call.name.startswith("mcp__")]:
                await turn.toolbox.wait_for(" ".join(name.split("__")[1] for name in remote))
            self._tools = turn.toolbox.all()
            for _, group in groupby(reply.calls, self._kind):
                await turn.permissions.refresh()
                calls = [call for each in group if (call := await self._admit(each, each is cut))]
                await self._perform(calls)
                if self.stopped or turn.redirected:
                    self._leftover = Result(
                        "Skipped: the user changed course.", "skipped", "denied"
                    )
                    break
        finally:
            for raw in reply.calls:
                if raw.id in turn.unanswered:
                    self._start(raw, {}, "")
                    turn.finish(raw.id, self._leftover)

    def _find(self, call: ToolCall) -> Tool[Any] | None:
        name = tool_named(call.name) or ""
        tool = self._tools.get(name) or TOOLS.get(name)
        return tool.variant(call.arguments) if tool else None

    def _kind(self, call: ToolCall) -> object:
        """Neighbouring reads run side by side, and neighbouring edits are reviewed together."""
        tool = self._find(call)
        if isinstance(tool, ActingTool):
            return tool if tool.side_by_side else call.id
        kinds = (kind for kind in (ReadingTool, EditingTool) if isinstance(tool, kind))
        return next(kinds, call.id)

    def _unknown(self, name: str) -> Result:
        toolbox, server = self._turn.toolbox, "".join(name.split("__")[1:2])
        if name.startswith("mcp__") and (found := toolbox.mcp.by_name.get(server)):
            if server not in toolbox.servers or name in found.tools:
                return _withheld(name)
            return failed(f"There is no tool `{name}`. The MCP server {found.describe()}.")
        return failed(f"There is no tool `{name}`. Use {', '.join(list(self._tools)[:40])}.")

    async def _admit(self, raw: ToolCall, was_cut_off: bool) -> Call | None:
        """Validates and judges. None once the call has its result."""
        if self.stopped or self._turn.redirected:
            return None
        outcome = self._validate(raw, was_cut_off)
        if repeated := await self._check_repeats(raw):
            outcome = repeated
        if isinstance(outcome, Call):
            turn = self._turn
            outcome = await refusal_by_hooks(turn, outcome) or await self._judge(outcome) or outcome
        if isinstance(outcome, Call):
            return outcome
        self._turn.finish(raw.id, outcome)
        return None

    def _validate(self, raw: ToolCall, was_cut_off: bool) -> Call | Result:
        tool, workspace = self._find(raw), self._turn.project.workspace
        arguments, target = {}, ""
        try:
            if was_cut_off:
                return failed(
                    "The reply hit the length limit, so this call was not run. Send less."
                )
            parsed = parse_arguments(raw.arguments)
            arguments = parsed if isinstance(parsed, dict) else {}
            if tool is None:
                return self._unknown(raw.name)
            if (
                not {tool.name, getattr(tool, "changes_as", None) or tool.name}
                <= self._tools.keys()
            ):
                return _withheld(tool.name)
            params = tool.params.model_validate(parsed)
            effects = tool.effects(params, workspace)
            target = tool.target(params, effects, workspace)
            return Call(raw.id, tool, params, effects, target)
        except ValidationError as error:
            hint = " `tool_search` loads its parameters." * bool(tool and tool.name not in UP_FRONT)
            return failed(f"Bad arguments. {describe_invalid(error)}{hint}")
        except ValueError as error:
            return failed(f"The arguments are not valid JSON: {error}.")
        except (CreorError, OSError) as error:
            return failed(describe_error(error))
        finally:
            self._start(raw, arguments, target)

    def _start(self, raw: ToolCall, arguments: dict[str, Any], target: str) -> None:
        if raw.id not in self._started:
            self._started.add(raw.id)
            tool, name = self._find(raw), self._turn.unanswered[raw.id]
            title = tool.title if tool else name
            self._turn.record(
                ToolStart(
                    call_id=raw.id, tool=name, arguments=arguments, title=title, target=target
                )
            )

    async def _check_repeats(self, raw: ToolCall) -> Result | None:
        signature = (raw.name, raw.input or raw.arguments)
        self._repeats = self._repeats + 1 if signature == self._last_call else 1
        self._last_call = signature
        tool = self._find(raw)
        if self._repeats < REPEATS_BEFORE_ASKING or (tool and tool.may_repeat):
            return None
        reason = f"The model made the same `{raw.name}` call {self._repeats} times in a row."
        if not self._turn.host.asker:
            self.stopped = self._repeats >= _REPEATS_BEFORE_STOPPING
            return Result(
                f"{reason} It was not run again. Try something else.", "repeated", "denied"
            )
        decision = await self._turn.ask(Approval(kind="repeat", title="Go on?", reason=reason))
        self._repeats = 0
        self.stopped = not decision.allowed and not decision.feedback
        return None if decision.allowed else declined(decision)

    async def _judge(self, call: Call) -> Result | None:
        """Refuses what is denied, and gets consent for all but a change or a command."""
        turn = self._turn
        if isinstance(call.tool, CommandTool):
            return None  # its own path judges it
        gate, workspace = turn.permissions.gate, turn.project.workspace
        ruling = gate.judge(call.tool.name, call.effects)
        if turn.must_refuse(ruling):
            return refused(ruling)
        asked = call.effects
        if isinstance(call.tool, EditingTool):  # preparing its diff reads the file
            was_read = turn.seen.was_read
            asked = [e for e in asked if isinstance(e, ReadPath) and not was_read(e.path)]
            ruling = gate.judge(call.tool.name, asked) if asked else Ruling("allow", "")
        if ruling.verdict == "allow":
            return None
        decision = await turn.ask(_card(call, asked, ruling, workspace))
        if not decision.allowed:
            return declined(decision)
        if decision.choice == "always":
            turn.permissions.remember(ruling.grants, decision.scope)
        elif any(isinstance(effect, EnterFolder) for effect in asked):
            turn.permissions.remember(ruling.grants, "session")  # that is what it asks for
        if call.tool.effects(call.params, workspace) != call.effects:
            return failed("The path led elsewhere by the time it was allowed.")
        ruling = (await turn.permissions.refresh()).judge(call.tool.name, call.effects)
        return refused(ruling) if ruling.verdict == "deny" else None

    async def _perform(self, calls: list[Call]) -> None:
        if not calls:
            return
        tool = calls[0].tool
        self._turn.folders.update(filter(None, (_folder(e) for c in calls for e in c.effects)))
        self._turn.may_have_changed_files |= not isinstance(tool, ReadingTool)
        if isinstance(tool, EditingTool):
            await self._guarded(calls, run_edits(self._turn, calls))
        elif isinstance(tool, CommandTool):
            await self._guarded(calls, run_command(self._turn, calls[0], tool))
        else:
            reads = (self._guarded([call], self._run(call)) for call in calls)
            for failure in filter(None, await asyncio.gather(*reads, return_exceptions=True)):
                raise failure  # only now, so that no call ends after its turn

    async def _run(self, call: Call) -> None:
        tool = call.tool
        assert isinstance(tool, ReadingTool | ActingTool)
        seconds = self._turn.permissions.gate.config.timeouts.tool_seconds
        context = replace(self._turn.context_for(tool.name), call_id=call.id)
        is_timed = not isinstance(tool, ActingTool) or tool.is_timed
        try:
            async with self._slots, asyncio.timeout(seconds if is_timed else None):
                result = await tool.run(call.params, context)
        except Refusal as refusal:
            result = refusal.result
        except TimeoutError:
            result = failed(f"The call took longer than {seconds:g} seconds.")
        self._turn.finish(call.id, result)

    async def _guarded(self, calls: list[Call], work: Awaitable[None]) -> None:
        """A tool's failure is an ordinary result."""
        try:
            await work
        except LogFailure:
            raise
        except Exception as error:
            if not isinstance(error, CreorError | OSError):
                _logger.exception("%s failed", calls[0].tool.name)
            for call in calls:
                if call.id in self._turn.unanswered:
                    self._turn.finish(call.id, failed(describe_error(error)))
