"""Judges reading, changing or entering one path, for tools and for the sandbox."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from creor.config.consent import Grant
from creor.config.draft_places import GIT_HOOKS
from creor.config.places import GATEWAY_NAMES
from creor.config.rules import DEFAULT, VERDICTS, Rule, Verdict
from creor.gate import precedence
from creor.gate.decision import RuleMatch, decide, find_rule_matches, without_general_asks
from creor.gate.path_patterns import any_of, path_pattern
from creor.gate.ruling import Ruling, strictest
from creor.gate.state import GateState
from creor.gate.targets import PathTarget, anchorings
from creor.protocol.tool_names import EDITING_TOOLS, SHELLS

EXTERNAL_DIRECTORY = "external-directory"
ANY_NAME = "\1"  # This stands for whatever a folder may come to hold.

# This is what the sandbox lets a command do to a file. Changing a protected file needs approval.
FileAccess = Literal["open", "protected", "read-only", "hidden"]

_POLICIES_THAT_ALLOW_EDITS = ("accept-edits", "full-access", "high")
_READING_IS_ALLOWED = Ruling("allow", "Reading in the workspace and its dependencies is allowed.")
_EDITS_ASK = Ruling("ask", "Edits need approval by default.", remedy="--auto low")
_OUTSIDE_ASKS = Ruling("ask", "The path is outside the workspace.", remedy="--auto high")


class PathJudge:
    """Applies one snapshot of the rules to paths, which are absolute and have links resolved.

    `may_find` and `access` run for every file of a search or a workspace, so they skip the rules
    whenever no rule could apply.
    """

    def __init__(self, state: GateState) -> None:
        self._state = state
        self._places = state.places
        self._config = state.config
        self._policy = state.policy
        self._anchor = state.config.anchor

    @cached_property
    def basis(self) -> dict[str, object]:
        """Return all that `access` depends on. Judges with an equal basis give the same answers."""
        return {
            "places": self._places,
            "resolved places": self._places.resolved,
            "config": self._config,
            "policy": self._policy,
            "works unasked": self._state.works_unasked,
            "grants": self._path_grants,
        }

    def target(self, path: Path) -> PathTarget:
        return self._target(path.as_posix(), is_folder=os.path.isdir(path))

    def reading(self, tool: str, target: PathTarget) -> Ruling:
        """Judge reading a file, or listing or searching a folder."""
        ruling = self._reading_by_rules(tool, target)
        is_workspace_root = target.inner == ""
        if ruling.verdict == "ask" and not is_workspace_root:
            grant = Grant(tool="read", pattern=target.display_name, exact=True)
            ruling = replace(ruling, grants=(grant,))
        ruling = self._restrict_by_location(ruling, target, is_reading=True)
        if original := self._original_of(target):
            return _stricter(ruling, self._origin_judge.reading(tool, original))
        return ruling

    def may_read_but_for_location(self, path: Path) -> bool:
        """Return whether nothing stands against reading a file but that it lies outside."""
        _, is_readable_unasked = self.access(path.as_posix())
        ruling = self._reading_by_rules("read", self.target(path))
        return is_readable_unasked and ruling.verdict == "allow"

    def changing(self, tool: str, target: PathTarget, *, redirected: bool = False) -> Ruling:
        """Judge creating, editing or deleting a path.

        A command's redirection obeys `deny` and `ask` rules, but it needs no `allow` rule.
        """
        needs_no_rule = redirected or self._places.is_in_private_tmp(target.path)
        matches = self._matches_for_changing(tool, target)
        if self._state.works_unasked and target.inner is not None:
            matches = without_general_asks(matches)
        ruling = decide(
            target,
            matches=matches,
            grants=(),
            policy=self._policy,
            policy_allows=needs_no_rule or self._policy in _POLICIES_THAT_ALLOW_EDITS,
            built_in_ruling=lambda: _EDITS_ASK,
            is_protected=self.is_protected(target.path),
        )
        ruling = self._restrict_by_location(ruling, target, is_reading=False)
        if original := self._original_of(target):
            at_origin = self._origin_judge.changing(tool, original, redirected=redirected)
            return _stricter(ruling, at_origin)
        return ruling

    def entering(self, target: PathTarget, *, allow_by_default: bool = False) -> Ruling:
        """Judge the step outside the workspace, which `external_directory` rules control."""
        if target.inner is not None:
            return Ruling("allow", "The path is in the workspace.")
        if self._places.is_in_private_tmp(target.path):
            return Ruling("allow", "The path is in the sandbox's own /tmp.")
        subjects = (EXTERNAL_DIRECTORY, "file", DEFAULT)
        matches = find_rule_matches(
            self._config, lambda rules: precedence.for_subjects(rules, subjects, target)
        )
        # A wider rule can deny the step, but it cannot allow it.
        matches = [
            match
            for match in matches
            if match.verdict == "deny" or match.rule.subject == EXTERNAL_DIRECTORY
        ]
        ruling = decide(
            target,
            matches=matches,
            grants=self._matching_grants(EXTERNAL_DIRECTORY, target),
            policy=self._policy,
            policy_allows=self._policy == "high",
            built_in_ruling=lambda: _READING_IS_ALLOWED if allow_by_default else _OUTSIDE_ASKS,
        )
        if ruling.verdict == "ask":
            return replace(ruling, grants=(_grant_for_entering(target),))
        return ruling

    def may_find(self, tool: str, path: Path, below: Path) -> bool:
        """Return whether a search that was allowed in the folder `below` may show `path`.

        A path that needs approval is shown only if the folder needed it for the same reason.
        """
        text = path.as_posix()
        is_worktree_copy = not self._places.origin and self._places.original_of(text)
        may_differ_from_folder = self._has_patterns or self._is_sensitive(text) or is_worktree_copy
        if not may_differ_from_folder:
            return True
        ruling = self.reading(tool, self.target(path))
        if ruling.verdict == "ask":
            return ruling.reason == self.reading(tool, self.target(below)).reason
        return ruling.verdict == "allow"

    def access(self, path: str) -> tuple[FileAccess, bool]:
        """Return what a sandboxed command may do to a file, and whether it may be read unasked.

        Sessions share these answers, so whatever they come to depend on must be added to `basis`.
        """
        if self._places.is_out_of_reach(path):
            return "hidden", False
        access: FileAccess = "protected" if self.is_protected(path) else "open"
        if not self._has_file_rules:
            return access, not self._places.may_hold_secrets(path)

        target = self._target(path, is_folder=False)
        reading_verdict = self._verdict_on_command_reading(target)
        if reading_verdict == "deny":
            return "hidden", False
        is_readable = reading_verdict == "allow"
        if any(match.verdict == "deny" for match in self._matches_for_changing("edit", target)):
            access = "read-only"

        if original := self._places.original_of(path):
            original_access, original_is_readable = self._origin_judge.access(original)
            if original_access in ("hidden", "read-only"):
                access = original_access
            is_readable = is_readable and original_is_readable
        return access, is_readable

    def singled_out(self, folder: str, names: Collection[str]) -> set[str]:
        """Return the files of a folder that may be judged unlike `ANY_NAME` in that folder.

        This is much quicker than judging each file, and it usually returns none.
        """
        found = self._places.special_names_among(names)
        found |= self._granted_names.intersection(names)
        if not self._path_patterns:
            return found
        relative = self._target(folder, is_folder=True).from_anchor
        if relative is None or self._places.original_of(f"{folder}/{ANY_NAME}"):
            return set(names)
        prefix = f"{relative}/" if relative else ""
        if self._may_match_a_pattern(prefix + ANY_NAME):
            return set(names)
        return found | {name for name in names if self._may_match_a_pattern(prefix + name)}

    def is_out_of_reach(self, path: str) -> bool:
        """Return whether a path is among the user's credentials or Creor's own files."""
        return self._places.is_out_of_reach(path)

    def with_usual_git_folder(self, path: str) -> str:
        return self._places.with_usual_git_folder(path)

    @cached_property
    def patterns(self) -> list[Rule]:
        """Return every rule about paths that has a pattern, including `denied_paths`."""
        subjects = ("read", "edit", "file")
        rules = [rule for rule in self._rules if rule.pattern and rule.subject in subjects]
        return rules + [Rule("read", pattern, "deny") for _, pattern in self._denied_paths]

    def _target(self, path: str, *, is_folder: bool) -> PathTarget:
        return PathTarget(path, root=self._state.root, is_folder=is_folder, anchor=self._anchor)

    @cached_property
    def _origin_judge(self) -> "PathJudge":
        """Return the judge for the workspace that the worktrees were made from."""
        if self._places.origin:
            return PathJudge(self._state.at_origin())
        return self

    def _original_of(self, target: PathTarget) -> PathTarget | None:
        """Return the file of which a worktree's file is a copy. The copy is never more open."""
        original = self._places.original_of(target.path)
        if not original:
            return None
        return self._origin_judge._target(original, is_folder=target.is_folder)

    def _reading_by_rules(self, tool: str, target: PathTarget) -> Ruling:
        matches = find_rule_matches(
            self._config, lambda rules: precedence.for_reading(rules, tool, target)
        )
        if self._places.is_out_of_reach(target.path):
            # A rule has to name credentials in order to allow them.
            matches = [match for match in matches if not _allows_every_path(match)]
        return decide(
            target,
            matches=matches,
            grants=self._matching_grants("read", target),
            policy=self._policy,
            policy_allows=False,
            built_in_ruling=lambda: self._built_in_reading_ruling(target),
        )

    def _restrict_by_location(
        self, ruling: Ruling, target: PathTarget, *, is_reading: bool
    ) -> Ruling:
        """Tighten a ruling if the path is in `denied_paths` or outside the workspace."""
        for file, pattern in self._denied_paths:
            if target.matches(pattern, widely=True):
                reason = f'"denied_paths": ["{pattern}"] in {file}.'
                return Ruling("deny", reason, remedy="a change to that list")
        if target.inner is not None:
            return ruling
        if self._places.origin and Path(target.path).is_relative_to(self._places.origin):
            place = "a draft's copy" if self._places.clone else "a worktree"
            return Ruling("deny", f"The session is in {place}, and this path is outside it.")
        clone = self._places.clone
        if clone and not is_reading and Path(target.path).is_relative_to(clone):
            return Ruling("deny", "A draft holds only changes in the workspace, and not above it.")
        reads_a_dependency = is_reading and self._places.is_dependency(target.path)
        return strictest([ruling, self.entering(target, allow_by_default=reads_a_dependency)])

    def _verdict_on_command_reading(self, target: PathTarget) -> Verdict:
        if target.inner is not None:
            return self.reading("read", target).verdict
        # Toolchains live outside the workspace, so only a specific pattern hides a path there.
        matches = find_rule_matches(
            self._config, lambda rules: precedence.for_tool(rules, "read", target)
        )
        denying_patterns = [match.rule.pattern for match in matches if match.verdict == "deny"]
        for _, pattern in self._denied_paths:
            if target.matches(pattern, widely=True):
                denying_patterns.append(pattern)
        if any(pattern not in (None, "*", "**") for pattern in denying_patterns):
            return "deny"
        return "allow"

    def _built_in_reading_ruling(self, target: PathTarget) -> Ruling:
        if not self._is_sensitive(target.path):
            return _READING_IS_ALLOWED
        allowing_rule = Rule("read", target.display_name, "allow")
        return Ruling("ask", "The path may hold secrets.", remedy=str(allowing_rule))

    def _matches_for_changing(self, tool: str, target: PathTarget) -> list[RuleMatch]:
        return find_rule_matches(
            self._config,
            lambda rules: precedence.for_tool_or_base(rules, tool, target, base="edit"),
        )

    def _matching_grants(self, tool: str, target: PathTarget) -> list[Grant]:
        grants = self._path_grants
        return [grant for grant in grants if grant.tool == tool and _is_granted(target, grant)]

    def _is_sensitive(self, path: str) -> bool:
        return self._places.may_hold_secrets(path) or self._places.is_out_of_reach(path)

    def is_protected(self, path: str) -> bool:
        """Return whether changing a path always needs approval, because it controls what runs."""
        is_gateway = os.path.basename(path).lower() in GATEWAY_NAMES
        if is_gateway or self._places.is_protected(path):
            return not self._is_left_to_a_drafts_review(path)
        return self._places.is_out_of_reach(path)

    def _is_left_to_a_drafts_review(self, path: str) -> bool:
        """A draft's version of a file governs nothing. Of git's files, a review has the hooks."""
        draft = self._places.draft
        if not (self._state.works_unasked and self._state.is_inside(Path(path))):
            return False
        if Path(path).is_relative_to(self._state.root / GIT_HOOKS):
            git_folder = self._state.root / ".git"  # In a linked worktree, this is a file.
            return (draft.users_version(git_folder) if draft else git_folder).is_dir()
        is_gits = ".git" in Path(path.lower()).parts
        return not is_gits and not self._places.is_out_of_reach(path)

    @cached_property
    def _rules(self) -> tuple[Rule, ...]:
        return self._config.all_rules

    @cached_property
    def _denied_paths(self) -> list[tuple[Path, str]]:
        """Return each `denied_paths` pattern, after the file that holds it."""
        return [
            (layer.path, pattern)
            for layer in (self._config.user, self._config.project)
            for pattern in layer.settings.sandbox.filesystem.denied_paths
        ]

    @cached_property
    def _path_grants(self) -> list[Grant]:
        return [each for each in self._state.grants if each.tool in ("read", EXTERNAL_DIRECTORY)]

    @cached_property
    def _granted_names(self) -> set[str]:
        return {os.path.basename(grant.pattern) for grant in self._path_grants}

    @cached_property
    def _path_patterns(self) -> list[str]:
        """Return each pattern that could tell one file from another, whatever its tool."""
        shells = (*SHELLS, "shell")
        patterns = [rule.pattern for rule in self._rules if rule.subject not in shells]
        patterns += [pattern for _, pattern in self._denied_paths]
        return [pattern for pattern in patterns if pattern and pattern not in ("*", "**")]

    @cached_property
    def _may_match_a_pattern(self) -> Callable[[str], bool]:
        forms = [anchorings(pattern, self._anchor).inside for pattern in self._path_patterns]
        return any_of(path_pattern(form, ignore_case=True) for form in forms if form)

    @cached_property
    def _has_patterns(self) -> bool:
        """Return whether any pattern could apply to reading a path."""
        if self._denied_paths:
            return True
        unrelated_subjects = (*SHELLS, "shell", *EDITING_TOOLS)
        return any(rule.pattern for rule in self._rules if rule.subject not in unrelated_subjects)

    @cached_property
    def _has_file_rules(self) -> bool:
        """Return whether any rule could restrict what a command does to a file."""
        if self._denied_paths:
            return True
        return any(rule.subject in ("read", "edit", "file", DEFAULT) for rule in self._rules)


def _allows_every_path(match: RuleMatch) -> bool:
    return match.verdict == "allow" and match.rule.pattern in (None, "*")


def _stricter(first: Ruling, second: Ruling) -> Ruling:
    """Return the ruling with the stricter verdict, or `first` on a tie."""
    return max(first, second, key=lambda ruling: VERDICTS.index(ruling.verdict))


def _is_granted(target: PathTarget, grant: Grant) -> bool:
    """Match a grant. A reading grant is for one path, and a folder's grant opens all below it."""
    if grant.pattern in (target.path, target.inner):
        return True
    if grant.tool == EXTERNAL_DIRECTORY:
        return target.path.startswith(grant.pattern.rstrip("/") + "/")
    return False


def _grant_for_entering(target: PathTarget) -> Grant:
    """Offer a file's whole folder, unless that would open the user's entire home folder."""
    if target.is_folder:
        granted_path = Path(target.path).as_posix()
    else:
        folder = Path(os.path.dirname(target.path))
        holds_home = Path.home().is_relative_to(folder)
        granted_path = target.path if holds_home else folder.as_posix()
    return Grant(tool=EXTERNAL_DIRECTORY, pattern=granted_path, exact=True)
