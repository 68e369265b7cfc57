"""Finds the text that an edit names. Line ends and whitespace are forgiven; nothing else is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from creor.protocol.base import CreorError
from creor.workspace.files.lines import bare, end_like, ending, ending_near, split_lines, with_lf

_LISTED_PLACES = 10
# Spaces inside a quoted string are text, so those are kept.
_QUOTED_OR_SPACE = re.compile(r"""("[^"]*"|'[^']*')|[ \t]+""")


def squeeze(line: str) -> str:
    return _QUOTED_OR_SPACE.sub(lambda found: found[1] or " ", line.strip(" \t\r\n"))


def find_runs(lines: Sequence[str], wanted: Sequence[str], form: Callable[[str], str]) -> list[int]:
    """Every index at which `wanted` stands in `lines`, comparing their `form`."""
    haystack, needle = ("\n" + "".join(form(x) + "\n" for x in side) for side in (lines, wanted))
    found, line, position = list[int](), 0, 0
    while len(found) < 10_000 and (at := haystack.find(needle, position + bool(found))) >= 0:
        line += haystack.count("\n", position, at)
        found.append(line)
        position = at
    return found


def replace_text(text: str, old: str, new: str, *, everywhere: bool) -> str:
    old, new = with_lf(old), with_lf(new)
    if old == new:
        raise CreorError("old_string and new_string are the same, so nothing would change.")
    if not old:
        if text:
            raise CreorError("old_string is empty. Quote the text to replace, or use write.")
        return new
    lines, plain = split_lines(text), with_lf(text)
    starts = [0, *accumulate(len(with_lf(line)) for line in lines)]
    # Overlapping matches are ambiguous too, unless all are to be replaced.
    step, offsets = len(old) if everywhere else 1, list[int]()
    at = plain.find(old)
    while at >= 0 and (everywhere or len(offsets) < 1000):
        offsets.append(at)
        at = plain.find(old, at + step)
    if len(offsets) > 1 and not everywhere:
        raise ambiguous([bisect_right(starts, offset) - 1 for offset in offsets], "replace_all")
    if offsets and not (len(offsets) == 1 and _cuts_indentation(plain, offsets[0], old, new)):
        return _splice(lines, starts, offsets, len(old), new)
    return _replace_loosely(lines, old, new)


def _cuts_indentation(plain: str, offset: int, old: str, new: str) -> bool:
    """A whole line quoted with too little indentation: its new lines need the rest of it."""
    lead = plain[plain.rfind("\n", 0, offset) + 1 : offset]
    end = offset + len(old)
    whole_line = old.endswith("\n") or plain[end : end + 1] in ("\n", "")
    later = [line for line in new.split("\n")[1:] if line.strip()]
    if not (lead.isspace() and whole_line and later) or "\n" in old.rstrip("\n"):
        return False
    return old[0] in " \t" and not later[0].startswith(lead + indent_of(old))


def _splice(lines: list[str], starts: list[int], offsets: list[int], length: int, new: str) -> str:
    """`starts` and `offsets` count a CRLF as one character."""
    text, real_starts = "".join(lines), [0, *accumulate(map(len, lines))]

    def place(offset: int) -> tuple[int, int]:
        line = bisect_right(starts, offset) - 1
        return line, real_starts[line] + offset - starts[line]

    pieces, position, added = list[str](), 0, split_lines(new)
    for offset in offsets:
        (_, start), (last_line, end) = place(offset), place(offset + length)
        replaced = split_lines(text[start:end])
        pieces += [text[position:start], *end_like(added, replaced, ending_near(lines, last_line))]
        position = end
    return "".join(pieces) + text[position:]


