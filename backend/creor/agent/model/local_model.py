"""Gets a `local/` model ready: its download, once the user agrees, and then its server."""

from urllib.parse import urlsplit

from creor.agent.state.turn import Turn
from creor.protocol.approvals import Approval
from creor.protocol.events import Activity
from creor.providers.base import Endpoint, ModelSetupError
from creor.providers.local.download import download, look_up
from creor.providers.local.files import locate
from creor.providers.local.server import CONTEXT_TOKENS, find_llama_server


async def served(turn: Turn, endpoint: Endpoint, context_tokens: int | None) -> Endpoint:
    project, tokens = turn.project, context_tokens or CONTEXT_TOKENS
    file = locate(endpoint.model, project.home)

    def report(text: str) -> None:
        turn.host.show(Activity(text=text))

    if file.url and not file.path.exists():
        find_llama_server(project.root)  # before the gigabytes
        if not turn.host.asker:
            raise ModelSetupError(f"Get the model first: `creor download {endpoint.name}`.")
        offer = await look_up(file.url)
        approval = Approval(
            kind="download",
            title=f"Download {file.path.stem} ({offer.size_text})?",
            detail=f"From {urlsplit(file.url).netloc}, into {file.path.parent}",
            reason="It runs on this machine, with no key. It is far weaker than a hosted model.",
        )
        if not (await turn.host.asker.ask(approval)).allowed:
            raise ModelSetupError("Nothing was downloaded. Choose another model.")
        await download(offer, file.path, report)
    if not project.local_server.serves(file.path, tokens):
        report(f"Loading {file.path.stem}…")
    return await project.local_server.serve(endpoint, file.path, tokens)
