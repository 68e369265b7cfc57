"""Reads patches as models write them: unified, git and `*** Begin Patch`.

A hunk ends where the next header starts, because a model's line counts are often wrong.
"""

import codecs
import os
import re
from dataclasses import dataclass, field

from creor.protocol.base import CreorError
from creor.workspace.files.lines import bare, split_lines, with_lf

_RANGES = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *@@")
_SECTION = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): *(.+)")
_GIT_NAMES = re.compile(r'diff --git ("[^"]+"|.+?) ("[^"]+"|b/.+|\S+)$')
_SIGNATURE = re.compile(r"^-- \n\d+\.\d+\.\d+.*\s*\Z", re.MULTILINE)
_GIT_MODE = re.compile(r"(new file|deleted file|new) mode ([0-7]{6})$")


@dataclass
class PatchHunk:
    lines: list[str] = field(default_factory=list)  # with their signs and endings
    start: int | None = None  # from 0: where its header says that it stands
    anchors: list[str] = field(default_factory=list)  # lines that lead to it
    at_end: bool = False
    final_newline: bool | None = None  # None: the patch does not say


@dataclass
class FilePatch:
    """None stands for no file."""

    old_name: str | None
    new_name: str | None
    hunks: list[PatchHunk] = field(default_factory=list)
    executable: bool | None = None


def parse_patch(text: str) -> list[FilePatch]:
    header = re.search(r"^(diff --git |--- |\*\*\* ).*", text, re.MULTILINE)
    if header and header[0].endswith("\r"):
        text = with_lf(text)  # CRLF on the headers too: it belongs to the patch, not the file
    text = _without_trailer(text)
    lines = split_lines(text if text.endswith("\n") else text + "\n")
    sections = any(_SECTION.match(line) for line in lines)
    patches = _parse_sections(lines) if sections else _parse_unified(lines)
    if not patches:
        raise CreorError(
            "No file is named in the patch. Start each file with `--- a/PATH` and `+++ b/PATH`, "
            "or with `*** Update File: PATH`."
        )
    for patch in patches:
        for hunk in patch.hunks:
            _finish(hunk)
    return patches


def _without_trailer(text: str) -> str:
    """format-patch's signature, or a list in closing remarks, would pass for removed lines."""
    is_fenced = text.lstrip().startswith("```")
    patch, end, rest = text.rpartition("\n*** End Patch")
    if not end and is_fenced:
        patch, end, rest = text.rpartition("\n```\n")
    is_over = end and not re.search(r"^(@@|\*\*\* )", rest, re.MULTILINE)
    return _SIGNATURE.sub("", patch + "\n" if is_over else text)


def _finish(hunk: PatchHunk) -> None:
    """Drops trailing prose, and takes any other unsigned line as context that lost its space."""
    while hunk.lines and hunk.lines[-1][0] not in " +-\\":
        hunk.lines.pop()
    signed: list[str] = []
    for line in hunk.lines:
        if line.startswith("\\ ") and signed:
            hunk.final_newline = signed[-1][0] == "-" and hunk.final_newline is not False
        else:
            signed.append(line if line[0] in " +-" else " " + line)
    hunk.lines = signed


def _parse_sections(lines: list[str]) -> list[FilePatch]:
    patches: list[FilePatch] = []
    for line in lines:
        if section := _SECTION.match(line):
            kind, name = section[1], section[2].strip()
            if kind == "Move to" and patches:
                patches[-1].new_name = name
            else:
                old, new = (None if kind == word else name for word in ("Add File", "Delete File"))
                patches.append(FilePatch(old, new))
        elif patches and not line.startswith(("*** Begin Patch", "*** End Patch")):
            hunks = patches[-1].hunks
            if not hunks or (line.startswith("@@") and hunks[-1].lines):
                hunks.append(PatchHunk())
            if line.startswith("*** End of File"):
                hunks[-1].at_end = True
            elif not line.startswith("@@"):
                hunks[-1].lines.append(line)
            elif ranges := _RANGES.match(line):
                hunks[-1].start = _start(ranges)
            elif anchor := line[2:].strip().removesuffix("@@").strip():
                hunks[-1].anchors.append(anchor)
    return patches


def _start(ranges: re.Match[str]) -> int:
    return max(int(ranges[1]) - (ranges[2] != "0"), 0)


def _parse_unified(lines: list[str]) -> list[FilePatch]:
    patches: list[FilePatch] = []
    in_git_header, owed, index = False, 0, 0
    from_git = any(line.startswith("diff --git ") for line in lines)
    while index < len(lines):
        line, following = lines[index], [*lines[index + 1 : index + 3], "", ""]
        hunks = patches[-1].hunks if patches else []
        index += 1
        if names := _GIT_NAMES.match(bare(line)):
            patches.append(FilePatch(*_names(names[1], names[2])))
            in_git_header, owed = True, 0
        elif (
            line.startswith("--- ")
            and following[0].startswith("+++ ")
            # Else it is a removed `-- ` line above an added `++ ` line.
            and (not hunks or following[1].startswith("@@") or line.startswith("--- a/"))
            and not (from_git and owed > 0 and not line.startswith("--- a/"))
        ):
            old, new = _names(line[4:], following[0][4:])
            if in_git_header:
                patches[-1].old_name, patches[-1].new_name = old, new
            else:
                patches.append(FilePatch(old, new))
            in_git_header, owed, index = False, 0, index + 1
        elif line.startswith("@@") and patches:
            ranges = _RANGES.match(line)
            hunks.append(PatchHunk(start=_start(ranges) if ranges else None))
            in_git_header, owed = False, int(ranges[2] or 1) if ranges else 0
        elif in_git_header:
            _read_git_header(bare(line), patches[-1])
        elif patches:
            if not hunks:
                hunks.append(PatchHunk())
            hunks[-1].lines.append(line)
            owed -= line[0] not in "+\\"
    return patches


def _read_git_header(line: str, patch: FilePatch) -> None:
    if mode := _GIT_MODE.match(line):
        if not mode[2].startswith("100"):
            raise CreorError("A patch cannot change links or submodules. Use a command.")
        patch.executable = mode[2] == "100755"
        patch.old_name = None if mode[1] == "new file" else patch.old_name
        patch.new_name = None if mode[1] == "deleted file" else patch.new_name
    elif line.startswith("rename from "):
        patch.old_name = _unquote(line.removeprefix("rename from "))
    elif line.startswith("rename to "):
        patch.new_name = _unquote(line.removeprefix("rename to "))
    elif line.startswith(("Binary files", "GIT binary patch", "copy from ")):
        raise CreorError("A patch cannot copy files or change binary ones. Use a command.")


def _unquote(name: str) -> str:
    name = name.partition("\t")[0].strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            return os.fsdecode(codecs.escape_decode(name[1:-1].encode())[0])
        except ValueError as error:
            raise CreorError(f"The file name {name} is badly quoted.") from error
    return name


def _names(old_text: str, new_text: str) -> tuple[str | None, str | None]:
    old, new = (None if n == "/dev/null" else n for n in map(_unquote, (old_text, new_text)))
    if old is None and new is None:
        raise CreorError("Both of a patch's file names are /dev/null.")
    if (old is None or old.startswith("a/")) and (new is None or new.startswith("b/")):
        old, new = old and old[2:], new and new[2:]
    if old in (f"{new}.orig", f"{new}.bak", f"a/{new}"):
        return new, new
    return old, old if new in (f"{old}.new", f"b/{old}") else new
