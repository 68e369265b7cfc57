"""What an editor's workspace folders share."""

from pathlib import Path

from creor.config.home import find_home
from creor.lsp.client.diagnostics import DiagnosticsPublisher
from creor.lsp.client.documents import Documents
from creor.lsp.client.intelligence import ClientIntel
from creor.lsp.client.models import ClientModels
from creor.lsp.client.prompts import Prompts
from creor.lsp.rpc.connection import Connection
from creor.lsp.rpc.options import ClientOptions
from creor.providers.selection import ModelChoice


class Window:
    def __init__(self, connection: Connection, client: ClientOptions) -> None:
        self.connection, self.client, self.home = connection, client, find_home()
        self.documents = Documents(connection, can_save=client.save)
        self.diagnostics = DiagnosticsPublisher(connection)
        self.prompts = Prompts(connection, self.documents, self.diagnostics)
        self.intel = ClientIntel(connection) if client.intelligence else None
        self.lent_models = ClientModels(connection) if client.models else None
        self.model_choice = ModelChoice()
        self.has_several_folders = False
        self.trusted_folders: set[str] = set()  # the client vouched for those that it began with

    def speaker(self, root: Path) -> str:
        """How a prompt about that folder begins."""
        return "Creor" + f" in {root.name}" * self.has_several_folders
