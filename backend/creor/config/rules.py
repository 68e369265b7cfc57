"""The `permissions` table, in any of its forms, as a flat list of rules."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from creor.config.faults import Fault, Faults, unknown
from creor.config.outline import Where
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, pattern_kind, tool_named
from creor.protocol.tool_traits import PatternKind

Verdict = Literal["allow", "ask", "deny"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # from loose to strict
DEFAULT = "*"
MAX_RULES = 2_000
MAX_PATTERN_CHARS = 1_000


@dataclass(frozen=True)
class Rule:
    subject: str  # a tool, a category or DEFAULT
    pattern: str | None
    verdict: Verdict

    def __str__(self) -> str:
        said = {self.pattern: self.verdict} if self.pattern else self.verdict
        return json.dumps({self.subject: said}, ensure_ascii=False)[1:-1]


def subject_named(key: str) -> str | None:
    name = key.strip().lower()
    if name in (DEFAULT, "default"):
        return DEFAULT
    return name if name in CATEGORIES else tool_named(key)


def parse_table(table: Any) -> tuple[Rule, ...]:
    if not isinstance(table, dict):
        raise ValueError('expected an object, such as {"bash": "ask"}.')
    found = list(_entries(table))
    if faults := [each for each in found if isinstance(each, Fault)]:
        raise Faults(*faults)
    if len(found) > MAX_RULES:
        raise ValueError(f"there are more than {MAX_RULES:,} rules.")
    return tuple(each for each in found if isinstance(each, Rule))


def _entries(table: dict[str, Any]) -> Iterator[Rule | Fault]:
    seen: set[str] = set()
    for key, value in table.items():
        subject = subject_named(key)
        if subject is None:
            message = unknown(key, "tool or category", (*TOOL_NAMES, *CATEGORIES))
            yield Fault((key,), message, on_key=True)
            continue
        if subject in seen:
            yield Fault((key,), f"`{key}` is given twice.", on_key=True)
        seen.add(subject)
        if subject.startswith(("mcp__", "plugin_")):
            # As patterns, a tool and its server compete by which is narrower.
            yield _rule("mcp", subject.removeprefix("mcp__"), value, (key,))
        elif isinstance(value, dict):
            yield from _patterns(subject, value, key)
        else:
            yield _rule(subject, None, value, (key,))


def _patterns(subject: str, entries: dict[str, Any], table_key: str) -> Iterator[Rule | Fault]:
    for key, value in entries.items():
        where = (table_key, key)
        if key.lower() == "default" or (key == DEFAULT and not pattern_kind(subject)):
            yield _rule(subject, None, value, where)
        elif not pattern_kind(subject):
            yield Fault(where, f"`{table_key}` takes a verdict, and no patterns.", on_key=True)
        elif isinstance(value, list):
            if key.lower() not in VERDICTS:
                yield Fault(where, unknown(key, "verdict", VERDICTS), on_key=True)
                continue
            for index, pattern in enumerate(value):
                yield _rule(subject, pattern or "", key, (*where, index))
        elif key.lower() in VERDICTS:
            yield Fault(where, f'`{key}` takes a list of patterns, such as ["git diff *"].')
        else:
            yield _rule(subject, key, value, where)


def _rule(subject: str, pattern: Any, verdict: Any, where: Where) -> Rule | Fault:
    if pattern is not None and (fault := pattern_fault(pattern, pattern_kind(subject))):
        return Fault(where, fault, on_key=isinstance(where[-1], str))
    if isinstance(verdict, list | dict):
        return Fault(where, 'expected a verdict. A list of patterns goes under one: {"deny": […]}.')
    for known in VERDICTS:
        if str(verdict).strip().lower() == known:
            return Rule(subject, pattern and pattern.strip(), known)
    return Fault(where, unknown(verdict, "verdict", VERDICTS))


def pattern_fault(pattern: Any, kind: PatternKind | None) -> str | None:
    if not isinstance(pattern, str) or not pattern.strip() or "\0" in pattern:
        return "a pattern is a text that is not empty."
    if len(pattern) > MAX_PATTERN_CHARS:
        return f"a pattern may have {MAX_PATTERN_CHARS:,} characters."
    if pattern.startswith("!"):
        return "a pattern cannot start with `!`. Give the exception its own verdict."
    if kind == "path" and re.search(r"(?<!\\)\{[^{}]*,[^{}]*\}", pattern):
        return "as in .gitignore, braces do not expand. Write one pattern for each choice."
    return None