def _replace_loosely(lines: list[str], old: str, new: str) -> str:
    wanted = split_lines(old)
    places = find_runs(lines, wanted, squeeze) if old.strip() else []
    if not places:
        raise not_found(lines, wanted)
    if len(places) > 1:
        raise ambiguous(places, "")
    first, last = places[0], places[0] + len(wanted)
    found = lines[first:last]
    later = [(a, b) for a, b in zip(wanted[1:], found[1:], strict=True) if a.strip()]
    if later and not indent_of(old) and all(indent_of(a) == indent_of(b) for a, b in later):
        # The quote starts after its first line's indentation, and so does the new text.
        lead = indent_of(found[0])
        wanted[0], new = lead + wanted[0], lead * (new[:1] not in " \t\n") + new
    if not old.endswith("\n") and ending(found[-1]):
        new += "\n"
    elif not ending(found[-1]):
        new = new.removesuffix("\n")
    replacement = end_like(adapt(split_lines(new), wanted, found), found, ending_near(lines, first))
    return "".join(lines[:first] + replacement + lines[last:])


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def adapt(new: list[str], quoted: Sequence[str], found: Sequence[str]) -> list[str]:
    """`new` was written to suit `quoted`; make it suit `found`, the same lines in the file."""
    pairs = list(zip(quoted, found, strict=True))
    as_in_file = {bare(theirs): bare(ours) for theirs, ours in reversed(pairs) if theirs.strip()}
    indents = {
        indent_of(theirs): indent_of(ours) for theirs, ours in reversed(pairs) if ours.strip()
    }
    if all(theirs == ours for theirs, ours in indents.items()):
        indents = {}
    unit, their_unit = _unit([*indents.values()]), _unit([*indents, *map(indent_of, new)])

    def adapted(line: str) -> str:
        if bare(line) in as_in_file:
            return as_in_file[bare(line)] + ending(line)
        if not line.strip() or not indents:
            return line
        indent = indent_of(line)
        nearest = min(indents, key=lambda known: abs(len(known) - len(indent)))
        levels, rest = divmod(len(indent) - len(nearest), len(their_unit))
        base = indents[nearest]
        base = (
            base + unit * levels if levels >= 0 else base[: max(len(base) + len(unit) * levels, 0)]
        )
        return base + " " * rest + line[len(indent) :]

    if len(indents) == 1 and "\t" not in unit + their_unit:
        unit = their_unit  # one line shows a shift, not another width
    return [adapted(line) for line in new]


def _unit(indents: list[str]) -> str:
    """One level of indentation, going by the smallest step between these."""
    if any("\t" in indent for indent in indents):
        return "\t"
    widths = sorted({len(indent) for indent in indents})
    steps = [wider - narrower for narrower, wider in pairwise(widths)]
    return " " * min(
        [step for step in steps if step > 1] or [width for width in widths if width] or [4]
    )


def ambiguous(indexes: list[int], option: str) -> CreorError:
    listed = ", ".join(str(index + 1) for index in indexes[:_LISTED_PLACES])
    more = ", …" if len(indexes) > _LISTED_PLACES else ""
    advice = f"Quote more of the lines around it{f', or set {option}' if option else ''}."
    return CreorError(f"The text stands in several places: lines {listed}{more}. {advice}")


def not_found(lines: Sequence[str], wanted: Sequence[str]) -> CreorError:
    from rapidfuzz import fuzz, process

    forms = [line.strip()[:200] for line in lines]
    probes = [(n, line.strip()[:200]) for n, line in enumerate(wanted) if line.strip()][:8]
    starts = {
        max(index - n, 0)
        for n, probe in probes
        for _, _, index in process.extract(probe, forms, scorer=fuzz.ratio, score_cutoff=45)
    }
    if not starts:
        return CreorError("The text is not in the file, nor anything like it. Read the file again.")
    size = min(len(wanted), 30)
    quoted = "\n".join(line.strip()[:200] for line in wanted[:size])
    best = max(sorted(starts), key=lambda n: fuzz.ratio(quoted, "\n".join(forms[n : n + size])))
    shown = range(max(best - 1, 0), min(best + size + 1, len(lines)))
    closest = "\n".join(f"{n + 1}\t{bare(lines[n])[:500]}" for n in shown)
    return CreorError(f"The text is not in the file. The closest lines are:\n{closest}")
