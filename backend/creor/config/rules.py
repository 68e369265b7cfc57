"""Parses the `permissions` table of creor.json into a flat list of rules.

An entry has one of three forms, and the last two can be mixed:

    "bash": "ask"
    "bash": {"git diff *": "allow", "default": "ask"}
    "bash": {"allow": ["git diff *"], "deny": ["rm *"]}
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from creor.config.faults import Fault, FaultsError, repeated_key, unknown
from creor.config.outline import KeyPath
from creor.protocol.tool_names import CATEGORIES, TOOL_NAMES, pattern_kind, tool_named
from creor.protocol.tool_traits import PatternKind

Verdict = Literal["allow", "ask", "deny"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # They are ordered from loose to strict.
DEFAULT = "*"  # This is the subject of the catch-all rule.
MAX_RULES = 2_000
MAX_PATTERN_CHARS = 1_000


@dataclass(frozen=True)
class Rule:
    subject: str  # This is a tool, a category of tools, or DEFAULT.
    pattern: str | None
    verdict: Verdict

    def __str__(self) -> str:
        """Return the rule as it would be written in creor.json."""
        value = {self.pattern: self.verdict} if self.pattern else self.verdict
        in_braces = json.dumps({self.subject: value}, ensure_ascii=False)
        return in_braces[1:-1]

    @property
    def scope(self) -> str:
        """Say in words what the rule is about, such as `bash for “rm *”`."""
        subject = "everything else" if self.subject == DEFAULT else self.subject
        return f"{subject} for “{self.pattern}”" if self.pattern else subject


def subject_named(key: str) -> str | None:
    """Return the subject that a key of the table stands for, or None if it is unknown."""
    name = key.strip().lower()
    if name in (DEFAULT, "default"):
        return DEFAULT
    if name in CATEGORIES:
        return name
    return tool_named(key)


def parse_table(table: Any) -> tuple[Rule, ...]:
    if not isinstance(table, dict):
        raise ValueError('This must be an object, such as {"bash": "ask"}.')
    entries = list(_parse_entries(table))
    faults = [entry for entry in entries if isinstance(entry, Fault)]
    if faults:
        raise FaultsError(*faults)
    if len(entries) > MAX_RULES:
        raise ValueError(f"There are more than {MAX_RULES:,} rules. Use fewer, wider patterns.")
    return tuple(entry for entry in entries if isinstance(entry, Rule))


def _parse_entries(table: dict[str, Any]) -> Iterator[Rule | Fault]:
    seen: set[str] = set()
    for key, value in table.items():
        key_path = (key,)
        subject = subject_named(key)
        if subject is None:
            message = unknown(key, "tool or category", (*TOOL_NAMES, *CATEGORIES))
            yield Fault(key_path, message, on_key=True)
            continue
        if subject in seen:
            yield Fault(key_path, repeated_key(key), on_key=True)
        seen.add(subject)
        if subject.startswith(("mcp__", "plugin_")):
            # These become patterns, so that the narrower of a tool's and its server's rule wins.
            name = subject.removeprefix("mcp__")
            yield _parse_rule("mcp", pattern=name, verdict=value, key_path=key_path)
        elif isinstance(value, dict):
            yield from _parse_patterns(subject, value, table_key=key)
        else:
            yield _parse_rule(subject, pattern=None, verdict=value, key_path=key_path)


def _parse_patterns(
    subject: str, entries: dict[str, Any], *, table_key: str
) -> Iterator[Rule | Fault]:
    takes_patterns = bool(pattern_kind(subject))
    for key, value in entries.items():
        key_path = (table_key, key)
        is_wildcard_default = key == DEFAULT and not takes_patterns
        if key.lower() == "default" or is_wildcard_default:
            yield _parse_rule(subject, pattern=None, verdict=value, key_path=key_path)
        elif not takes_patterns:
            message = f'`{table_key}` does not take patterns. Give it "allow", "ask" or "deny".'
            yield Fault(key_path, message, on_key=True)
        elif isinstance(value, list):
            if key.lower() not in VERDICTS:
                yield Fault(key_path, unknown(key, "permission", VERDICTS), on_key=True)
                continue
            for index, pattern in enumerate(value):
                # A null becomes an empty pattern, which is refused. None would mean "no pattern".
                yield _parse_rule(
                    subject, pattern=pattern or "", verdict=key, key_path=(*key_path, index)
                )
        elif key.lower() in VERDICTS:
            yield Fault(key_path, f'`{key}` takes a list of patterns, such as ["git diff *"].')
        else:
            yield _parse_rule(subject, pattern=key, verdict=value, key_path=key_path)


def _parse_rule(subject: str, *, pattern: Any, verdict: Any, key_path: KeyPath) -> Rule | Fault:
    if pattern is not None:
        if problem := pattern_problem(pattern, pattern_kind(subject)):
            pattern_is_a_key = isinstance(key_path[-1], str)
            return Fault(key_path, problem, on_key=pattern_is_a_key)
        pattern = pattern.strip()
    if isinstance(verdict, list | dict):
        message = (
            'This must be "allow", "ask" or "deny". Put a list of patterns under one of those'
            ' words, as in {"deny": ["rm *"]}.'
        )
        return Fault(key_path, message)
    for known_verdict in VERDICTS:
        if str(verdict).strip().lower() == known_verdict:
            return Rule(subject, pattern, known_verdict)
    return Fault(key_path, unknown(verdict, "permission", VERDICTS))


def pattern_problem(pattern: Any, kind: PatternKind | None) -> str | None:
    """Return why a pattern cannot be used, or None if it can."""
    if not isinstance(pattern, str) or not pattern.strip():
        return "A pattern must be a string that is not empty."
    if "\0" in pattern:
        return "A pattern cannot contain a NUL character. Remove it."
    if len(pattern) > MAX_PATTERN_CHARS:
        return f"This pattern has over {MAX_PATTERN_CHARS:,} characters. Make it shorter."
    if pattern.startswith("!"):
        return "A pattern cannot start with `!`. Write the exception as a rule of its own."
    if kind == "path" and re.search(r"(?<!\\)\{[^{}]*,[^{}]*\}", pattern):
        return "As in .gitignore, braces do not expand. Write one pattern for each choice."
    return None
