"""Gets a `local/` model ready: its download, once the user agrees, and then its server."""

from collections.abc import Callable
from urllib.parse import urlsplit

from creor.agent.state.project import Project
from creor.agent.state.questions import ask_question
from creor.protocol.approvals import Approval
from creor.protocol.events import Activity, Event
from creor.protocol.host import Asker
from creor.providers.base import Endpoint, ModelSetupError
from creor.providers.local.download import download, look_up
from creor.providers.local.files import locate
from creor.providers.local.server import CONTEXT_TOKENS, find_llama_server


async def serve_local_model(
    project: Project,
    endpoint: Endpoint,
    *,
    context_tokens: int | None,
    asker: Asker | None,
    show: Callable[[Event], None],
) -> Endpoint:
    """Return the endpoint of a running server that has loaded the model."""
    tokens = context_tokens or CONTEXT_TOKENS
    file = locate(endpoint.model, project.home)

    def report(text: str) -> None:
        show(Activity(text=text))

    if file.url and not file.path.exists():
        find_llama_server(project.root)  # If it is missing, fail before downloading gigabytes.
        if not asker:
            raise ModelSetupError(f"Get the model first: `creor download {endpoint.name}`.")
        offer = await look_up(file.url)
        approval = Approval(
            kind="download",
            title=f"Download {file.path.stem} ({offer.size_text})?",
            detail=f"From {urlsplit(file.url).netloc}, into {file.path.parent}",
            reason="It runs on this machine, with no key. It is far weaker than a hosted model.",
        )
        if not (await ask_question(asker, approval)).allowed:
            raise ModelSetupError("Nothing was downloaded. Choose another model.")
        await download(offer, file.path, report)
    if not project.local_server.serves(file.path, tokens):
        report(f"Loading {file.path.stem}…")
    return await project.local_server.serve(endpoint, file.path, tokens)
