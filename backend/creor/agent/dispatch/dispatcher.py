"""The one path of a tool call: validate, judge, prepare, ask, perform and record."""

import asyncio
import os
from collections.abc import Awaitable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from creor.agent.dispatch.authorize import authorize
from creor.agent.dispatch.call_permission import CallRequest
from creor.agent.dispatch.edit_calls import run_edits
from creor.agent.dispatch.plugins import refusal_by_hooks
from creor.agent.dispatch.repeats import RepeatGuard
from creor.agent.dispatch.shell.run_command import run_command
from creor.agent.state.background_tasks import log_failure
from creor.agent.state.calls import Call, failed
from creor.agent.state.toolbox import Tools
from creor.agent.state.turn import Turn
from creor.protocol.arguments import parse_arguments
from creor.protocol.base import CreorError, describe_error, describe_invalid
from creor.protocol.effects import Effect, PathEffect, RunCommand
from creor.protocol.events import ToolStart
from creor.protocol.messages import Reply, ToolCall
from creor.protocol.tool_names import UP_FRONT, tool_named
from creor.sessions.log import LogFailure
from creor.tools.base import ActingTool, CommandTool, EditingTool, ReadingTool, Tool
from creor.tools.catalog import TOOLS
from creor.tools.result import Refusal, Result

_MAX_PARALLEL_CALLS = 8
_MAX_SUGGESTED_TOOLS = 40
_CANCELLED = Result("The user stopped the turn before this call ended.", "cancelled", "error")
_SKIPPED = Result("Skipped: the user changed course.", "skipped", "denied")
_CUT_OFF = failed("The reply hit the length limit, so this call was not run. Send less.")


