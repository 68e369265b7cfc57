"""Images and PDFs, for `read`."""

import logging
import os
import re
from pathlib import Path
from typing import BinaryIO

from creor.protocol.base import CreorError
from creor.protocol.images import MAX_IMAGE_BYTES, image_of, image_type
from creor.tools.result import Result
from creor.util.text import plural

MAX_PDF_BYTES = 100 * 2**20
MAX_PAGES = 20


def read(path: Path, pages: str | int | None, room: int) -> Result | None:
    """None for any other kind of file."""
    with path.open("rb") as file:
        return read_stream(file, path.name, pages, room)


def read_stream(file: BinaryIO, name: str, pages: str | int | None, room: int) -> Result | None:
    start, size = file.read(12), file.seek(0, os.SEEK_END)
    file.seek(0)
    if start.startswith(b"%PDF-"):
        if size > MAX_PDF_BYTES:
            raise CreorError(f"The PDF is over {MAX_PDF_BYTES >> 20} MiB.")
        return _pdf(file, pages, room)
    if not image_type(start):
        return None
    if not (image := image_of(file.read(MAX_IMAGE_BYTES + 1))):
        raise CreorError(f"The image is over {MAX_IMAGE_BYTES:,} bytes. Scale it down.")
    return Result(f"{name} is an image, attached.", "image", images=[image])


def _page_numbers(pages: str | int | None, count: int) -> list[int]:
    numbers: list[int] = []
    for part in str(pages or f"1-{count}").split(",")[:MAX_PAGES]:
        span = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{0,9}))?\s*", part)
        first = int(span[1]) if span else 0
        last = first if not span or span[2] is None else min(int(span[2] or count), count)
        if not 1 <= first <= last <= count:
            raise CreorError(f"The PDF has {plural(count, 'page')}. Give pages as 3, 3-7 or 1,4.")
        numbers += range(first, last + 1)[:MAX_PAGES]
    return numbers[:MAX_PAGES]


def _pdf(file: BinaryIO, pages: str | int | None, room: int) -> Result:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    parts: list[str] = []
    try:
        document = pypdf.PdfReader(file)
        count = len(document.pages)
        for number in _page_numbers(pages, count):
            text = document.pages[number - 1].extract_text().strip() or "[No text: perhaps a scan.]"
            parts.append(f"[page {number} of {count}]\n{text[:room]}")
            if (room := room - len(text)) <= 0:
                break
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError) as error:
        raise CreorError(f"The PDF cannot be read: {error}.") from error
    return Result("\n\n".join(parts), f"{len(parts)} of {plural(count, 'page')}")
