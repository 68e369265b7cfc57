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
from creor.workspace.files.lines import bare, split_lines
from creor.workspace.files.workspace import Workspace

_SHOWN_LINES = 6


class CodeSearchParams(Params):
    query: str = Field(max_length=1_000, description="A few words on what the code does")
    path: str = "."
    limit: int = Field(10, ge=1, le=50)


class CodeSearch(ReadingTool[CodeSearchParams]):
    name = "codesearch"
    title = "Search code"
    description = "Find the definitions that fit a description, when you do not know their names."
    limits = "50 results, from the workspace alone."
    params = CodeSearchParams

    def effects(self, params: CodeSearchParams, workspace: Workspace) -> list[Effect]:
        return [ReadPath(workspace.resolve(params.path))]

    def target(self, params: CodeSearchParams, effects: list[Effect], workspace: Workspace) -> str:
        return search_target(params.query, params.path)

    async def run(self, params: CodeSearchParams, context: Context) -> Result:
        return await asyncio.to_thread(_search, params, context)


def _search(params: CodeSearchParams, context: Context) -> Result:
    workspace, intel = context.workspace, context.intel
    folder = existing_folder(workspace.resolve(params.path), workspace)
    if not folder.is_relative_to(workspace.root):
        raise CreorError("Only the workspace is indexed. Use grep there.")
    if not (terms := terms_of(params.query)):
        raise CreorError("The query holds no word. For punctuation, use grep.")

    def is_wanted(hit: Hit) -> bool:
        return context.may_read(workspace.root / hit.path, folder)

    below = workspace.display(folder) * (folder != workspace.root)
    index = intel.intelligence.index
    hits, gaps, withheld = index.search(params.query, below, intel.gate, is_wanted, params.limit)
    texts = {name: intel.text(workspace.root / name) or "" for name in {hit.path for hit in hits}}
    shown = [_excerpt(hit, texts[hit.path], terms) for hit in hits] or ["Nothing matches."]
    notes = [f"[{gap}]" for gap in gaps] + footnotes(withheld=withheld)
    return Result("\n".join(shown + notes), plural(len(hits), "result") + " so far" * bool(gaps))


def _excerpt(hit: Hit, text: str, terms: list[str]) -> str:
    """Its first lines, and those that hold most of the query."""
    lines = dict(enumerate(split_lines(text)[hit.first_line - 1 : hit.last_line], hit.first_line))
    stems = tuple(term[:5] for term in terms)

    def worth(number: int) -> tuple[bool, int]:
        held = {word[:5] for word in words(lines[number][:LINE_CHARS])}
        return number < hit.first_line + 2, len(held.intersection(stems))

    filled = [number for number, line in lines.items() if line.strip()]
    chosen = sorted(sorted(filled, key=worth, reverse=True)[:_SHOWN_LINES])
    heading = f"{hit.path}:{hit.first_line}-{hit.last_line} {hit.name}".rstrip()
    return "\n".join([heading, *(f"{n}\t{bare(lines[n])[:LINE_CHARS]}" for n in chosen)])
