"""The verdict on reading or changing one path."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from creor.config.consent import Grant
from creor.config.rules import DEFAULT, VERDICTS, Rule, Verdict
from creor.gate import tables
from creor.gate.ruling import Case, Opinion, Ruling, opinions, strictest
from creor.gate.state import GateState
from creor.gate.targets import PathTarget
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS, category_of

OUTSIDE = "external-directory"

Access = Literal["open", "protected", "read-only", "hidden"]
_ALLOWED = Ruling("allow", "Reading in the workspace and its dependencies is allowed.")
_PROTECTED = Ruling("ask", "This path controls what runs, so changing it always asks.")


class PathJudge:
    def __init__(self, standing: GateState) -> None:
        self._standing, self._places = standing, standing.places
        self._config, self._policy = standing.config, standing.settings.policy
        self._anchor = standing.config.anchor

    def target(self, path: Path) -> PathTarget:
        return PathTarget(path.as_posix(), self._standing.root, os.path.isdir(path), self._anchor)

    def reading(self, tool: str, target: PathTarget) -> Ruling:
        found = opinions(self._config, lambda rules: self._reading_rules(rules, tool, target))
        if self._places.is_out_of_reach(target.path):
            found = [
                o for o in found if o.verdict != "allow" or o.rules[0].pattern not in (None, "*")
            ]
        case = Case(target, found, self._grants("read", target), False, lambda: self._smart(target))
        ruling = case.decide(self._policy)
        if ruling.verdict == "ask" and target.inner != "":
            name = target.path if target.inner is None else target.inner
            ruling = replace(ruling, grants=(Grant(tool="read", pattern=name, exact=True),))
        ruling = self._with_place(ruling, target, reads=True)
        return self._as_original(ruling, target, lambda judge, same: judge.reading(tool, same))

    def changing(self, tool: str, target: PathTarget, *, redirected: bool = False) -> Ruling:
        """A redirection is held to `deny` and `ask` rules, and needs no `allow`."""
        policies = ("accept-edits", "full-access", "high")
        is_protected = self._is_protected(target.path)
        case = Case(
            target,
            self._changing_opinions(tool, target),
            (),
            redirected or self._policy in policies,
            lambda: Ruling("ask", "Edits ask by default.", "--auto low"),
            _PROTECTED if is_protected else None,
        )
        ruling = self._with_place(case.decide(self._policy), target, reads=False)
        return self._as_original(
            ruling, target, lambda judge, same: judge.changing(tool, same, redirected=redirected)
        )

    def entering(self, target: PathTarget, *, freely: bool = False) -> Ruling:
        """The verdict of `external_directory`. No wider rule allows in its place."""
        if target.inner is not None:
            return Ruling("allow", "The path is in the workspace.")
        subjects = (OUTSIDE, "file", DEFAULT)
        found = opinions(self._config, lambda rules: tables.winners(rules, subjects, target))
        found = [o for o in found if o.verdict == "deny" or o.rules[0].subject == OUTSIDE]
        asking = Ruling("ask", "The path is outside the workspace.", "--auto high")
        grants = self._grants(OUTSIDE, target)
        case = Case(
            target, found, grants, self._policy == "high", lambda: _ALLOWED if freely else asking
        )
        ruling = case.decide(self._policy)
        if ruling.verdict != "ask":
            return ruling
        folder = Path(target.path if target.is_folder else os.path.dirname(target.path))
        too_wide = not target.is_folder and Path.home().is_relative_to(folder)
        name = target.path if too_wide else folder.as_posix()
        return replace(ruling, grants=(Grant(tool=OUTSIDE, pattern=name, exact=True),))

    def may_find(self, tool: str, path: Path, below: Path) -> bool:
        """A search that was allowed in `below` may show what asks for no other reason."""
        text = path.as_posix()
        is_a_copy = not self._places.origin and self._places.original_of(text)
        if not (self._has_patterns or self._is_sensitive(text) or is_a_copy):
            return True
        ruling = self.reading(tool, self.target(path))
        if ruling.verdict != "ask":
            return ruling.verdict == "allow"
        return ruling.reason == self.reading(tool, self.target(below)).reason

    def access(self, path: str) -> tuple[Access, bool]:
        """What the sandbox lets a command do to a file, and whether it may be read unasked."""
        if self._places.is_out_of_reach(path):
            return "hidden", False
        access: Access = "protected" if self._is_protected(path) else "open"
        if not self._has_rules:
            return access, not self._places.may_hold_secrets(path)
        target = PathTarget(path, self._standing.root, False, self._anchor)
        inside = target.inner is not None
        reading = self.reading("read", target).verdict if inside else self._reading_outside(target)
        if reading == "deny":
            return "hidden", False
        if any(each.verdict == "deny" for each in self._changing_opinions("edit", target)):
            access = "read-only"
        if original := self._places.original_of(path):
            there, is_free = self._at_origin.access(original)
            closed = there in ("hidden", "read-only")
            return there if closed else access, is_free and reading == "allow"
        return access, reading == "allow"

    def is_out_of_reach(self, path: str) -> bool:
        return self._places.is_out_of_reach(path)

    @cached_property
    def _at_origin(self) -> "PathJudge":
        return PathJudge(self._standing.at_origin()) if self._places.origin else self

    def _as_original(
        self, ruling: Ruling, target: PathTarget, judge: "Callable[[PathJudge, PathTarget], Ruling]"
    ) -> Ruling:
        """A file's copy in a worktree is no more open than the file."""
        if not (original := self._places.original_of(target.path)):
            return ruling
        there = self._at_origin
        same = PathTarget(original, there._standing.root, target.is_folder, there._anchor)
        return max(ruling, judge(there, same), key=lambda each: VERDICTS.index(each.verdict))

    def _reading_outside(self, target: PathTarget) -> Verdict:
        """Toolchains live there, so only a pattern of its own hides a path from commands."""
        found = opinions(self._config, lambda rules: tables.for_tool(rules, "read", target))
        denied = [o.rules[0].pattern for o in found if o.verdict == "deny"]
        denied += [pattern for _, pattern in self._denied if target.matches(pattern, widely=True)]
        return "deny" if set(denied) - {None, "*", "**"} else "allow"

    @cached_property
    def _rules(self) -> list[Rule]:
        layers = (self._config.user, self._config.project)
        return [rule for layer in layers for rule in layer.settings.permissions]

    @cached_property
    def _denied(self) -> list[tuple[Path, str]]:
        layers = (self._config.user, self._config.project)
        return [(o.path, p) for o in layers for p in o.settings.sandbox.filesystem.denied_paths]

    @cached_property
    def patterns(self) -> list[Rule]:
        """Every rule about paths that has a pattern."""
        subjects = ("read", "edit", "file")
        rules = [rule for rule in self._rules if rule.pattern and rule.subject in subjects]
        return rules + [Rule("read", pattern, "deny") for _, pattern in self._denied]

    @cached_property
    def _has_patterns(self) -> bool:
        others = (r for r in self._rules if r.subject not in (*SHELLS, "shell", *EDITING_TOOLS))
        return bool(self._denied) or any(rule.pattern for rule in others)

    @cached_property
    def _has_rules(self) -> bool:
        subjects = ("read", "edit", "file", DEFAULT)
        return bool(self._denied) or any(rule.subject in subjects for rule in self._rules)

    def _is_sensitive(self, path: str) -> bool:
        return self._places.may_hold_secrets(path) or self._places.is_out_of_reach(path)

    def _is_protected(self, path: str) -> bool:
        # As a file or a link, these would lead to other hooks and rules.
        can_point = os.path.basename(path).lower() in (".git", ".creor")
        return can_point or self._places.is_protected(path) or self._places.is_out_of_reach(path)

    def _reading_rules(
        self, rules: Sequence[Rule], tool: str, target: PathTarget
    ) -> tables.Winners:
        own: tables.Winners = ()
        if tool in EDITING_TOOLS:  # its `ask` is for the change, which the review covers
            own = tables.standing_in(rules, tool, "edit", target)
            own = own if tables.strictness(own) == 0 else ()
        elif tool != "read":
            category = category_of(tool)
            own = tables.winners(rules, (tool, *[category] * (category != "file")), target)
        return tables.for_reading(rules, own, target, target.is_folder)

    def _changing_opinions(self, tool: str, target: PathTarget) -> list[Opinion]:
        return opinions(self._config, lambda rules: tables.standing_in(rules, tool, "edit", target))

    def _grants(self, tool: str, target: PathTarget) -> list[Grant]:
        """A folder's grant opens all below it; a reading grant is for one path."""
        return [
            grant
            for grant in self._standing.grants
            if grant.tool == tool
            if grant.pattern in (target.path, target.inner)
            or (tool == OUTSIDE and target.path.startswith(grant.pattern.rstrip("/") + "/"))
        ]

    def _smart(self, target: PathTarget) -> Ruling:
        if not self._is_sensitive(target.path):
            return _ALLOWED
        name = target.inner or target.path
        return Ruling("ask", "The path may hold secrets.", f"{Rule('read', name, 'allow')}")

    def _with_place(self, ruling: Ruling, target: PathTarget, *, reads: bool) -> Ruling:
        for file, pattern in self._denied:
            if target.matches(pattern, widely=True):
                return Ruling("deny", f'"denied_paths": ["{pattern}"] in {file}.')
        if target.inner is not None:
            return ruling
        if self._places.origin and Path(target.path).is_relative_to(self._places.origin):
            return Ruling("deny", "The session is in a worktree, and this path is outside it.")
        freely = reads and self._places.is_dependency(target.path)
        return strictest([ruling, self.entering(target, freely=freely)])
