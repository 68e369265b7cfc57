"""One workspace folder, and the services that its sessions share."""

import asyncio
import copy
import sys
from dataclasses import replace
from pathlib import Path

from creor.addons.mcp.servers import McpServers
from creor.addons.memory import Memory
from creor.addons.plugins import Plugins
from creor.addons.schedules import Schedules
from creor.agent.sandboxing.language_server_sandbox import LanguageServerSandbox
from creor.config.consent import ConsentStore
from creor.config.draft_places import same_path
from creor.config.home import Home
from creor.config.layers import Config
from creor.config.live import LiveConfig
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.intel.service import CodeIntelligence
from creor.protocol.host import Editor, EditorIntel, EditorModels
from creor.providers.local.server import LocalServer
from creor.providers.selection import ModelChoice, ModelSelector
from creor.sandbox.spawning import Launch
from creor.sandbox.support import SandboxSupport, find_support, why_no_private_view
from creor.sessions.store import SessionStore
from creor.workspace.drafts.draft import Draft
from creor.workspace.drafts.recording import DraftRecorder
from creor.workspace.drafts.store import DraftStore
from creor.workspace.files.buffers import Buffers
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.survey import SharedSurveys
from creor.workspace.index.tree_index import TreeIndex
from creor.workspace.journal.claims import Claims
from creor.workspace.journal.recorder import Recorder
from creor.workspace.journal.store import Journal
from creor.workspace.landing.lander import Lander
from creor.workspace.landing.unsaved_markers import UnsavedMarkers
from creor.workspace.undo.changed_files import ChangedFiles
from creor.workspace.undo.history import History
from creor.workspace.undo.recovering import Recovery


