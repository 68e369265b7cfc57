"""The `codesearch` tool, which finds definitions by a description of what they do."""

import asyncio

from pydantic import Field

from creor.intel.problems import LINE_CHARS
from creor.intel.search.chunks import words
from creor.intel.search.index import terms_of
from creor.intel.search.store import Hit
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, ReadPath
from creor.tools.base import Context, Params, ReadingTool
from creor.tools.files.listing import existing_folder, footnotes, search_target
from creor.tools.result import Result
from creor.util.text import plural
from creor.workspace.files.lines import split_lines, without_ending
from creor.workspace.files.workspace import Workspace

_EXCERPT_LINES = 6
_OPENING_LINES = 2
_STEM_CHARS = 5  # Words that start with the same letters count as one, like parse and parser.


class CodeSearchParams(Params):
    query: str = Field(max_length=1_000, description="A few words on what the code does")
    path: str = "."
    limit: int = Field(10, ge=1, le=50)


class CodeSearch(ReadingTool[CodeSearchParams]):
    name = "codesearch"
    title = "Search code"
    description = "Find the definitions that fit a description, when you do not know their names."
    limits = "It gives up to 50 results, and searches only the workspace."
    params = CodeSearchParams

    def effects(self, params: CodeSearchParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.path))]

    def target(self, params: CodeSearchParams, effects: list[Effect], workspace: Workspace) -> str:
        return search_target(params.query, params.path)

    async def run(self, params: CodeSearchParams, context: Context) -> Result:
        return await asyncio.to_thread(_search, params, context)


def _search(params: CodeSearchParams, context: Context) -> Result:
    workspace = context.workspace
    intel = context.intel
    folder = existing_folder(workspace.resolve(params.path), workspace)
    if not folder.is_relative_to(workspace.root):
        raise CreorError("Only the workspace is indexed. Use grep to search outside it.")
    terms = terms_of(params.query)
    if not terms:
        raise CreorError("The query holds no word. To search for punctuation, use grep.")

    def is_readable(hit: Hit) -> bool:
        return context.may_read(workspace.root / hit.path, folder)

    subfolder = "" if folder == workspace.root else workspace.display(folder)
    hits, index_gaps, withheld = intel.intelligence.index.search(
        params.query, subfolder, intel.gate, is_readable, params.limit
    )
    file_names = {hit.path for hit in hits}
    texts = {name: intel.text(workspace.root / name) or "" for name in file_names}
    lines = [_excerpt(hit, texts[hit.path], terms) for hit in hits]
    if not lines:
        lines.append("Nothing matches.")
    lines += [f"[{gap}]" for gap in index_gaps]
    lines += footnotes(withheld=withheld)
    summary = plural(len(hits), "result")
    if index_gaps:
        summary += " so far"
    return Result("\n".join(lines), summary)


def _excerpt(hit: Hit, text: str, terms: list[str]) -> str:
    """Show a definition's opening lines, and the lines that have most of the query's words."""
    hit_lines = split_lines(text)[hit.first_line - 1 : hit.last_line]
    lines = dict(enumerate(hit_lines, hit.first_line))
    query_stems = {term[:_STEM_CHARS] for term in terms}

    def relevance(number: int) -> tuple[bool, int]:
        is_opening = number < hit.first_line + _OPENING_LINES
        stems = {word[:_STEM_CHARS] for word in words(lines[number][:LINE_CHARS])}
        return is_opening, len(stems & query_stems)

    nonblank = [number for number, line in lines.items() if line.strip()]
    most_relevant = sorted(nonblank, key=relevance, reverse=True)[:_EXCERPT_LINES]
    heading = f"{hit.path}:{hit.first_line}-{hit.last_line} {hit.name}".rstrip()
    rows = [
        f"{number}\t{without_ending(lines[number])[:LINE_CHARS]}"
        for number in sorted(most_relevant)
    ]
    return "\n".join([heading, *rows])
