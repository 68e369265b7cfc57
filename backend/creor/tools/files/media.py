"""Reads images and PDFs for the `read` and `webfetch` tools."""

import logging
import os
import re
from typing import BinaryIO

from creor.protocol.base import CreorError
from creor.protocol.images import MAX_IMAGE_BYTES, image_of, image_type
from creor.tools.result import Result
from creor.util.text import plural

MAX_PDF_BYTES = 100 * 2**20
MAX_PAGES = 20
_SIGNATURE_BYTES = 12
_PAGE_RANGE = re.compile(r"\s*(?P<first>\d{1,9})\s*(?:-\s*(?P<last>\d{0,9}))?\s*")


def read_media(
    file: BinaryIO, name: str, *, pages: str | int | None, max_chars: int
) -> Result | None:
    """Read an image or a PDF. Return None for any other kind of file."""
    signature = file.read(_SIGNATURE_BYTES)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if signature.startswith(b"%PDF-"):
        if size > MAX_PDF_BYTES:
            raise CreorError(f"The PDF is over {MAX_PDF_BYTES >> 20} MiB. Split it first.")
        return _read_pdf(file, pages, max_chars)
    if not image_type(signature):
        return None
    image = image_of(file.read(MAX_IMAGE_BYTES + 1))
    if not image:
        raise CreorError(f"The image is over {MAX_IMAGE_BYTES:,} bytes. Scale it down.")
    return Result(f"{name} is an image, attached.", "image", images=[image])


def _read_pdf(file: BinaryIO, pages: str | int | None, max_chars: int) -> Result:
    import pypdf  # The import is slow, so it waits until a PDF is read.

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    parts: list[str] = []
    chars_left = max_chars
    try:
        document = pypdf.PdfReader(file)
        page_count = len(document.pages)
        for number in _page_numbers(pages, page_count):
            text = document.pages[number - 1].extract_text().strip()
            if not text:
                text = "[No text was found on this page. It may be a scan.]"
            parts.append(f"[page {number} of {page_count}]\n{text[:chars_left]}")
            chars_left -= len(text)
            if chars_left <= 0:
                break
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError) as error:
        raise CreorError(f"The PDF cannot be read: {error}.") from error
    return Result("\n\n".join(parts), f"{len(parts)} of {plural(page_count, 'page')}")


def _page_numbers(pages: str | int | None, page_count: int) -> list[int]:
    """Expand a selection such as `1,3-7`. Without one, start from the first page."""
    selection = str(pages) if pages else f"1-{page_count}"
    numbers: list[int] = []
    for part in selection.split(",")[:MAX_PAGES]:
        numbers += _page_range(part, page_count)[:MAX_PAGES]
    return numbers[:MAX_PAGES]


def _page_range(text: str, page_count: int) -> range:
    """Parse `3`, `3-7`, or `3-` for all pages from the third."""
    match = _PAGE_RANGE.fullmatch(text)
    if match:
        first = int(match["first"])
        last = first
        if match["last"] is not None:
            last = min(int(match["last"] or page_count), page_count)
        if 1 <= first <= last <= page_count:
            return range(first, last + 1)
    raise CreorError(f"The PDF has {plural(page_count, 'page')}. Give pages as 3, 3-7 or 1,4.")
