"""Small helpers for text."""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def without_surrogates(value: Any) -> Any:
    """File names and model output can hold lone surrogates, which JSON encoders refuse."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {without_surrogates(key): without_surrogates(item) for key, item in value.items()}
    return value


def with_surrogates_paired(text: str) -> str:
    """An emoji's halves may come apart: in two events of a stream, or as two YAML escapes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
