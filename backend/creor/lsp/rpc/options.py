"""The editor's `initializationOptions`.

This is not a pydantic model, so that `initialize` does not wait for that import.
"""

from dataclasses import dataclass

from pygls.exceptions import JsonRpcInvalidParams


@dataclass(frozen=True)
class ClientOptions:
    trusted: bool  # The user trusts the folders that the editor started with.
    events: bool  # The editor has a chat of its own, and takes `creor/event`.
    cards: bool  # It shows approvals as cards, and takes `creor/approval`.
    save: bool  # It saves a buffer on `creor/save`.
    intelligence: bool  # It offers the diagnostics and navigation of its own language servers.
    python_interpreter: bool  # It says which Python the user has chosen.
    models: bool  # It offers its own language models.

    @classmethod
    def parse(cls, given: object) -> "ClientOptions":
        options = given or {}
        if not isinstance(options, dict):
            raise JsonRpcInvalidParams("initializationOptions must be an object.")

        def flag(key: str) -> bool:
            value = options.get(key, False)
            if not isinstance(value, bool):
                raise JsonRpcInvalidParams(f"{key} must be true or false.")
            return value

        return cls(
            trusted=flag("trusted"),
            events=flag("creor/events"),
            cards=flag("creor/cards"),
            save=flag("creor/save"),
            intelligence=flag("creor/intelligence"),
            python_interpreter=flag("creor/pythonInterpreter"),
            models=flag("creor/models"),
        )
