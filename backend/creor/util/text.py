"""Formats counts, and repairs text that is not valid Unicode."""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def plural(count: int, noun: str, many: str = "") -> str:
    """Return "1 file" or "2 files". Pass `many` if the plural is not the noun with an "s"."""
    if count == 1:
        return f"{count} {noun}"
    plural_noun = many or f"{noun}s"
    return f"{count:,} {plural_noun}"


def without_surrogates(value: Any) -> Any:
    """Replace each surrogate with U+FFFD, in a string or throughout nested lists and dictionaries.

    File names and model output can hold lone surrogates, which JSON encoders refuse.
    """
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {without_surrogates(key): without_surrogates(item) for key, item in value.items()}
    return value


def with_surrogates_paired(text: str) -> str:
    """Join each pair of surrogates into one character, and replace lone ones with U+FFFD.

    The two halves of an emoji may arrive in two events of a stream, or as two YAML escapes.
    """
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
