"""Parses patches as models write them: unified diffs, git diffs and `*** Begin Patch` blocks.

A model's line counts are often wrong, so here a hunk ends where the next header starts.
"""

# The unidiff library cannot replace this parser, because it trusts the counts in a hunk's header.
# It raises an error when they are too large, and silently drops lines when they are too small.
# It also finds nothing in a hunk with a bare `@@` header, or in a `*** Begin Patch` block.

import codecs
import os
import re
from dataclasses import dataclass, field

from creor.protocol.base import CreorError
from creor.workspace.files.lines import split_lines, with_lf, without_ending

_HUNK_RANGES = re.compile(
    r"@@+ *-(?P<old_start>\d{1,9})(?:,(?P<old_count>\d{1,9}))? +\+\d{1,9}(?:,\d{1,9})? *@@"
)
_SECTION_HEADER = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): *(.+)")
_GIT_HEADER = re.compile(r'diff --git ("[^"]+"|.+?) ("[^"]+"|b/.+|\S+)$')
_GIT_MODE = re.compile(r"(new file|deleted file|new) mode ([0-7]{6})$")
_FORMAT_PATCH_SIGNATURE = re.compile(r"^-- \n\d+\.\d+\.\d+.*\s*\Z", re.MULTILINE)


@dataclass
class PatchHunk:
    # Each line keeps its sign (a space, `+` or `-`) and its line ending.
    lines: list[str] = field(default_factory=list)
    # This is the line, counted from 0, at which the header says that the hunk starts.
    start: int | None = None
    # These lines come before the hunk in the file. `@@ def parse` gives one, for example.
    anchors: list[str] = field(default_factory=list)
    # The hunk is marked with `*** End of File`.
    at_end: bool = False
    # This says whether the patched file ends with a newline. None means the patch does not say.
    final_newline: bool | None = None


@dataclass
class FilePatch:
    """The changes to one file. A new file has no `old_name`, and a deleted one no `new_name`."""

    old_name: str | None
    new_name: str | None
    hunks: list[PatchHunk] = field(default_factory=list)
    executable: bool | None = None  # None means that the patch leaves the file's mode alone.


def parse_patch(text: str) -> list[FilePatch]:
    first_header = re.search(r"^(diff --git |--- |\*\*\* ).*", text, re.MULTILINE)
    if first_header and first_header[0].endswith("\r"):
        # When the headers end in CRLF too, it is the patch's line ending and not the file's.
        text = with_lf(text)
    text = _without_trailer(text)
    if not text.endswith("\n"):
        text += "\n"
    lines = split_lines(text)
    if any(_SECTION_HEADER.match(line) for line in lines):
        patches = _parse_sections(lines)
    else:
        patches = _UnifiedDiffParser(lines).parse()
    if not patches:
        raise CreorError(
            "No file is named in the patch. Start each file with `--- a/PATH` and `+++ b/PATH`, "
            "or with `*** Update File: PATH`."
        )
    for patch in patches:
        for hunk in patch.hunks:
            _normalize_lines(hunk)
    return patches


def _without_trailer(text: str) -> str:
    """Remove what follows the patch.

    The signature of `git format-patch`, or a list in the model's closing remarks, starts with
    a dash and would be taken for removed lines.
    """
    patch, end_marker, trailer = text.rpartition("\n*** End Patch")
    if not end_marker and text.lstrip().startswith("```"):
        patch, end_marker, trailer = text.rpartition("\n```\n")
    if end_marker and not re.search(r"^(@@|\*\*\* )", trailer, re.MULTILINE):
        text = patch + "\n"
    return _FORMAT_PATCH_SIGNATURE.sub("", text)


def _normalize_lines(hunk: PatchHunk) -> None:
    """Drop trailing prose, and take any other unsigned line as context that lost its space."""
    while hunk.lines and hunk.lines[-1][0] not in " +-\\":
        hunk.lines.pop()
    signed_lines: list[str] = []
    for line in hunk.lines:
        if line.startswith("\\ ") and signed_lines:
            # This is `\ No newline at end of file`, which describes the line before it.
            if not signed_lines[-1].startswith("-"):
                hunk.final_newline = False
            elif hunk.final_newline is None:
                hunk.final_newline = True
        elif line[0] in " +-":
            signed_lines.append(line)
        else:
            signed_lines.append(" " + line)
    hunk.lines = signed_lines


def _start_index(ranges: re.Match[str]) -> int:
    """Return the index of a hunk's first line. An empty range names the line before it."""
    line_number = int(ranges["old_start"])
    if ranges["old_count"] == "0":
        return line_number
    return max(line_number - 1, 0)


def _parse_sections(lines: list[str]) -> list[FilePatch]:
    """Parse the `*** Begin Patch` format."""
    patches: list[FilePatch] = []
    for line in lines:
        header = _SECTION_HEADER.match(line)
        if header:
            action = header[1]
            name = header[2].strip()
            if action == "Add File":
                patches.append(FilePatch(None, name))
            elif action == "Delete File":
                patches.append(FilePatch(name, None))
            elif action == "Move to" and patches:
                patches[-1].new_name = name
            else:
                patches.append(FilePatch(name, name))
        elif patches and not line.startswith(("*** Begin Patch", "*** End Patch")):
            _add_section_line(line, patches[-1].hunks)
    return patches


