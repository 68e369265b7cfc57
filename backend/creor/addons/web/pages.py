"""Converts a fetched page to Markdown or plain text.

The libraries that do this are slow to import, so each is imported where it is used.
"""

import re
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from creor.addons.web.fetching import Page
from creor.protocol.base import CreorError

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

MAX_HTML_CHARS = 3_000_000
_HIDDEN_TAGS = ("script", "style", "noscript", "template", "svg", "iframe", "head")
_BLOCK_TAGS = ("p", "div", "li", "tr", "br", "pre", "section", "h1", "h2", "h3", "h4", "h5", "h6")
_CELL_TAGS = ("td", "th")


def text_of(page: Page, output_format: str) -> str:
    """Return a page as "markdown", "text" or "html". Only HTML is converted. This blocks."""
    is_html = _is_html(page)
    text = _decode(page, is_html=is_html)
    if not is_html or output_format == "html":
        return text
    if len(text) > MAX_HTML_CHARS:
        raise CreorError(f"The page is over {MAX_HTML_CHARS:,} characters. Ask for format=html.")
    try:
        converted = _convert_html(text, page.url, output_format)
    except RecursionError:
        raise CreorError("The page is nested too deeply. Ask for format=html.") from None
    return re.sub(r"\n{3,}", "\n\n", converted).strip()


def _is_html(page: Page) -> bool:
    if page.media_type:
        return "html" in page.media_type
    return b"<html" in page.data[:999].lower()


def _decode(page: Page, *, is_html: bool) -> str:
    """Decode a page as a browser does. Its encoding is guessed only if it declares none."""
    import webencodings
    from bs4.dammit import EncodingDetector, UnicodeDammit

    in_page = EncodingDetector.find_declared_encoding(page.data, is_html=is_html) or ""
    if in_page.startswith("utf-16"):
        in_page = "utf-8"  # A declaration that could be read as ASCII is not in UTF-16.
    declared = webencodings.lookup(page.charset or "") or webencodings.lookup(in_page)
    text: str | None
    if declared:
        text, _ = webencodings.decode(page.data, declared)
    else:
        text = UnicodeDammit(page.data, is_html=is_html, user_encodings=["utf-8"]).unicode_markup
    if text is None or "\0" in text:
        raise CreorError(f"The page is {page.media_type or 'binary'}, not text.")
    return text


def _convert_html(html: str, url: str, output_format: str) -> str:
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(html, "html.parser")
    title = soup.title.get_text().strip() if soup.title else ""
    for element in soup.find_all(_HIDDEN_TAGS):
        # A head that was never closed holds the body, which must stay.
        is_unclosed_head = element.name == "head" and element.body
        if not is_unclosed_head:
            element.clear()
    body = _to_plain_text(soup) if output_format == "text" else _to_markdown(soup, url)
    return f"{title}\n\n{body}"


def _to_plain_text(soup: "BeautifulSoup") -> str:
    for element in soup.find_all((*_BLOCK_TAGS, *_CELL_TAGS)):
        element.append("\t" if element.name in _CELL_TAGS else "\n")
    return soup.get_text()


def _to_markdown(soup: "BeautifulSoup", url: str) -> str:
    from markdownify import MarkdownConverter

    for element in soup.find_all(("a", "img")):
        attribute = "href" if element.name == "a" else "src"
        element[attribute] = _absolute_link(url, str(element.get(attribute, "")))
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, bullets="-")
    return converter.convert_soup(soup)


def _absolute_link(page_url: str, link: str) -> str:
    """Make a link absolute. Drop one that is malformed or that holds its own data."""
    if not link or link.startswith("data:"):
        return ""
    try:
        return urljoin(page_url, link)
    except ValueError:
        return ""
