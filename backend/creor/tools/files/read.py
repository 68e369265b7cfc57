"""The `read` tool, which shows a file to the model."""

import asyncio
import io
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files import media, notebook
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.lines import without_ending
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.seen_files import SeenFiles

MAX_LINE_CHARS = 2_000
_CHUNK_CHARS = 2**20


class ReadParams(Params):
    file_path: str
    offset: int = Field(1, ge=0, description="The first line")
    limit: int = Field(2400, ge=1)
    pages: str | int | None = Field(None, description="For a PDF, such as 3-7")


class Read(ReadingTool[ReadParams]):
    name = "read"
    title = "Read"
    description = "Read a text file, with line numbers, or an image, a PDF or a notebook."
    limits = (
        f"A result has about 100,000 characters at most, and {MAX_LINE_CHARS:,} a line. It reads "
        f"{media.MAX_PAGES} pages at a time from a PDF of up to 100 MiB, and images of up to "
        "3.75 MB."
    )
    params = ReadParams

    def effects(self, params: ReadParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.file_path))]

    async def run(self, params: ReadParams, context: Context) -> Result:
        path = context.workspace.resolve(params.file_path)
        result = await asyncio.to_thread(_read, path, params, context)
        await context.intel.start_server_for(path)
        return result


def _read(path: Path, params: ReadParams, context: Context) -> Result:
    workspace = context.workspace
    # Reading stops only at the first line past this limit, so the limit leaves a margin.
    max_chars = context.room() * 9 // 10
    if path.is_file():
        with path.open("rb") as file:
            result = media.read_media(file, path.name, pages=params.pages, max_chars=max_chars)
        if result:
            return result
    stream = _open_text(path, workspace, context.seen)
    if stream is None:
        size = plural(path.stat().st_size, "byte")
        return Result(f"{workspace.display(path)} is a binary file of {size}.", "binary")
    with stream:
        return _numbered_lines(
            stream, first=max(params.offset, 1), limit=params.limit, max_chars=max_chars
        )


def _open_text(path: Path, workspace: Workspace, seen: SeenFiles) -> TextIO | None:
    """Open the text that the model is to see, or return None for a binary file."""
    if workspace.is_huge(path):
        return workspace.stream(path)
    content = workspace.read(path)
    if content is None:
        raise workspace.missing(path)
    if content.kind == "folder":
        raise CreorError(f"{workspace.display(path)} is a folder. Use ls.")
    if content.kind != "file":
        raise CreorError(f"{workspace.display(path)} is a link that loops.")
    seen.saw(path, content)
    text = content.text
    if text is None:
        return None
    if text and path.suffix.lower() == ".ipynb":
        # A broken notebook is shown as it is, so that the model can repair it.
        with suppress(CreorError):
            text = notebook.render(text)
    return io.StringIO(text, newline="\n")


def _next_line(stream: TextIO) -> str | None:
    """Read one line, or return None at the end. A long line is cut, and never held whole."""
    line = stream.readline(MAX_LINE_CHARS + len("\r\n"))
    if not line:
        return None
    length = len(line)
    chunk = line
    while chunk and not chunk.endswith("\n"):
        chunk = stream.readline(_CHUNK_CHARS)
        length += len(chunk)
    if length > len(line) or len(without_ending(line)) > MAX_LINE_CHARS:
        return f"{line[:MAX_LINE_CHARS]}… [the line goes on: about {length:,} characters]"
    return without_ending(line)


def _numbered_lines(stream: TextIO, *, first: int, limit: int, max_chars: int) -> Result:
    skipped = 0
    while skipped < first - 1 and _next_line(stream) is not None:
        skipped += 1
    rows: list[str] = []
    chars_left = max_chars
    while len(rows) < limit and chars_left > 0:
        line = _next_line(stream)
        if line is None:
            break
        row = f"{first + len(rows)}\t{line}"
        rows.append(row)
        chars_left -= len(row) + 1
    if not rows and first > 1:
        raise CreorError(f"The file has only {plural(skipped, 'line')}.")
    if not rows:
        return Result("The file is empty.", "empty")

    last = first + len(rows) - 1
    has_more = bool(stream.read(1))
    if has_more:
        rows.append(f"[The file goes on. Read on with offset={last + 1}.]")
    is_whole_file = first == 1 and not has_more
    summary = plural(last, "line") if is_whole_file else f"lines {first}–{last}"
    return Result("\n".join(rows), summary)
