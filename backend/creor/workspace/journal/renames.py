"""Finds the renames among a command's steps, which show only as deletions and creations."""

from collections import defaultdict

from creor.workspace.files.lines import changed_spans, split_lines
from creor.workspace.journal.store import Journal, Step, is_folder

# Comparing the text of each deleted file with each new one takes time in their product.
_MAX_COMPARISONS = 400
_MAX_COMPARED_BYTES = 2**18


def with_renames(journal: Journal, steps: list[Step]) -> list[Step]:
    """Join each deletion with the creation of the same, or mostly the same, file."""
    deletions = [step for step in steps if step.after is None and not is_folder(step.before)]
    creations = [step for step in steps if step.before is None and not is_folder(step.after)]
    if not deletions or not creations:
        return steps
    pairs = _identical_pairs(deletions, creations)
    paired = {step.number for pair in pairs for step in pair}
    pairs += _similar_pairs(
        journal,
        [step for step in deletions if step.number not in paired],
        [step for step in creations if step.number not in paired],
    )
    paired = {step.number for pair in pairs for step in pair}
    renames = [
        creation._replace(
            before=deletion.before,
            moved_from=deletion.path,
            number=max(deletion.number, creation.number),
        )
        for deletion, creation in pairs
    ]
    return [step for step in steps if step.number not in paired] + renames


def _identical_pairs(deletions: list[Step], creations: list[Step]) -> list[tuple[Step, Step]]:
    """Pair equal versions of the same name first, since many files may be alike or empty."""
    pairs = []
    for needs_same_name in (True, False):
        sources: defaultdict[tuple[str | None, str], list[Step]] = defaultdict(list)
        for step in reversed(deletions):
            sources[step.before, step.path.name if needs_same_name else ""].append(step)
        unpaired = []
        for step in creations:
            if candidates := sources[step.after, step.path.name if needs_same_name else ""]:
                pairs.append((candidates.pop(), step))
            else:
                unpaired.append(step)
        creations = unpaired
        deletions = sorted(step for candidates in sources.values() for step in candidates)
    return pairs


def _similar_pairs(
    journal: Journal, deletions: list[Step], creations: list[Step]
) -> list[tuple[Step, Step]]:
    """As git does, take two files for one if more than half of their lines are the same."""
    if not 0 < len(deletions) * len(creations) <= _MAX_COMPARISONS:
        return []
    old_lines = {step: _lines(journal, step.before) for step in deletions}
    pairs = []
    for creation in creations:
        new_lines = _lines(journal, creation.after)
        scores = {step: _similarity(lines, new_lines) for step, lines in old_lines.items()}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] > 0.5:
            pairs.append((best, creation))
            del old_lines[best]
    return pairs


def _lines(journal: Journal, version: str | None) -> list[str]:
    content = journal.get(version)
    if content is None or content.kind != "file" or len(content.data) > _MAX_COMPARED_BYTES:
        return []
    return split_lines(content.data.decode("latin-1"))


def _similarity(old: list[str], new: list[str]) -> float:
    if not old or not new:
        return 0
    removed = sum(span.old_end - span.old_start for span in changed_spans(old, new))
    return (len(old) - removed) / max(len(old), len(new))
