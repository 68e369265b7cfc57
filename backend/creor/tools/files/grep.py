"""The `grep` tool, which searches the text of files."""

import asyncio
import posixpath
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from creor.gate.paths import ANY_NAME
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import files_below, footnotes, glob_matcher, search_target
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.paths import by_folder
from creor.workspace.files.tree import is_python_environment
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.search import Line, Query, search

MAX_LINE_CHARS = 400
MAX_RESULT_CHARS = 40_000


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
    def _accept_mode_aliases(cls, mode: Any) -> Any:
        return "files" if mode in ("files_with_matches", "file_paths") else mode


class Grep(ReadingTool[GrepParams]):
    name = "grep"
    title = "Search"
    description = "Search the text of files, line by line. Ignored files are skipped."
    limits = f"A result has up to {MAX_RESULT_CHARS:,} characters, and {MAX_LINE_CHARS} a line."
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
            raise CreorError(
                f"{params.path} is a special file (a pipe, socket or device). "
                "Search a regular file or a folder."
            )
        matches, withheld = await asyncio.gather(
            _collect(params, start, context), asyncio.to_thread(_count_withheld, start, context)
        )
        lines = _format(matches, params.output_mode) + footnotes(withheld=withheld)
        return Result("\n".join(lines), _summarize(matches))


async def matching_lines(
    params: GrepParams, start: Path, context: Context
) -> AsyncGenerator[Line, None]:
    """Search a file or folder. Unsaved buffers replace their files, and the rules filter them."""
    if params.output_mode == "content":
        query = Query(
            params.pattern,
            before=params.before or params.context,
            after=params.after or params.context,
            ignore_case=params.case_insensitive,
        )
    else:
        query = Query(params.pattern, ignore_case=params.case_insensitive)
    matches_glob = glob_matcher([params.glob]) if params.glob else None

    @cache
    def is_in_environment(folder: Path) -> bool:
        if folder == start:
            return False
        return is_python_environment(folder) or is_in_environment(folder.parent)

    @cache
    def is_wanted(path: Path) -> bool:
        if path == start:
            return True
        if is_in_environment(path.parent):
            return False
        if matches_glob and not matches_glob(path.relative_to(start).as_posix()):
            return False
        return context.may_read(path, start)

    root = context.workspace.root
    buffers = await asyncio.to_thread(context.workspace.buffers.unsaved)
    unsaved = {path: text for path, text in buffers.items() if path.is_relative_to(start)}
    for path, text in unsaved.items():
        async with aclosing(search(query, root, path, text)) as lines:
            async for line in lines:
                if is_wanted(line.path):
                    yield line
    search_cache = context.intel.intelligence.search_cache
    try:
        candidates = await search_cache.candidates(query, start)
        async with aclosing(search(query, root, start, candidates=candidates)) as lines:
            async for line in lines:
                if line.path not in unsaved and is_wanted(line.path):
                    yield line
    finally:
        search_cache.fill_in_background(partial(_fit_for_the_cache, context.intel.gate))


def _count_withheld(start: Path, context: Context) -> int:
    """Count the files that the rules forbid reading, whether they match or not.

    Counting only those that match would give their content away.
    """
    if start not in context.withheld_counts:
        names: Iterable[str]
        if start == context.workspace.root:
            names = context.intel.intelligence.inventory.files()
        else:
            names = (name for name, _ in files_below(start, context.workspace))
        withheld = _unreadable_among(
            names,
            start,
            gate=context.intel.gate,
            may_read=lambda path: context.may_read(path, start),
        )
        context.withheld_counts[start] = len(withheld)
    return context.withheld_counts[start]


def _fit_for_the_cache(gate: Gate, names: list[str]) -> list[str]:
    """Return the files that may be read unasked, but none that is likely to hold secrets."""

    def may_copy(path: Path) -> bool:
        return gate.may_read(path) and not gate.places.may_hold_secrets(path.as_posix())

    withheld = _unreadable_among(names, gate.root, gate=gate, may_read=may_copy)
    return [name for name in names if name not in withheld]


def _unreadable_among(
    names: Iterable[str], start: Path, *, gate: Gate, may_read: Callable[[Path], bool]
) -> set[str]:
    """Return the files that `may_read` refuses. Most are judged by their folder alone."""
    unreadable = set()
    for folder_name, last_names in by_folder(names).items():
        folder = start / folder_name
        singled_out = gate.paths.singled_out(folder.as_posix(), last_names)
        refused = {name for name in singled_out if not may_read(folder / name)}
        if not may_read(folder / ANY_NAME):
            refused |= set(last_names) - singled_out
        unreadable |= {posixpath.join(folder_name, name) for name in refused}
    return unreadable


@dataclass
class _Matches:
    """What a search found within its limits."""

    counts_by_file: dict[str, int] = field(default_factory=dict)
    # Each row holds a file's name, a line number and the text to show, so rows sort by place.
    content_rows: list[tuple[str, int, str]] = field(default_factory=list)
    total: int = 0
    has_more: bool = False


async def _collect(params: GrepParams, start: Path, context: Context) -> _Matches:
    """Gather matches. `head_limit` counts lines in the content mode, and files in the others."""
    limit = params.head_limit or MAX_RESULT_CHARS
    shows_content = params.output_mode == "content"
    matches = _Matches()
    counts = matches.counts_by_file
    chars_left = MAX_RESULT_CHARS
    async with aclosing(matching_lines(params, start, context)) as lines:
        async for line in lines:
            name = context.workspace.display(line.path)
            if shows_content:
                is_over_limit = line.is_match and matches.total >= limit
            else:
                is_over_limit = name not in counts and len(counts) >= limit
            if is_over_limit or chars_left <= 0:
                matches.has_more = True
                break
            if shows_content:
                separator = ":" if line.is_match else "-"
                row = f"{name}{separator}{line.number}{separator}{_excerpt(line)}"
                matches.content_rows.append((name, line.number, row))
                chars_left -= len(row)
            elif name not in counts:
                chars_left -= len(name)
            counts.setdefault(name, 0)
            if line.is_match:
                counts[name] += 1
                matches.total += 1
    return matches


def _excerpt(line: Line) -> str:
    """Cut a long line down to the part around its match."""
    if len(line.text) <= MAX_LINE_CHARS:
        return line.text
    start = max(line.column - MAX_LINE_CHARS // 4, 0)
    end = start + MAX_LINE_CHARS
    excerpt = line.text[start:end]
    if start > 0:
        excerpt = "…" + excerpt
    if end < len(line.text):
        excerpt += "…"
    return excerpt


def _format(matches: _Matches, output_mode: str) -> list[str]:
    if not matches.total:
        return ["No matches."]
    if output_mode == "content":
        lines = [row for _, _, row in sorted(matches.content_rows)]
    elif output_mode == "count":
        lines = [f"{name}:{count}" for name, count in sorted(matches.counts_by_file.items())]
    else:
        lines = sorted(matches.counts_by_file)
    if matches.has_more:
        lines.append("[There are more. Narrow the search, or raise head_limit.]")
    return lines


def _summarize(matches: _Matches) -> str:
    if not matches.total:
        return "no matches"
    files = plural(len(matches.counts_by_file), "file")
    summary = f"{plural(matches.total, 'match', 'matches')} in {files}"
    return f"over {summary}" if matches.has_more else summary
