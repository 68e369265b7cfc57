"""The shape of creor.json."""

from difflib import get_close_matches
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, tool_named

Verdict = Literal["allow", "ask", "deny"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
DEFAULT = "*"


def unknown(word: object, kind: str, known: tuple[str, ...]) -> ValueError:
    near = get_close_matches(str(word).lower(), known, n=1, cutoff=0.6)
    advice = f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(known)}."
    return ValueError(f"`{word}` is no {kind}: {advice}", word)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("expected an object, in braces.")
        known: dict[str, Any] = {}
        for key, value in data.items():
            name = {"permission": "permissions"}.get(key.lower(), key.lower())
            if name in known:
                raise ValueError(f"`{key}` is given twice.", key)
            if name in cls.model_fields:
                known[name] = value
            elif name != "$schema":
                raise unknown(key, "setting", tuple(cls.model_fields))
        return known


class ProviderSettings(Section):
    base_url: str = Field(pattern=r"^https?://")
    api_key_env: str | None = None


class Timeouts(Section):
    command_seconds: float = Field(120, gt=0, le=86_400)
    tool_seconds: float = Field(900, gt=0, le=86_400)


class ConfigFile(Section):
    model: str | None = None
    providers: dict[str, ProviderSettings] = {}
    permissions: dict[str, Verdict] = {}
    timeouts: Timeouts | None = None

    @field_validator("permissions", mode="before")
    @classmethod
    def _canonical_table(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError('expected an object, such as {"bash": "ask"}.')
        rules: dict[str, str] = {}
        for key, verdict in table.items():
            name = DEFAULT if key.lower() == "default" else key.lower()
            if name != DEFAULT and name not in CATEGORIES:
                if not (tool := tool_named(key)):
                    raise unknown(key, "tool or category", (*TOOL_NAMES, *CATEGORIES))
                name = tool
            if name in rules:
                raise ValueError(f"`{key}` is given twice.", key)
            if str(verdict).lower() not in VERDICTS:
                raise unknown(verdict, "verdict", VERDICTS)
            rules[name] = verdict.lower()
        return rules
