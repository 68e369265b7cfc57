"""Attaches what a message's @-mentions name. The rules for reading hold here too."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.state.turn import Turn, failed
from creor.intel.problems import problems_in
from creor.intel.search.chunks import definition_lines
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError, describe_error
from creor.protocol.effects import ReadPath
from creor.protocol.events import Notice
from creor.protocol.host import EditorDiagnostics
from creor.sessions.records import DeliveredMessages
from creor.tools.files.ls import Ls, LsParams
from creor.tools.files.read import Read, ReadParams
from creor.tools.result import Result
from creor.workspace.files.positions import Units
from creor.workspace.files.workspace import Workspace

MAX_MENTIONS = 20
_MAX_CANDIDATES = 500
_MAX_PROBLEMS = 200
_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,500})"|([^\s"]{1,500}))')
_PART = re.compile(r"(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?|#([\w$.]+))")
_FROM_EDITOR = ("problems", "terminal")


@dataclass(frozen=True)
class _Mention:
    label: str
    path: Path | None = None
    lines: tuple[int, int] | None = None
    symbol: str | None = None


async def deliver_messages(turn: Turn, messages: list[UserMessage], *, always: bool) -> None:
    """Records the attachments. `always`: also where there are none, to mark the place."""
    found: dict[_Mention, UserMessage] = {}
    for message in (each for each in messages if "@" in each.text):
        named = await asyncio.to_thread(list, _mentions(message.text, turn.project.workspace))
        found |= dict.fromkeys(named, message)
    if len(found) > MAX_MENTIONS:
        turn.record(Notice(text=f"Only the first {MAX_MENTIONS} mentions are attached."))
    attached: dict[str, Result] = {}
    for mention, message in list(found.items())[:MAX_MENTIONS]:
        try:
            result = await _content(turn, mention, message)
        except (CreorError, OSError) as error:
            result = failed(describe_error(error))
        if result.status == "ok":
            attached[mention.label] = result
        else:
            turn.record(Notice(text=f"@{mention.label} is not attached. {result.text}"))
    if attached or always:
        room = 2 * turn.room // max(len(attached), 2)
        texts = [
            f"The user mentions @{label}:\n{turn.artifacts.fit(turn.redact(result.text), room)}"
            for label, result in attached.items()
        ]
        images = [image for result in attached.values() for image in result.images]
        turn.record(DeliveredMessages(mentions=[*attached], text="\n\n".join(texts), images=images))


def _mentions(text: str, workspace: Workspace) -> Iterator[_Mention]:
    """What names nothing, such as a decorator, is only text."""
    candidates = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text))
    for word in list(candidates)[:_MAX_CANDIDATES]:
        labels = filter(None, (word, word.rstrip(".,;:!?)]"), word.removesuffix("'s")))
        if mention := next(filter(None, (_resolve(each, workspace) for each in labels)), None):
            yield mention


def _resolve(label: str, workspace: Workspace) -> _Mention | None:
    if label in _FROM_EDITOR:
        return _Mention(label)
    with suppress(CreorError, OSError):
        if os.path.exists(path := workspace.resolve(label)):
            return _Mention(label, path)
        if (part := _PART.fullmatch(label)) and (path := workspace.resolve(part[1])).is_file():
            lines = (int(part[2]), int(part[3] or part[2])) if part[2] else None
            return _Mention(label, path, lines, part[4])
    return None


async def _content(turn: Turn, mention: _Mention, message: UserMessage) -> Result:
    if mention.path:
        await _get_consent(turn, mention.path)
        return await _read(turn, mention, mention.path)
    if mention.label == "terminal" and message.terminal:
        return Result(message.terminal, "")
    if mention.label == "problems" and message.problems is not None:
        return Result(await asyncio.to_thread(_problems, turn, message.problems), "")
    raise CreorError("The editor has sent nothing for it.")


async def _get_consent(turn: Turn, path: Path) -> None:
    """Pasted text can hold a mention too, so naming a path does not answer an `ask`."""
    ruling = turn.permissions.gate.judge("read", [ReadPath(path)])
    if turn.must_refuse(ruling):
        raise CreorError(ruling.reason)
    if ruling.verdict == "ask":
        name = turn.project.workspace.display(path)
        card = Approval(
            kind="read", title="Send this to the model?", reason=ruling.reason, detail=name
        )
        if not (await turn.ask(card)).allowed:
            raise CreorError("You declined.")


async def _read(turn: Turn, mention: _Mention, path: Path) -> Result:
    if path.is_dir():
        turn.folders.add(path)
        return await Ls().run(LsParams(path=str(path)), turn.context_for("ls"))
    turn.folders.add(path.parent)
    lines = mention.lines
    if mention.symbol:
        text = await asyncio.to_thread(turn.intel.text, path)
        if not (lines := definition_lines(text or "", mention.symbol)):
            raise CreorError(f"The file has no `{mention.symbol}`.")
    part = {"offset": min(lines), "limit": max(lines) - min(lines) + 1} if lines else {}
    params = ReadParams.model_validate({"file_path": str(path), **part})
    return await Read().run(params, turn.context_for("read"))


def _problems(turn: Turn, diagnostics: EditorDiagnostics) -> str:
    intel, lines = turn.intel, list[str]()
    for path, found in diagnostics.items():
        if len(lines) <= _MAX_PROBLEMS and intel.may_read(path):
            name, text = intel.workspace.display(path), intel.text(path) or ""
            lines += [p.describe() for p in problems_in(name, text, found, Units(), "warning")]
    more = ["[There are more.]"] * (len(lines) > _MAX_PROBLEMS)
    return "\n".join(lines[:_MAX_PROBLEMS] + more) or "The editor shows no problems."
