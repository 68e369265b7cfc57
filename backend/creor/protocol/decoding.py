"""The one place where a file's bytes become text."""

from creor.protocol.changes import Content


def decode(data: bytes, mode: int | None = None) -> Content:
    """Return the content with its text and encoding. A binary file has no text."""
    # This import is costly, and start-up does not need it.
    from bs4.dammit import UnicodeDammit

    if not data.removeprefix(b"\xef\xbb\xbf"):
        return Content(data, mode=mode, text="", bom=data)
    guess = UnicodeDammit(data, user_encodings=["utf-8"])
    text = guess.unicode_markup
    if text is None or "\0" in text:
        return Content(data, mode=mode)
    bom = data[: len(data) - len(guess.markup)]
    return Content(data, mode=mode, text=text, encoding=guess.original_encoding or "utf-8", bom=bom)
