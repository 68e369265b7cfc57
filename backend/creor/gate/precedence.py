"""Finds which rules of one creor.json win for a target. The order of the rules never matters."""

from collections.abc import Sequence

from creor.config.rules import DEFAULT, VERDICTS, Rule
from creor.gate.targets import PathTarget, Target
from creor.protocol.tool_names import EDITING_TOOLS, category_of

# These rules share one verdict, and the narrowest is first. The tuple is empty if no rule applies.
WinningRules = tuple[Rule, ...]


def is_narrower(pattern: str, other: str, target: Target) -> bool:
    """Return whether `other` covers `pattern`, while `pattern` does not cover `other`."""
    return target.covers(other, pattern) and not target.covers(pattern, other)


def for_subjects(rules: Sequence[Rule], subjects: Sequence[str], target: Target) -> WinningRules:
    """Return the winners among the rules for `subjects`, which are tools or categories.

    A rule with a matching pattern beats every rule without a pattern. Among the rules without a
    pattern, the one whose subject comes first in `subjects` wins.
    """
    relevant = [rule for rule in rules if rule.subject in subjects]
    if winners := _winning_patterns(relevant, target):
        return winners
    plain = [rule for rule in relevant if rule.pattern is None]
    plain.sort(key=lambda rule: (subjects.index(rule.subject), -VERDICTS.index(rule.verdict)))
    return tuple(plain[:1])


def _winning_patterns(rules: Sequence[Rule], target: Target) -> WinningRules:
    """Return the strictest matching rules to which no narrower, looser rule makes an exception.

    Only a looser rule can displace another, so adding a `deny` can never loosen a verdict.
    """
    matching = [
        (rule, rule.pattern)
        for rule in rules
        if rule.pattern and target.matches(rule.pattern, widely=rule.verdict != "allow")
    ]
    for verdict in reversed(VERDICTS):
        looser_verdicts = VERDICTS[: VERDICTS.index(verdict)]
        looser_patterns = [pattern for rule, pattern in matching if rule.verdict in looser_verdicts]
        winners = []
        for rule, pattern in matching:
            if rule.verdict != verdict:
                continue
            has_exception = any(is_narrower(looser, pattern, target) for looser in looser_patterns)
            if not has_exception:
                winners.append(rule)
        if winners:
            winners.sort(key=lambda rule: (-len(rule.pattern or ""), str(rule)))
            return tuple(winners)
    return ()


def for_tool(rules: Sequence[Rule], tool: str, target: Target) -> WinningRules:
    """Return the winners among the rules for a tool, for its category, and the catch-all rule."""
    return for_subjects(rules, (tool, category_of(tool), DEFAULT), target)


def for_tool_or_base(
    rules: Sequence[Rule], tool: str, target: Target, *, base: str
) -> WinningRules:
    """Return the winners for a tool that inherits the rules of `base`, which is edit or bash.

    The base's rules apply where the tool has none of its own. A pattern of the base applies in any
    case, so the tool's own rule can tighten it but cannot loosen it.
    """
    base_rules = for_tool(rules, base, target)
    if tool == base:
        return base_rules
    own_rules = for_subjects(rules, (tool,), target)
    if not own_rules:
        return base_rules
    if base_rules and base_rules[0].pattern:
        return _stricter(own_rules, base_rules)
    return own_rules


def for_reading(rules: Sequence[Rule], tool: str, target: PathTarget) -> WinningRules:
    """Return the winners for a tool that reads a path.

    The rules for `read` bind every tool. The tool's own rule can tighten them but cannot lift them.
    """
    own_rules = _own_rules_for_reading(rules, tool, target)
    read_rules = for_tool(rules, "read", target)
    if target.is_folder and _restricts_every_path(read_rules) and _allows_some_paths(rules):
        read_rules = ()  # A folder may be searched for the files that are allowed.

    if _restricts(own_rules):
        return _stricter(own_rules, read_rules)
    if own_rules and _restricts(read_rules):
        # The tool's own `allow` does lift a general rule, such as `"*": "deny"`.
        is_about_reading = read_rules[0].subject == "read" or bool(read_rules[0].pattern)
        if not is_about_reading:
            return ()
    return read_rules


def _own_rules_for_reading(rules: Sequence[Rule], tool: str, target: Target) -> WinningRules:
    if tool in EDITING_TOOLS:
        # An editing tool's `ask` or `deny` is about the change, which is judged separately.
        winners = for_tool_or_base(rules, tool, target, base="edit")
        return () if _restricts(winners) else winners
    if tool == "read":
        return ()
    subjects = [tool]
    category = category_of(tool)
    if category != "file":  # The rules for `read` already include this category.
        subjects.append(category)
    return for_subjects(rules, subjects, target)


def _restricts(winners: WinningRules) -> bool:
    """Return whether the verdict is `ask` or `deny`."""
    return bool(winners) and winners[0].verdict != "allow"


def _restricts_every_path(winners: WinningRules) -> bool:
    return _restricts(winners) and winners[0].pattern in (None, "*", "**")


def _allows_some_paths(rules: Sequence[Rule]) -> bool:
    reading_rules = (rule for rule in rules if rule.subject in ("read", "file"))
    return any(rule.pattern and rule.verdict == "allow" for rule in reading_rules)


def _stricter(first: WinningRules, second: WinningRules) -> WinningRules:
    """Return the rules with the stricter verdict, or `first`, which is not empty, on a tie."""
    if second and VERDICTS.index(second[0].verdict) > VERDICTS.index(first[0].verdict):
        return second
    return first
