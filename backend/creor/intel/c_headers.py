"""Finds the C and C++ headers that clangd has to be given before the files that include them.

clangd starts on a file the moment that it is opened, and takes from the disk any header that is not
open by then. It does not look again when that header is opened later.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from creor.intel.grammars import C_HEADER_SUFFIXES


def headers_unlike_the_disk(paths: Iterable[Path], texts: Mapping[Path, str]) -> list[Path]:
    """Return the headers among `paths` whose texts are not what their files hold. This blocks."""
    headers = [path for path in paths if path.suffix.lower() in C_HEADER_SUFFIXES]
    return [path for path in headers if not _holds(path, texts[path])]


def _holds(path: Path, text: str) -> bool:
    with suppress(OSError):
        return path.read_bytes() == text.encode(errors="replace")
    return False
