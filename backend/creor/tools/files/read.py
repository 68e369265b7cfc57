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
from creor.workspace.files.lines import bare
from creor.workspace.files.workspace import Workspace

LINE_CHARS = 2_000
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
        f"About 100,000 characters, {LINE_CHARS:,} a line; {media.MAX_PAGES} pages of a PDF of up "
        "to 100 MiB; an image of 3.75 MB."
    )
    params = ReadParams

    def effects(self, params: ReadParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.file_path))]

    async def run(self, params: ReadParams, context: Context) -> Result:
        return await asyncio.to_thread(
            _read, context.workspace.resolve(params.file_path), params, context
        )


def _read(path: Path, params: ReadParams, context: Context) -> Result:
    workspace = context.workspace
    room = context.room() * 9 // 10  # it stops at the first line past this
    if path.is_file() and (result := media.read(path, params.pages, room)):
        return result
    if workspace.is_huge(path):
        stream = workspace.stream(path)
    else:
        content = workspace.read(path)
        if content is None:
            raise workspace.missing(path)
        if content.kind != "file":
            kind = "a folder. Use ls" if content.kind == "folder" else "a link that loops"
            raise CreorError(f"{workspace.display(path)} is {kind}.")
        context.seen.saw(path, content)
        text = content.text
        if text and path.suffix.lower() == ".ipynb":
            with suppress(CreorError):  # a broken notebook is shown as it is, to be mended
                text = notebook.render(text)
        stream = None if text is None else io.StringIO(text, newline="\n")
    if stream is None:
        size = plural(path.stat().st_size, "byte")
        return Result(f"{workspace.display(path)} is a binary file of {size}.", "binary")
    with stream:
        return _numbered(stream, max(params.offset, 1), params.limit, room)


def _next_line(stream: TextIO) -> str | None:
    """One line, cut short without holding the rest of it."""
    line = rest = stream.readline(LINE_CHARS + 2)
    length = len(line)
    while rest and not rest.endswith("\n"):
        rest = stream.readline(_CHUNK_CHARS)
        length += len(rest)
    if length > len(line) or len(bare(line)) > LINE_CHARS:
        return f"{line[:LINE_CHARS]}… [the line goes on: about {length:,} characters]"
    return bare(line) if line else None


def _numbered(stream: TextIO, first: int, limit: int, room: int) -> Result:
    skipped = 0
    while skipped < first - 1 and _next_line(stream) is not None:
        skipped += 1
    shown: list[str] = []
    while len(shown) < limit and room > 0 and (line := _next_line(stream)) is not None:
        shown.append(f"{first + len(shown)}\t{line}")
        room -= len(shown[-1]) + 1
    if not shown and first > 1:
        raise CreorError(f"The file has only {plural(skipped, 'line')}.")
    if not shown:
        return Result("The file is empty.", "empty")
    last = first + len(shown) - 1
    if more := bool(stream.read(1)):
        shown.append(f"[The file goes on. Read on with offset={last + 1}.]")
    summary = f"lines {first}–{last}" if more or first > 1 else plural(last, "line")
    return Result("\n".join(shown), summary)