class Project:
    """A front end makes one for each folder, and passes it to every session there."""

    def __init__(
        self,
        root: Path,
        home: Home,
        buffers: Buffers | None = None,
        editor: Editor | None = None,
        editor_intel: EditorIntel | None = None,
        editor_models: EditorModels | None = None,
        draft: Draft | None = None,
    ) -> None:
        """With a draft, the agent works in that, under the rules of the workspace at `root`."""
        self.origin = root  # This stays the workspace's root when `root` is a worktree or a clone.
        self.root = draft.root if draft else root
        self.home = draft.own_home if draft else home
        self.draft = draft
        self.editor = editor
        self.memory = Memory(home, root)
        self.schedules = Schedules(home, root)
        self.plugins = Plugins(home, root)
        self.drafts = DraftStore(home, root)
        self.mcp = McpServers(self.root, home)
        self.editor_models = editor_models
        self.local_server = LocalServer(root, home.state / "llama-server.log")
        alias = root if self.root != root else None
        self.workspace = Workspace(self.root, buffers or Buffers(), alias=alias)
        self.sessions = SessionStore(home, root)
        self.consent = ConsentStore(home, root)
        locate = draft.tree.places.users_version if draft else same_path
        self.live_config = LiveConfig(home, root, locate)
        self.journal = Journal(self.home.folder_for("undo", self.root))
        self.tree_index = TreeIndex(str(self.root))
        self.surveys = SharedSurveys(self.tree_index)
        self.recorder = Recorder(root, self.journal, home.state, self.tree_index)
        if draft:
            real_journal = Journal(home.folder_for("undo", root))
            self.recorder = DraftRecorder(
                draft.files,
                self.journal,
                real_journal=real_journal,
                state_folder=home.state,
                index=self.tree_index,
            )
        self.claims = Claims(self.home, self.journal)
        self.workspace.buffers.save_listeners.append(self.claims.claim_save)
        self._markers = UnsavedMarkers(
            home.state / "unsaved",
            self.workspace.buffers,
            except_below=draft.root if draft else None,
        )
        self.workspace.buffers.change_listeners.append(self._markers.follow)
        self.lander = Lander(
            self.workspace, self.journal, claims=self.claims, markers=self._markers, editor=editor
        )
        # An edit holds this from its write to its record, and a command during each of its two
        # snapshots. Otherwise an edit that is written but unrecorded counts as the command's.
        self.recording_lock = asyncio.Lock()
        self.history = History(self.workspace, self.journal, self.lander, self.recorder)
        self.changed_files = ChangedFiles(self.workspace, self.journal, self.history)
        self.recovery = Recovery(self.workspace, self.journal, self.history, self.recorder)
        self.intelligence = CodeIntelligence(
            self.workspace,
            self.home,
            confine=self._confine_server,
            editor=editor_intel,
            tree_index=self.tree_index,
            search_cache=draft.search_cache() if draft else None,
        )
        self._server_sandbox = LanguageServerSandbox(self.root, home, self.surveys)
        self._has_private_view: bool | None = None
        self._support: asyncio.Future[SandboxSupport] | None = None

    def in_worktree(self, root: Path) -> "Project":
        """Return a project in a git worktree that shares these rules, sessions and undo journal."""
        other = copy.copy(self)
        other.root = root
        other.workspace = Workspace(root, self.workspace.buffers)
        other.tree_index = TreeIndex(str(root))
        other.surveys = SharedSurveys(other.tree_index)
        other.recorder = Recorder(root, self.journal, self.home.state, other.tree_index)
        other._server_sandbox = LanguageServerSandbox(root, self.home, other.surveys)
        editor = self.intelligence.editor
        other.intelligence = CodeIntelligence(
            other.workspace, self.home, other._confine_server, editor, other.tree_index
        )
        return other

    def places(self) -> SpecialPaths:
        origin = self.origin if self.root != self.origin else None
        draft = self.draft.tree.places if self.draft else None
        return SpecialPaths(self.root, self.home, origin, draft)

    async def refresh_draft(self) -> None:
        """Let a draft see what the user has saved meanwhile. Call this before tools run."""
        if self.draft and self.draft.is_refresh_due:
            async with self.recording_lock:
                await asyncio.to_thread(self.draft.refresh)

    def placed(self, config: Config) -> Config:
        """Return the config with its path patterns moved to the same place in this worktree."""
        if self.root == self.origin:
            return config
        depth = len(self.origin.relative_to(config.anchor).parts)
        return replace(config, moved_to=[self.root, *self.root.parents][depth])

    def config(self) -> Config:
        """Return the current config. It counts as trusted only if that trust is stored."""
        config = self.live_config.current()
        return replace(config, trusted=self.consent.load().trusts(config))

    def selector(self, choice: ModelChoice, config: Config | None = None) -> ModelSelector:
        return ModelSelector(choice, config or self.config(), self.home, self.editor_models)

    def sandbox_support(self) -> "asyncio.Future[SandboxSupport]":
        """Find out which sandbox works here. The search runs once, and again only if it failed."""
        if self._support is None or (self._support.done() and self._support.exception()):
            loop = asyncio.get_running_loop()
            self._support = loop.run_in_executor(None, find_support, self.root, self.home)
        return asyncio.shield(self._support)

    async def can_preview(self) -> bool:
        """A preview needs a sandbox and a private view. In a draft, every command is one."""
        if self.draft or not (await self.sandbox_support()).works:
            return False
        if self._has_private_view is None:
            problem = await asyncio.to_thread(why_no_private_view, self.root, self.home)
            self._has_private_view = problem is None
        return self._has_private_view

    @property
    def may_have_a_sandbox(self) -> bool:
        """Return False if the search for a sandbox has ended without one. This does not wait."""
        support = self._support
        if support is None or not support.done() or support.exception():
            return sys.platform in ("linux", "darwin")
        return support.result().works

    async def _confine_server(self, gate: Gate, launch: Launch) -> tuple[Launch, bool]:
        support = await self.sandbox_support()
        return await asyncio.to_thread(self._server_sandbox.confine, support, gate, launch)

    async def close(self) -> None:
        await asyncio.gather(self.local_server.close(), self.mcp.close(), self.close_own_services())
        self.workspace.buffers.save_listeners.remove(self.claims.claim_save)
        self.workspace.buffers.change_listeners.remove(self._markers.follow)
        await asyncio.to_thread(self.claims.close)
        await asyncio.to_thread(self._markers.close)
        await asyncio.to_thread(self.journal.close)

    async def close_own_services(self) -> None:
        """Close the services that a worktree does not share with its workspace."""
        await self.intelligence.close()
        await asyncio.to_thread(self._server_sandbox.close)
        await asyncio.to_thread(self.recorder.close)
