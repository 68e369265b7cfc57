"""Attaches what a message's @-mentions name. The rules for reading hold here too."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from creor.agent.context.user_message import UserMessage
from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize
from creor.agent.state.calls import failed
from creor.agent.state.turn import Turn
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.intel.problems import problems_in
from creor.intel.search.chunks import definition_lines
from creor.intel.service import Intel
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
# A mention is `@word` or `@"quoted words"`, at the start or after a space or an opening bracket.
_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,500})"|([^\s"]{1,500}))')
_PART_OF_A_FILE = re.compile(
    r"(?P<path>.+?)(?::(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?|#(?P<symbol>[\w$.]+))"
)
_FROM_EDITOR = ("problems", "terminal")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_DECORATOR_LINE = re.compile(r"^[ \t]*@[\w.]+(?:\(.*)?\r?\n(?=[ \t]*[@\w])", re.MULTILINE)
_MAX_NAMED_MISSES = 5
_LINES_AROUND_AN_EDIT = 100


@dataclass(frozen=True)
class _Mention:
    label: str
    path: Path | None = None
    lines: tuple[int, int] | None = None
    symbol: str | None = None


@dataclass(frozen=True)
class _MentionRequest(PermissionRequest):
    """Asks to read a mentioned path. Pasted text can hold a mention, so it is not consent."""

    path: Path
    name: str

    async def judge(self, gate: Gate) -> Ruling:
        return gate.judge("read", [ReadPath(self.path)])

    async def card(self, ruling: Ruling) -> Card | None:
        if ruling.verdict == "allow":
            return None
        title = "Send this to the model?"
        return Card(Approval(kind="read", title=title, reason=ruling.reason, detail=self.name))

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        return None if answer.decision.allowed else failed("You declined.")

    def refusal(self, ruling: Ruling) -> Result:
        return failed(ruling.reason)


async def deliver_messages(turn: Turn, messages: list[UserMessage], *, were_queued: bool) -> None:
    """Record what the messages mention, so that the model gets it.

    Messages that were queued during the turn get a record even with no mention, because it marks
    the place in the conversation at which the model received them.
    """
    mentions: dict[_Mention, UserMessage] = {}
    for message in messages:
        workspace = turn.project.workspace
        mentions |= dict.fromkeys(_attachments_of(message, workspace), message)
        if "@" in message.text:
            found, misses = await asyncio.to_thread(_find_mentions, message.text, workspace)
            mentions |= dict.fromkeys(found, message)
            _tell_of_misses(turn, misses)
    if len(mentions) > MAX_MENTIONS:
        turn.transcript.record(Notice(text=f"Only the first {MAX_MENTIONS} mentions are attached."))

    attached: dict[str, Result] = {}
    for mention, message in list(mentions.items())[:MAX_MENTIONS]:
        try:
            result = await _content_of(turn, mention, message)
        except (CreorError, OSError) as error:
            result = failed(describe_error(error))
        if result.status == "ok":
            attached[mention.label] = result
        else:
            turn.transcript.record(Notice(text=f"@{mention.label} is not attached. {result.text}"))
    if attached or were_queued:
        _record_attachments(turn, attached)


def _record_attachments(turn: Turn, attached: dict[str, Result]) -> None:
    # Together, the attachments may be as long as two results.
    chars_each = 2 * turn.budget.max_result_chars // max(len(attached), 2)
    texts = [
        f"The user mentions @{label}:\n{turn.fit_for_model(result.text, chars_each)}"
        for label, result in attached.items()
    ]
    images = [image for result in attached.values() for image in result.images]
    turn.transcript.record(
        DeliveredMessages(mentions=list(attached), text="\n\n".join(texts), images=images)
    )


def _attachments_of(message: UserMessage, workspace: Workspace) -> list[_Mention]:
    mentions = [_Mention(workspace.display(path), path) for path in message.attachments]
    focus = message.focus
    if message.edits_in_place and focus:  # With the code around it, the model need not read first.
        first = max(focus.first_line - _LINES_AROUND_AN_EDIT, 1)
        lines = (first, focus.last_line + _LINES_AROUND_AN_EDIT)
        mentions.append(_Mention(workspace.display(focus.path), focus.path, lines=lines))
    return mentions


def _find_mentions(text: str, workspace: Workspace) -> tuple[list[_Mention], list[str]]:
    """Return the mentions that name something, and the words in prose that name nothing."""
    in_prose = set(_candidates(_DECORATOR_LINE.sub("", _CODE.sub(" ", text))))
    mentions = []
    misses = []
    for word in _candidates(text)[:_MAX_CANDIDATES]:
        # The word may have taken some of its sentence with it.
        bare_word = word.rstrip(".,;:!?)]")
        for label in (word, bare_word, word.removesuffix("'s")):
            if label and (mention := _resolve(label, workspace)):
                mentions.append(mention)
                break
        else:
            if bare_word and word in in_prose:
                misses.append(bare_word)
    return mentions, misses


def _candidates(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text)))


def _tell_of_misses(turn: Turn, words: list[str]) -> None:
    if words:
        names = ", ".join(f"@{word}" for word in words[:_MAX_NAMED_MISSES])
        text = f"No file or folder matches {names}, so that was sent as plain text."
        turn.transcript.record(Notice(level="info", text=text))


def _resolve(label: str, workspace: Workspace) -> _Mention | None:
    if label in _FROM_EDITOR:
        return _Mention(label)
    with suppress(CreorError, OSError):
        path = workspace.resolve(label)
        if os.path.exists(path):
            return _Mention(label, path)
        part = _PART_OF_A_FILE.fullmatch(label)
        if part is None:
            return None
        path = workspace.resolve(part["path"])
        if not path.is_file():
            return None
        if part["symbol"]:
            return _Mention(label, path, symbol=part["symbol"])
        first_line = int(part["first"])
        last_line = int(part["last"]) if part["last"] else first_line
        return _Mention(label, path, lines=(first_line, last_line))
    return None


async def _content_of(turn: Turn, mention: _Mention, message: UserMessage) -> Result:
    if mention.path:
        request = _MentionRequest(mention.path, turn.project.workspace.display(mention.path))
        if refusal := await authorize(request, turn.permissions, turn.user):
            return refusal
        return await _read(turn, mention, mention.path)
    if mention.label == "terminal" and message.terminal:
        return Result(message.terminal, "")
    if mention.label == "problems" and message.problems is not None:
        return Result(await asyncio.to_thread(_describe_problems, turn.intel, message.problems), "")
    return failed("The editor has sent nothing for it.")


async def _read(turn: Turn, mention: _Mention, path: Path) -> Result:
    if path.is_dir():
        turn.agent.reached_folders.add(path)
        return await Ls().run(LsParams(path=str(path)), turn.context_for("ls"))
    turn.agent.reached_folders.add(path.parent)
    lines = mention.lines
    if mention.symbol:
        text = await asyncio.to_thread(turn.intel.text, path)
        lines = definition_lines(text or "", mention.symbol)
        if not lines:
            return failed(f"The file has no `{mention.symbol}`.")
    arguments: dict[str, object] = {"file_path": str(path)}
    if lines:
        arguments["offset"] = min(lines)
        arguments["limit"] = max(lines) - min(lines) + 1
    return await Read().run(ReadParams.model_validate(arguments), turn.context_for("read"))


def _describe_problems(intel: Intel, diagnostics: EditorDiagnostics) -> str:
    lines: list[str] = []
    for path, found in diagnostics.items():
        if not intel.may_read(path):
            continue
        name = intel.workspace.display(path)
        text = intel.text(path) or ""
        problems = problems_in(name, text, found, Units(), "warning")
        lines += [problem.describe() for problem in problems]
        if len(lines) > _MAX_PROBLEMS:
            return "\n".join([*lines[:_MAX_PROBLEMS], "[There are more.]"])
    return "\n".join(lines) or "The editor shows no problems."
