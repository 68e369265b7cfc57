"""Text search with ripgrep, or with git where there is none."""

import asyncio
import base64
import json
import os
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection
from contextlib import ExitStack, aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program, running_program
from creor.workspace.files.tree import NEVER_LISTED, TOOL_FOLDERS

_SKIPPED = sorted(NEVER_LISTED | TOOL_FOLDERS)
_MAX_RECORD_BYTES = 64 * 2**20
_PLAIN_TEXT = re.compile(r"""[\w !"#%&',/:;<=>@`~-]+""", re.ASCII)
_SPECIAL_IN_A_RULE = re.compile(r"[\\*?\[\]{} ]")
# An ignore file cannot hold control characters, other kinds of space, or bytes that are no UTF-8.
_IMPOSSIBLE_IN_A_RULE = re.compile(r"(?:[\x00-\x1f\ud800-\udfff]|[^\S ])+")
# `\A` and `\z` stand for the ends of a file, and so do `^` and `$` once a flag is switched off.
_MAY_MATCH_FILE_EDGES = re.compile(r"\\[Az]|\(\?\w*-")


@dataclass(frozen=True)
class Query:
    pattern: str
    before: int = 0
    after: int = 0
    ignore_case: bool = False

    @property
    def is_plain_text(self) -> bool:
        """Tell whether the pattern surely matches nothing but its own characters."""
        return not self.ignore_case and bool(_PLAIN_TEXT.fullmatch(self.pattern))


class Line(NamedTuple):
    path: Path
    number: int
    text: str
    is_match: bool
    column: int = 0


def find_ripgrep(root: Path) -> str | None:
    return find_program("rg", root) or find_program(os.environ.get("CREOR_RIPGREP") or "rg", root)


async def search(
    query: Query,
    root: Path,
    start: Path,
    text: str | None = None,
    *,
    candidates: Collection[str] | None = None,
) -> AsyncGenerator[Line, None]:
    """Search below `start`, or in `text` as if it were that file. A file's lines come together.

    If it is known that only some files can match, `candidates` has their names from `start`.
    """
    if ripgrep := find_ripgrep(root):
        lines = _ripgrep(ripgrep, query, start, text=text, candidates=candidates)
    elif git := find_program("git", root):
        lines = _git_grep(git, query, start, text)
    else:
        raise CreorError("Searching needs ripgrep or git. Install either.")
    async with aclosing(lines):
        async for line in lines:
            yield line


async def matching_offsets(
    ripgrep: str, query: Query, files: list[Path], *, limit: int
) -> dict[Path, list[int]] | None:
    """Return where the matching lines start in some files of one folder, which join many texts.

    Return None if there are more than `limit`, or if the search cannot be made in this way.
    """
    if _MAY_MATCH_FILE_EDGES.search(query.pattern):
        return None
    folder = files[0].parent
    argv = [ripgrep, "--no-config", "--crlf", "--text", "--with-filename", "--byte-offset"]
    argv.append("--max-columns=1")  # The lines themselves are not needed.
    argv += _options(replace(query, before=0, after=0))
    argv += ["--", *(file.name for file in files)]
    offsets = defaultdict(list)
    count = 0
    async with running_program(argv, folder) as process:
        assert process.stdout
        async for record in process.stdout:
            count += 1
            if count > limit:
                return None
            name, offset, _ = record.split(b":", 2)
            offsets[name].append(int(offset))
        if await process.wait() not in (0, 1):  # Status 1 means that nothing matched.
            return None
    return {folder / os.fsdecode(name): found for name, found in offsets.items()}


def _ignoring_all_but(names: Collection[str]) -> str:
    """Return ignore rules that leave only these files. The project's own rules rank above them.

    Each rule is kept free of wildcards where that is possible, because those are far slower.
    """
    paths = set()
    for name in names:
        escaped = _SPECIAL_IN_A_RULE.sub(r"\\\g<0>", name)
        path = _IMPOSSIBLE_IN_A_RULE.sub("*", escaped)
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return "*\n" + "".join(f"!/{path}\n" for path in paths)


