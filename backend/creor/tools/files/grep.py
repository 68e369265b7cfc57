import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import files_below, footnotes, matcher, search_target
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.search import Line, Query, search

LINE_CHARS = 400
RESULT_CHARS = 40_000


class GrepParams(Params):
    pattern: str = Field(description="A regular expression")
    path: str = "."
    glob: str | None = None
    output_mode: Literal["content", "files", "count"] = "content"
    context: int = Field(0, ge=0, le=100)
    before: int = Field(0, ge=0, le=100)
    after: int = Field(0, ge=0, le=100)
    case_insensitive: bool = False
    head_limit: int = Field(200, ge=0)

    @field_validator("output_mode", mode="before")
    @classmethod
    def _usual_modes(cls, mode: Any) -> Any:
        return "files" if mode in ("files_with_matches", "file_paths") else mode


class Grep(ReadingTool[GrepParams]):
    name = "grep"
    title = "Search"
    description = "Search the text of files, line by line. Ignored files are skipped."
    limits = f"{RESULT_CHARS:,} characters, {LINE_CHARS} a line."
    params = GrepParams

    def effects(self, params: GrepParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.path))]

    def target(self, params: GrepParams, effects: list[Effect], workspace: Workspace) -> str:
        return search_target(params.pattern, params.path)

    async def run(self, params: GrepParams, context: Context) -> Result:
        start = context.workspace.resolve(params.path)
        if not start.exists():
            raise await asyncio.to_thread(context.workspace.missing, start)
        if not (start.is_dir() or start.is_file()):
            raise CreorError(f"{params.path} is a special file (a pipe, socket or device).")
        (lines, summary), withheld = await asyncio.gather(
            _report(params, start, context), asyncio.to_thread(_count_withheld, start, context)
        )
        return Result("\n".join(lines + footnotes(withheld=withheld)), summary)


def _count_withheld(start: Path, context: Context) -> int:
    """All of them, matching or not: a count of matches would give their content away."""
    if start not in context.withheld:
        names = files_below(start, context.workspace)
        context.withheld[start] = sum(not context.may_read(start / n, start) for n, _ in names)
    return context.withheld[start]


async def matching_lines(
    params: GrepParams, start: Path, context: Context
) -> AsyncGenerator[Line, None]:
    shows_text = params.output_mode == "content"
    before, after = ((n or params.context) * shows_text for n in (params.before, params.after))
    query = Query(params.pattern, before, after, params.case_insensitive)
    in_glob = matcher([params.glob]) if params.glob else None

    @cache
    def wanted(path: Path) -> bool:
        if path == start:
            return True
        name = path.relative_to(start).as_posix()
        return (in_glob is None or in_glob(name)) and context.may_read(path, start)

    buffers = await asyncio.to_thread(context.workspace.buffers.unsaved)
    unsaved = {path: text for path, text in buffers.items() if path.is_relative_to(start)}
    for path, text in [*unsaved.items(), (start, None)]:
        async with aclosing(search(query, context.workspace.root, path, text)) as lines:
            async for line in lines:
                if (text is not None or line.path not in unsaved) and wanted(line.path):
                    yield line


def _excerpt(line: Line) -> str:
    start = max(line.column - LINE_CHARS // 4, 0) if len(line.text) > LINE_CHARS else 0
    end = start + LINE_CHARS
    return "…" * bool(start) + line.text[start:end] + "…" * (end < len(line.text))


async def _report(params: GrepParams, start: Path, context: Context) -> tuple[list[str], str]:
    limit, shows_text = params.head_limit or RESULT_CHARS, params.output_mode == "content"
    counts: dict[str, int] = {}
    rows: list[tuple[str, int, str]] = []
    matches, room, more = 0, RESULT_CHARS, False
    async with aclosing(matching_lines(params, start, context)) as lines:
        async for line in lines:
            name = context.workspace.display(line.path)
            is_new = line.is_match if shows_text else name not in counts
            if more := room <= 0 or (is_new and (matches if shows_text else len(counts)) >= limit):
                break
            if shows_text:
                mark = ":" if line.is_match else "-"
                rows.append((name, line.number, f"{name}{mark}{line.number}{mark}{_excerpt(line)}"))
            room -= len(rows[-1][2]) if shows_text else len(name) * is_new
            counts[name] = counts.get(name, 0) + line.is_match
            matches += line.is_match
    if not matches:
        return ["No matches."], "no matches"
    if not shows_text:
        counted = params.output_mode == "count"
        rows = [(name, 0, f"{name}:{count}" if counted else name) for name, count in counts.items()]
    note = ["[There are more. Narrow the search, or raise head_limit.]"] * more
    summary = (
        f"{'over ' * more}{plural(matches, 'match', 'matches')} in {plural(len(counts), 'file')}"
    )
    return [row for _, _, row in sorted(rows)] + note, summary
