"""The `ls` tool, which lists one folder."""

import asyncio
import os

from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import existing_folder, footnotes, glob_matcher
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

MAX_LISTED_ENTRIES = 500


class LsParams(Params):
    path: str = "."
    ignore: list[str] = []


class Ls(ReadingTool[LsParams]):
    name = "ls"
    title = "List"
    description = "List one folder, with each entry's kind and size."
    limits = f"It lists up to {MAX_LISTED_ENTRIES} entries."
    params = LsParams

    def effects(self, params: LsParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.path))]

    async def run(self, params: LsParams, context: Context) -> Result:
        return await asyncio.to_thread(_list, params, context)


def _describe(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return f"{entry.name}\tlink to {os.readlink(entry)}"
    if entry.is_dir():
        return f"{entry.name}/\tfolder"
    if entry.is_file():
        return f"{entry.name}\tfile, {plural(entry.stat().st_size, 'byte')}"
    return f"{entry.name}\tspecial file"


def _list(params: LsParams, context: Context) -> Result:
    folder = existing_folder(context.workspace.resolve(params.path), context.workspace)
    is_ignored = glob_matcher([pattern.rstrip("/") for pattern in params.ignore])
    entries = [entry for entry in os.scandir(folder) if not is_ignored(entry.name)]
    readable = [entry for entry in entries if context.may_read(folder / entry.name, folder)]
    readable.sort(key=_folders_first)
    lines = [_describe(entry) for entry in readable[:MAX_LISTED_ENTRIES]]
    if not lines:
        lines.append("The folder is empty.")
    withheld = len(entries) - len(readable)
    lines += footnotes(cut=len(readable) - MAX_LISTED_ENTRIES, withheld=withheld)
    return Result("\n".join(lines), plural(len(readable), "entry", "entries"))


def _folders_first(entry: os.DirEntry[str]) -> tuple[bool, str]:
    return not entry.is_dir(follow_symlinks=False), entry.name.lower()