def _options(query: Query) -> list[str]:
    """Return the options that ripgrep and git grep have in common."""
    options = [f"-B{query.before}", f"-A{query.after}"]
    if query.ignore_case:
        options.append("-i")
    return [*options, "-e", query.pattern]


async def _records(
    argv: list[str], folder: Path, text: str | None = None
) -> AsyncGenerator[bytes, None]:
    """Run the search program, and yield each line of its output."""
    async with running_program(argv, folder, with_input=text is not None) as process:
        assert process.stdout and process.stderr
        if process.stdin and text is not None:
            process.stdin.write(text.encode(errors="replace"))
            process.stdin.close()
        complaint = asyncio.ensure_future(process.stderr.read())
        try:
            pending = bytearray()
            found = False
            while chunk := await process.stdout.read(2**16):
                pending += chunk
                if b"\n" in chunk:
                    *whole, pending = pending.split(b"\n")
                    for record in whole:
                        found = True
                        yield bytes(record)
                elif len(pending) > _MAX_RECORD_BYTES:
                    raise CreorError("A matching line is over 64 MiB. Narrow the path or glob.")
            if await process.wait() > 1 and not found:
                raise CreorError((await complaint).decode(errors="replace").strip()[:1000])
        finally:
            complaint.cancel()
            await asyncio.wait([complaint])


def _bytes(field: dict[str, Any]) -> bytes:
    """ripgrep gives valid UTF-8 as text, and anything else in base64."""
    if "text" in field:
        return str(field["text"]).encode()
    return base64.b64decode(field["bytes"])


async def _ripgrep(
    program: str, query: Query, start: Path, *, text: str | None, candidates: Collection[str] | None
) -> AsyncGenerator[Line, None]:
    folder = start if start.is_dir() else start.parent
    target = "." if folder == start else f"./{start.name}"
    argv = [program, "--json", "--no-config", "--hidden", "--no-require-git", "--crlf"]
    argv += [*_options(query), *(f"--glob=!{name}" for name in _SKIPPED)]
    standard_input = text
    if text is not None:
        folder = Path(start.anchor)
        target = "-"
    elif candidates is not None:
        if not candidates:
            return
        argv.append("--ignore-file=/dev/stdin")
        standard_input = _ignoring_all_but(candidates)
    async with aclosing(_records([*argv, target], folder, standard_input)) as records:
        async for record in records:
            message = json.loads(record)
            if message["type"] in ("match", "context"):
                data = message["data"]
                path = start if target == "-" else folder / os.fsdecode(_bytes(data["path"]))
                line = _bytes(data["lines"])
                offset = next((match["start"] for match in data["submatches"]), 0)
                yield Line(
                    path,
                    data["line_number"],
                    line.decode(errors="replace").rstrip("\r\n"),
                    message["type"] == "match",
                    len(line[:offset].decode(errors="replace")),
                )


async def _git_grep(
    git: str, query: Query, start: Path, text: str | None
) -> AsyncGenerator[Line, None]:
    with ExitStack() as stack:
        folder = start if start.is_dir() else start.parent
        target = "." if folder == start else start.name
        if text is not None:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            target = "buffer"
            (folder / target).write_bytes(text.encode(errors="replace"))
        argv = [git, "-c", "core.fsmonitor=false", "grep", "--no-index", "--no-color", "-IPnz"]
        argv += ["--column", "--no-full-name"]
        if target == ".":
            argv.append("--exclude-standard")
        argv += [*_options(query), "--", f":(literal){target}"]
        argv += [f":(exclude,glob)**/{name}/**" for name in _SKIPPED]
        async with aclosing(_records(argv, folder)) as records:
            async for record in records:
                if b"\0" not in record:
                    continue
                name, *numbers, line = record.split(b"\0")
                if not numbers:
                    continue
                # A match has a column after its line number, and a line of context has none.
                is_match = len(numbers) > 1
                yield Line(
                    path=start if text is not None else folder / os.fsdecode(name),
                    number=int(numbers[0]),
                    text=line.decode(errors="replace").rstrip("\r"),
                    is_match=is_match,
                    column=int(numbers[-1]) - 1 if is_match else 0,
                )
