"""The workspace as the user sees it: the disk, under the editor's unsaved buffers."""

import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.protocol.decoding import decode
from creor.workspace.files import disk, paths
from creor.workspace.files.buffers import Buffers
from creor.workspace.files.private_tmp import PrivateTmp

_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Workspace:
    root: Path
    buffers: Buffers = field(default_factory=Buffers)
    private_tmp: PrivateTmp | None = None
    alias: Path | None = None  # In a draft's clone, paths below this mean the same in the clone.

    def resolve(self, text: str, *, follow: bool = True) -> Path:
        if self.alias and Path(text).is_relative_to(self.alias):
            text = str(self.root / Path(text).relative_to(self.alias))
        if self.private_tmp and "\0" not in text and os.path.isabs(text):
            text = str(self.private_tmp.locate(Path(text)))
        return paths.resolve(text, self.root, follow=follow)

    def display(self, path: Path) -> str:
        name = paths.display(path, self.root)
        return self.private_tmp.as_seen(name) if self.private_tmp else name

    def read(self, path: Path) -> Content | None:
        """Return the file with any unsaved text, or None if it is missing.

        A binary file's `text` is None. A file over 16 MiB raises CreorError: use `stream` for it.
        """
        return self.locate(path)[0]

    def locate(self, path: Path) -> tuple[Content | None, bool]:
        """Return the file's content, and whether that is an open buffer's.

        A clean buffer that differs from the disk is stale or garbled (mixed line ends, a wrong
        encoding). Saving it would damage the file, so the disk is read and written instead.
        """
        stored = disk.decoded(disk.read_raw(path))
        buffer = self.buffers.open.get(path)
        if buffer is None or (stored and stored.text is None):
            return stored, False
        text = buffer.text
        if stored and stored.text == text:
            buffer.clean_text = text
            return stored, True
        if not buffer.is_unsaved(stored):
            return stored, False
        form = stored or Content()
        try:
            return replace(form, data=form.bom + text.encode(form.encoding), text=text), True
        except UnicodeEncodeError:
            return Content(text.encode(errors="replace"), mode=form.mode, text=text), True

    def is_huge(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size > disk.MAX_EDIT_BYTES

    def stream(self, path: Path) -> TextIO | None:
        """Open a huge file as text, decoded as its start suggests. Return None if it is binary."""
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        # Cut after a whole line, and on a boundary that suits UTF-16 and UTF-32 too.
        end = sample.rfind(b"\n") + 1 or len(sample)
        start = decode(sample[: end + -end % 4] if b"\0" in sample else sample[:end])
        if start.text is None:
            return None
        rest = path.open("rb")
        rest.seek(len(start.bom))
        return io.TextIOWrapper(rest, start.encoding, "replace", newline="\n")

    def missing(self, path: Path) -> CreorError:
        """Return the error for a path that is not there, with names that may have been meant."""
        from difflib import get_close_matches
        from itertools import islice

        from creor.workspace.files.tree import Tree

        near: list[str] = []
        if path.is_relative_to(self.root):
            names = [name for name, _ in islice(Tree(self.root).walk(), 20_000)]
            near = [name for name in names if os.path.basename(name).lower() == path.name.lower()]
            near += get_close_matches(self.display(path), names, n=3, cutoff=0.75)
        message = f"{self.display(path)} does not exist."
        if near:
            suggestions = list(dict.fromkeys(near))[:3]
            message += f" Did you mean: {', '.join(suggestions)}?"
        return CreorError(message)
