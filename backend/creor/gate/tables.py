"""Which rule of one file wins. The order of the rules never matters."""

from collections.abc import Sequence

from creor.config.rules import DEFAULT, VERDICTS, Rule
from creor.gate.targets import Target
from creor.protocol.tool_names import category_of

Winners = tuple[Rule, ...]  # of one verdict, the narrowest first; none where the file is silent


def strictness(winners: Winners) -> int:
    return VERDICTS.index(winners[0].verdict) if winners else -1


def is_narrower(one: str, other: str, target: Target) -> bool:
    return target.covers(other, one) and not target.covers(one, other)


def winners(rules: Sequence[Rule], subjects: Sequence[str], target: Target) -> Winners:
    """Patterns beat plain rules, and of those the first of `subjects` wins."""
    own = [rule for rule in rules if rule.subject in subjects]
    matching = [
        (rule, rule.pattern)
        for rule in own
        if rule.pattern and target.matches(rule.pattern, widely=rule.verdict != "allow")
    ]
    # Only a looser rule can displace one, so that adding a `deny` can never loosen.
    for level, verdict in reversed(list(enumerate(VERDICTS))):
        looser = [pattern for rule, pattern in matching if rule.verdict in VERDICTS[:level]]
        standing = [
            rule
            for rule, pattern in matching
            if rule.verdict == verdict and not any(is_narrower(p, pattern, target) for p in looser)
        ]
        if standing:
            return tuple(sorted(standing, key=lambda rule: (-len(rule.pattern or ""), str(rule))))
    plain = [rule for rule in own if rule.pattern is None]
    plain.sort(key=lambda rule: (subjects.index(rule.subject), -VERDICTS.index(rule.verdict)))
    return tuple(plain[:1])


def for_tool(rules: Sequence[Rule], tool: str, target: Target) -> Winners:
    return winners(rules, (tool, category_of(tool), DEFAULT), target)


def standing_in(rules: Sequence[Rule], tool: str, base: str, target: Target) -> Winners:
    """`base` (edit or bash) speaks where `tool` has no rule, and its patterns always bind."""
    shared = for_tool(rules, base, target)
    if tool == base or not (own := winners(rules, (tool,), target)):
        return shared
    return max(own, shared, key=strictness) if shared and shared[0].pattern else own


def for_reading(rules: Sequence[Rule], own: Winners, target: Target, is_folder: bool) -> Winners:
    """`own` is the reading tool's rule. It can add to `read`'s, and cannot lift it."""
    shared = for_tool(rules, "read", target)
    is_general = bool(shared) and shared[0].pattern in (None, "*", "**")
    if is_folder and is_general and strictness(shared) > 0:
        # Where some files are allowed, a folder can be searched for them.
        allows = (r for r in rules if r.subject in ("read", "file") and r.verdict == "allow")
        if any(rule.pattern for rule in allows):
            shared = ()
    if strictness(own) > 0:
        return max(own, shared, key=strictness)
    is_about_reading = bool(shared) and (shared[0].subject == "read" or bool(shared[0].pattern))
    return () if own and strictness(shared) > 0 and not is_about_reading else shared
