"""Parses a call's arguments as models really write them, which is not always valid JSON."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def parse_arguments(text: str) -> Any:
    """Repair the form but never add an ending, so that a call that was cut short stays an error."""
    parsed = _parsed(text.strip() or "{}")
    if isinstance(parsed, str):  # The model may have encoded them twice.
        with suppress(ValueError):
            return _parsed(parsed)
    return {} if parsed is None else parsed


def _parsed(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        import pyjson5  # Valid JSON does not need this import.

        fenced = _FENCE.fullmatch(text)
        inner = fenced[1] if fenced else text
        # This allows raw line breaks in a string.
        with suppress(ValueError, RecursionError):
            return _checked(json.loads(inner, strict=False))
        # JSON5 would drop the backslash of a regular expression's `\d`.
        if not re.search(r"\\[^\\\"'/nrtu]", inner.replace("\\\\", "")):
            # This allows single quotes and trailing commas.
            with suppress(ValueError, pyjson5.Json5Exception):
                return _checked(pyjson5.decode(inner))
        raise


def _checked(value: Any) -> Any:
    """Hold a leniently parsed value to the strict parser's limits, such as having no NaN."""
    return from_json(json.dumps(value), allow_inf_nan=False)
