import asyncio
import os

from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import existing_folder, footnotes, matcher
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.workspace import Workspace

LISTED = 500


class LsParams(Params):
    path: str = "."
    ignore: list[str] = []


class Ls(ReadingTool[LsParams]):
    name = "ls"
    title = "List"
    description = "List one folder, with each entry's kind and size."
    limits = f"{LISTED} entries."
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
    ignored = matcher([pattern.rstrip("/") for pattern in params.ignore])
    entries = [entry for entry in os.scandir(folder) if not ignored(entry.name)]
    allowed = [entry for entry in entries if context.may_read(folder / entry.name, folder)]
    allowed.sort(key=lambda entry: (not entry.is_dir(follow_symlinks=False), entry.name.lower()))
    lines = [_describe(entry) for entry in allowed[:LISTED]] or ["The folder is empty."]
    notes = footnotes(cut=len(allowed) - LISTED, withheld=len(entries) - len(allowed))
    return Result("\n".join(lines + notes), plural(len(allowed), "entry", "entries"))