def _add_section_line(line: str, hunks: list[PatchHunk]) -> None:
    is_hunk_header = line.startswith("@@")
    # Several `@@` lines in a row all belong to one hunk.
    if not hunks or (is_hunk_header and hunks[-1].lines):
        hunks.append(PatchHunk())
    hunk = hunks[-1]
    if line.startswith("*** End of File"):
        hunk.at_end = True
    elif not is_hunk_header:
        hunk.lines.append(line)
    elif ranges := _HUNK_RANGES.match(line):
        hunk.start = _start_index(ranges)
    elif anchor := line[2:].strip().removesuffix("@@").strip():
        hunk.anchors.append(anchor)


class _UnifiedDiffParser:
    """Parses a unified diff, with or without git's extended headers."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._is_git_diff = any(line.startswith("diff --git ") for line in lines)
        self._patches: list[FilePatch] = []
        self._in_git_header = False
        # By its header's count, the current hunk has this many more context and removed lines.
        self._old_lines_left = 0

    def parse(self) -> list[FilePatch]:
        index = 0
        while index < len(self._lines):
            line = self._lines[index]
            git_header = _GIT_HEADER.match(without_ending(line))
            if git_header:
                self._start_git_file(git_header[1], git_header[2])
            elif self._is_file_header(index):
                index += 1
                self._start_file(line.removeprefix("--- "), self._line(index).removeprefix("+++ "))
            elif line.startswith("@@") and self._patches:
                self._start_hunk(line)
            elif self._in_git_header:
                _read_git_header_line(without_ending(line), self._patches[-1])
            elif self._patches:
                self._add_hunk_line(line)
            index += 1
        return self._patches

    def _line(self, index: int) -> str:
        return self._lines[index] if index < len(self._lines) else ""

    def _is_file_header(self, index: int) -> bool:
        """Tell a `---` and `+++` header from a removed `-- ` line above an added `++ ` line."""
        line = self._lines[index]
        if not (line.startswith("--- ") and self._line(index + 1).startswith("+++ ")):
            return False
        if line.startswith("--- a/"):
            return True
        if self._is_git_diff and self._old_lines_left > 0:
            return False
        is_in_hunk = bool(self._patches and self._patches[-1].hunks)
        return not is_in_hunk or self._line(index + 2).startswith("@@")

    def _start_git_file(self, old_text: str, new_text: str) -> None:
        old_name, new_name = _file_names(old_text, new_text)
        self._patches.append(FilePatch(old_name, new_name))
        self._in_git_header = True
        self._old_lines_left = 0

    def _start_file(self, old_text: str, new_text: str) -> None:
        old_name, new_name = _file_names(old_text, new_text)
        if self._in_git_header:
            self._patches[-1].old_name = old_name
            self._patches[-1].new_name = new_name
        else:
            self._patches.append(FilePatch(old_name, new_name))
        self._in_git_header = False
        self._old_lines_left = 0

    def _start_hunk(self, header: str) -> None:
        hunk = PatchHunk()
        self._patches[-1].hunks.append(hunk)
        self._in_git_header = False
        self._old_lines_left = 0
        ranges = _HUNK_RANGES.match(header)
        if ranges:
            hunk.start = _start_index(ranges)
            self._old_lines_left = int(ranges["old_count"] or 1)

    def _add_hunk_line(self, line: str) -> None:
        hunks = self._patches[-1].hunks
        if not hunks:
            hunks.append(PatchHunk())
        hunks[-1].lines.append(line)
        if line[0] not in "+\\":
            self._old_lines_left -= 1


def _read_git_header_line(line: str, patch: FilePatch) -> None:
    mode_line = _GIT_MODE.match(line)
    if mode_line:
        change, mode = mode_line.groups()
        if not mode.startswith("100"):
            raise CreorError("A patch cannot change links or submodules. Use a command.")
        patch.executable = mode == "100755"
        if change == "new file":
            patch.old_name = None
        elif change == "deleted file":
            patch.new_name = None
    elif line.startswith("rename from "):
        patch.old_name = _unquote(line.removeprefix("rename from "))
    elif line.startswith("rename to "):
        patch.new_name = _unquote(line.removeprefix("rename to "))
    elif line.startswith(("Binary files", "GIT binary patch", "copy from ")):
        raise CreorError("A patch cannot copy files or change binary ones. Use a command.")


def _unquote(text: str) -> str:
    """Return a header's file name, without the timestamp after a tab or git's C-style quoting."""
    name = text.partition("\t")[0].strip()
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    if not is_quoted:
        return name
    try:
        return os.fsdecode(codecs.escape_decode(name[1:-1].encode())[0])
    except ValueError as error:
        raise CreorError(f"The file name {name} is badly quoted. Fix its escapes.") from error


def _name_or_none(text: str) -> str | None:
    name = _unquote(text)
    return None if name == "/dev/null" else name


def _file_names(old_text: str, new_text: str) -> tuple[str | None, str | None]:
    """Return the old and the new name from a header, without git's `a/` and `b/` prefixes."""
    old = _name_or_none(old_text)
    new = _name_or_none(new_text)
    if old is None and new is None:
        raise CreorError("Both of a patch's file names are /dev/null. Name the file in one.")
    old_fits_git = old is None or old.startswith("a/")
    new_fits_git = new is None or new.startswith("b/")
    if old_fits_git and new_fits_git:
        old = old.removeprefix("a/") if old else None
        new = new.removeprefix("b/") if new else None
    # A backup's suffix, or a prefix on one side only, does not mean that the file moves.
    if old in (f"{new}.orig", f"{new}.bak", f"a/{new}"):
        return new, new
    if new in (f"{old}.new", f"b/{old}"):
        return old, old
    return old, new
