"""Generates random identifiers."""

from uuid import uuid4


def new_id() -> str:
    """Return twelve random hexadecimal digits."""
    return uuid4().hex[:12]
