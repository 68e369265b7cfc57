"""`initializationOptions`. No pydantic model: `initialize` does not wait for that import."""

from dataclasses import dataclass, fields

from pygls.exceptions import JsonRpcInvalidParams


@dataclass(frozen=True)
class ClientOptions:
    trusted: bool
    events: bool
    cards: bool
    save: bool
    intelligence: bool
    models: bool

    @classmethod
    def of(cls, given: object) -> "ClientOptions":
        if not isinstance(given := given or {}, dict):
            raise JsonRpcInvalidParams("initializationOptions must be an object.")
        keys = ["trusted", *(f"creor/{field.name}" for field in fields(cls)[1:])]
        for key in keys:
            if not isinstance(given.get(key, False), bool):
                raise JsonRpcInvalidParams(f"{key} must be true or false.")
        return cls(*(given.get(key, False) for key in keys))
