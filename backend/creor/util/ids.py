"""Random identifiers."""

from uuid import uuid4


def new_id() -> str:
    return uuid4().hex[:12]
