"""A draft, as the process that works inside it sees it. The engine reaches drafts only here."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from creor.config.draft_places import GIT_HOOKS
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.changes import ChangeSet, Content
from creor.protocol.drafts import DraftSummary
from creor.sandbox.private_view import NoOverlay
from creor.workspace.drafts import cloning, rebasing
from creor.workspace.drafts.clone_tree import CloneTree
from creor.workspace.drafts.commits import CommitPack, DraftRepository
from creor.workspace.drafts.files import DraftFiles
from creor.workspace.drafts.git_work import find_git_work
from creor.workspace.drafts.overlay_search import OverlaySearchCache
from creor.workspace.drafts.overlay_tree import OverlayTree
from creor.workspace.drafts.store import DraftRecord, RecordedCommand, StoredDraft
from creor.workspace.drafts.summary import digests_of, summarize, with_moves
from creor.workspace.drafts.trees import DraftTree
from creor.workspace.index.search_cache import SearchCache
from creor.workspace.undo.replaying import readable

KIND_VARIABLE = "CREOR_DRAFTS"  # With the value "clone", new drafts are clones everywhere.
_KEPT_COMMANDS = 5
_REFRESH_SECONDS = 1  # A refresh empties the view's cache of names, so it is not done more often.


class Draft:
    """Its methods block. Change sets go in and out with the paths of the user's workspace."""

    def __init__(
        self, stored: StoredDraft, origin: Path, home: Home, *, new: DraftRecord | None = None
    ) -> None:
        """Open the draft, or create it from `new`. This process must have no other thread yet."""
        self.stored = stored
        self.origin = origin
        self.why_a_clone = ""  # This is known only in the process that creates the draft.
        self.own_home = replace(home, draft_state=stored.folder / "state")
        self._home = home
        self._held = ExitStack()
        self._held.enter_context(stored.in_use())
        self.tree = self._create_tree(new) if new else self._open_tree()
        self.root = self.tree.root
        self.files = DraftFiles(stored, self.tree, home.state)
        real_git = self.tree.real_git
        self._repository = DraftRepository(self.root, real_git) if real_git else None
        self._refreshed_at = 0.0

    @property
    def is_clone(self) -> bool:
        return self.root != self.origin

    def search_cache(self) -> SearchCache | None:
        """Return the cache that an overlay needs. A clone is searched like any other folder."""
        return None if self.is_clone else OverlaySearchCache(self.tree, self._home)

    def warnings(self) -> list[str]:
        """Return what the user and the model must know about a draft whose path differs."""
        if not self.is_clone:
            return []
        found = cloning.editable_installs(self.root, self.origin)
        if not found:
            return []
        return [
            f"An editable install ({found[0].name}) names {self.origin}, so Python imports the "
            "code there, and not the draft's. To test the draft, put its source folder on "
            "PYTHONPATH, or make a new environment in it."
        ]

    def with_users_hooks(self, environment: dict[str, str]) -> dict[str, str]:
        """Return an environment for outside the sandbox, where no hook of the draft's may run."""
        written = self.files.scan()
        if written.selection.offers_hooks:
            has_own_hooks = any(name.startswith(GIT_HOOKS) for name in written.offered)
        else:
            has_own_hooks = (self.root / GIT_HOOKS).is_dir()
        if not has_own_hooks:
            return environment
        number = int(environment.get("GIT_CONFIG_COUNT") or 0)
        return environment | {
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": "core.hooksPath",
            f"GIT_CONFIG_VALUE_{number}": str(self.tree.real_root / GIT_HOOKS),
        }

    def begin_turn(self, unsaved: Mapping[str, Content], *, marks_conflicts: bool) -> list[str]:
        """Bring the draft up to date with the user's work. Return the files that conflict."""
        self.stored.update(updated_at=time.time(), summary=None, was_applied_last=False)
        self.refresh()
        if self._repository:
            with suppress(CreorError):  # git may be missing. Then no command can use it either.
                start = self.stored.load().git_start
                self.stored.update(git_start=self._repository.follow_user(start))
        return rebasing.take_in_users_work(self.files, unsaved, marks_conflicts=marks_conflicts)

    @property
    def is_refresh_due(self) -> bool:
        return time.monotonic() - self._refreshed_at > _REFRESH_SECONDS

    def refresh(self) -> None:
        """Let the draft see the user's latest version of each file that it has not written."""
        self.tree.refresh(self.files.scan)
        self._refreshed_at = time.monotonic()

    def note_command(self, text: str, exit_code: int | None, *, may_hide_failure: bool) -> None:
        """Keep the outcome of a test or build command, as evidence for the review."""
        digests = digests_of(self.files, self.files.scan())
        others = [each for each in self.stored.load().commands if each.command != text]
        latest = RecordedCommand(
            command=text, exit_code=exit_code, may_hide_failure=may_hide_failure, digests=digests
        )
        self.stored.update(commands=[*others, latest][-_KEPT_COMMANDS:])

    def contents(self, is_protected: Callable[[Path], bool]) -> tuple[ChangeSet, DraftSummary]:
        """Return the draft's changes against their bases, and what is to be said about them."""
        # git must see the user's latest commits to tell which are the draft's.
        self.tree.forget_cached_names()
        written = self.files.scan()
        changes = with_moves(list(map(readable, self.files.changes(written))), self.tree)
        summary = summarize(
            self.files,
            written,
            changes,
            commands=self.stored.load().commands,
            git_work=find_git_work(self.files, written, self._repository),
            is_protected=is_protected,
        )
        self.stored.update(summary=summary)
        return _moved(changes, self.root, self.origin), summary

    def note_applied(self, offered: ChangeSet, accepted: ChangeSet) -> None:
        rebasing.note_applied(self.files, self.at_own_paths(offered), self.at_own_paths(accepted))
        self.stored.update(was_applied_last=True)

    def pack_commits(self) -> CommitPack:
        if self._repository is None:
            raise CreorError("This workspace is in no git repository.")
        self.tree.forget_cached_names()
        return self._repository.pack()

    def at_own_paths(self, changes: ChangeSet) -> ChangeSet:
        return _moved(changes, self.origin, self.root)

    def own_path(self, path: Path) -> Path:
        """Return the draft's counterpart of one of the user's files."""
        return _moved_path(path, self.origin, self.root)

    def close(self) -> None:
        self.files.bases.close()
        self._held.close()

    def _create_tree(self, record: DraftRecord) -> DraftTree:
        tree: DraftTree
        try:
            if os.environ.get(KIND_VARIABLE) == "clone":
                raise NoOverlay(f"{KIND_VARIABLE} asks for that.")
            tree = OverlayTree(self.stored.folder, self.origin)
        except NoOverlay as error:
            self.why_a_clone = str(error)
            tree = CloneTree(self.stored.folder, self.origin, self._home.state)
            record = record.model_copy(update={"kind": "clone"})
        self.stored.create(record)
        return tree

    def _open_tree(self) -> DraftTree:
        folder = self.stored.folder
        if self.stored.load().kind == "clone":
            return CloneTree(folder, self.origin, self._home.state)
        try:
            return OverlayTree(folder, self.origin)
        except NoOverlay as error:
            raise CreorError(
                f"The draft {self.stored.id} cannot be opened. {error} "
                f"The files that it has changed are in {folder / 'upper'}."
            ) from error


def _moved(changes: ChangeSet, source: Path, target: Path) -> ChangeSet:
    return [
        replace(
            change,
            path=_moved_path(change.path, source, target),
            moved_from=change.moved_from and _moved_path(change.moved_from, source, target),
        )
        for change in changes
    ]


def _moved_path(path: Path, source: Path, target: Path) -> Path:
    return target / path.relative_to(source) if path.is_relative_to(source) else path