class Dispatcher:
    """Runs the tool calls in the replies of one agent."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._tools: Tools = {}
        self._repeats = RepeatGuard(turn.user)
        self._announced_ids: set[str] = set()
        self._parallel_slots = asyncio.Semaphore(_MAX_PARALLEL_CALLS)
        self._result_if_unfinished = _CANCELLED

    @property
    def must_stop(self) -> bool:
        """Tell whether the turn has to end because the model keeps repeating itself."""
        return self._repeats.must_stop

    def mark_timed_out(self, seconds: float) -> None:
        """Have the cancel that follows reported as a timeout."""
        self._result_if_unfinished = _timed_out(seconds)
        self._turn.calls.cancel_cause = f"timed out after {seconds:g} s"

    async def run(self, reply: Reply) -> None:
        """Run the reply's calls. Every call gets exactly one result, whatever happens."""
        calls = self._turn.calls
        calls.user_redirected = False
        calls.unanswered = {raw.id: tool_named(raw.name) or raw.name for raw in reply.calls}
        self._result_if_unfinished = _CANCELLED
        self._announced_ids.clear()
        try:
            await self._run_in_groups(reply)
        finally:
            for raw in reply.calls:
                if raw.id in calls.unanswered:
                    self._announce(raw, arguments={}, target="")
                    self._turn.finish_call(raw.id, self._result_if_unfinished)

    async def _run_in_groups(self, reply: Reply) -> None:
        toolbox = self._turn.agent.toolbox
        servers = [raw.name.split("__")[1] for raw in reply.calls if raw.name.startswith("mcp__")]
        if servers:
            await toolbox.wait_for(" ".join(servers))
        self._tools = toolbox.all()
        await self._turn.project.refresh_draft()
        if any("/tmp" in raw.arguments for raw in reply.calls):
            await self._agree_on_tmp()
        cut_off_call = reply.calls[-1] if reply.cut_off else None
        for _, group in groupby(reply.calls, self._group_key):
            await self._turn.permissions.refresh()
            admitted = []
            for raw in group:
                if self._must_skip_the_rest():
                    break
                outcome = await self._admit(raw, was_cut_off=raw is cut_off_call)
                if isinstance(outcome, Call):
                    admitted.append(outcome)
                else:
                    self._turn.finish_call(raw.id, outcome)
            if admitted:
                await self._perform(admitted)
            if self._must_skip_the_rest():
                self._result_if_unfinished = _SKIPPED
                return

    async def _agree_on_tmp(self) -> None:
        """Whether /tmp is the session's own depends on the sandbox, which may be untried so far."""
        turn = self._turn
        gate = await turn.permissions.refresh(for_a_command=True)
        support = await turn.project.sandbox_support()
        await asyncio.to_thread(turn.directory.use_private_tmp, support, gate)

    def _must_skip_the_rest(self) -> bool:
        return self.must_stop or self._turn.calls.user_redirected

    def _find_tool(self, raw: ToolCall) -> Tool[Any] | None:
        name = tool_named(raw.name) or ""
        tool = self._tools.get(name) or TOOLS.get(name)
        return tool.variant(raw.arguments) if tool else None

    def _group_key(self, raw: ToolCall) -> object:
        """Group neighbouring reads to run in parallel, and neighbouring edits for one review."""
        tool = self._find_tool(raw)
        if isinstance(tool, ActingTool) and tool.runs_in_parallel:
            return tool
        if isinstance(tool, ReadingTool):
            return ReadingTool
        if isinstance(tool, EditingTool):
            return EditingTool
        return raw.id

    async def _admit(self, raw: ToolCall, *, was_cut_off: bool) -> Call | Result:
        """Return the call if it may go ahead, or else its result."""
        turn = self._turn
        call = self._validate(raw, was_cut_off=was_cut_off)
        if refusal := await self._repeats.check(raw, self._find_tool(raw)):
            return refusal
        if isinstance(call, Result):
            return call
        if refusal := await refusal_by_hooks(turn, call):
            return refusal
        if isinstance(call.tool, CommandTool):
            return call  # `run_command` has it authorized, because its card can change it.
        request = CallRequest(call, turn.directory, turn.permissions.gate)
        if refusal := await authorize(request, turn.permissions, turn.user):
            return refusal
        return call

    def _validate(self, raw: ToolCall, *, was_cut_off: bool) -> Call | Result:
        """Check the call's tool and arguments, and announce it with as much as is known."""
        tool = self._find_tool(raw)
        workspace = self._turn.directory.workspace
        arguments = {}
        target = ""
        document = ""
        try:
            if was_cut_off:
                return _CUT_OFF
            parsed = parse_arguments(raw.arguments)
            if isinstance(parsed, dict):
                arguments = parsed
            if tool is None:
                return self._unknown_tool(raw.name)
            if not self._is_in_toolbox(tool):
                return _withheld(tool.name)
            params = tool.params.model_validate(parsed)
            effects = tool.effects(params, workspace)
            target = tool.target(params, effects, workspace)
            document = tool.document(params)
            return Call(id=raw.id, tool=tool, params=params, effects=effects, target=target)
        except ValidationError as error:
            text = f"Bad arguments. {describe_invalid(error)}"
            if tool and tool.name not in UP_FRONT:
                text += " `tool_search` loads its parameters."
            return failed(text)
        except ValueError as error:
            return failed(f"The arguments are not valid JSON: {error}.")
        except (CreorError, OSError) as error:
            return failed(describe_error(error))
        finally:
            self._announce(raw, arguments=arguments, target=target, document=document)

    def _is_in_toolbox(self, tool: Tool[Any]) -> bool:
        """A tool that edits under another tool's rules needs that tool too."""
        if isinstance(tool, EditingTool) and tool.judged_as:
            return tool.name in self._tools and tool.judged_as in self._tools
        return tool.name in self._tools

    def _unknown_tool(self, name: str) -> Result:
        toolbox = self._turn.agent.toolbox
        if name.startswith("mcp__"):
            server_name = name.split("__")[1]
            if server := toolbox.mcp.by_name.get(server_name):
                if server_name not in toolbox.servers or name in server.tools:
                    return _withheld(name)
                return failed(f"There is no tool `{name}`. The MCP server {server.describe()}.")
        known = ", ".join(list(self._tools)[:_MAX_SUGGESTED_TOOLS])
        return failed(f"There is no tool `{name}`. Use {known}.")

    def _announce(
        self, raw: ToolCall, *, arguments: dict[str, Any], target: str, document: str = ""
    ) -> None:
        """Record the start of a call, once."""
        if raw.id in self._announced_ids:
            return
        self._announced_ids.add(raw.id)
        tool = self._find_tool(raw)
        name = self._turn.calls.unanswered[raw.id]
        title = tool.title if tool else name
        self._turn.transcript.record(
            ToolStart(
                call_id=raw.id,
                tool=name,
                arguments=arguments,
                title=title,
                target=target,
                document=document,
            )
        )

    async def _perform(self, calls: list[Call]) -> None:
        """Run one group of admitted calls, which are all of one kind."""
        turn = self._turn
        tool = calls[0].tool
        for call in calls:
            turn.agent.reached_folders.update(_folders_reached_by(call.effects))
            for effect in call.effects:
                if isinstance(effect, PathEffect):
                    turn.directory.tmp.share(effect.path)
        if not isinstance(tool, ReadingTool):
            turn.agent.may_have_changed_files = True

        if isinstance(tool, EditingTool):
            await self._with_failure_as_result(calls, run_edits(turn, calls))
        elif isinstance(tool, CommandTool):
            await self._with_failure_as_result(calls, run_command(turn, calls[0], tool))
        else:
            runs = [self._with_failure_as_result([call], self._run_tool(call)) for call in calls]
            # Wait for all of them before raising, so that no call ends after its turn.
            for error in await asyncio.gather(*runs, return_exceptions=True):
                if error is not None:
                    raise error

    async def _run_tool(self, call: Call) -> None:
        tool = call.tool
        assert isinstance(tool, ReadingTool | ActingTool)
        seconds = self._turn.permissions.gate.config.timeouts.tool_seconds
        context = replace(self._turn.context_for(tool.name), call_id=call.id)
        is_timed = not isinstance(tool, ActingTool) or tool.is_timed
        try:
            async with self._parallel_slots, asyncio.timeout(seconds if is_timed else None):
                result = await tool.run(call.params, context)
        except Refusal as refusal:
            result = refusal.result
        except TimeoutError:
            result = _timed_out(seconds)
        self._turn.finish_call(call.id, result)

    async def _with_failure_as_result(self, calls: list[Call], work: Awaitable[None]) -> None:
        """Turn a tool's exception into an ordinary result, so that the turn goes on."""
        try:
            await work
        except LogFailure:
            raise
        except Exception as error:
            log_failure(calls[0].tool.name, error)
            for call in calls:
                if call.id in self._turn.calls.unanswered:
                    self._turn.finish_call(call.id, failed(describe_error(error)))


def _withheld(name: str) -> Result:
    return Result(f"`{name}` is withheld here. Use the tools that you have.", "withheld", "denied")


def _timed_out(seconds: float) -> Result:
    return failed(f"The call took longer than {seconds:g} seconds.")


def _folders_reached_by(effects: list[Effect]) -> list[Path]:
    folders = []
    for effect in effects:
        if isinstance(effect, PathEffect):
            folders.append(effect.path if os.path.isdir(effect.path) else effect.path.parent)
        elif isinstance(effect, RunCommand):
            folders.append(effect.workdir)
    return folders
