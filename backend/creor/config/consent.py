"""What the user has agreed to in one workspace: trust in its settings, and remembered grants."""

import hashlib
import json
from collections.abc import Callable, Collection
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from creor.config.home import Home
from creor.protocol.base import ConfigError, Model

FORMAT = 1


class Grant(Model):
    tool: str
    pattern: str
    exact: bool = False  # the pattern is a whole command or a path, and holds no wildcards
    network: bool = False

    @property
    def id(self) -> str:
        return hashlib.sha256(repr((self.tool, self.pattern, self.exact)).encode()).hexdigest()[:6]

    def describe(self) -> str:
        return self.pattern + " (with network)" * self.network


class Consent(Model):
    format: int = FORMAT
    trusted_digest: str | None = None
    grants: list[Grant] = []


class ConsentStore:
    """Lives outside the workspace, so that neither a commit nor a command can forge it."""

    def __init__(self, home: Home, root: Path) -> None:
        self._file = home.folder_for("consent", root) / "consent.json"

    def load(self) -> Consent:
        if not self._file.exists():
            return Consent()
        try:
            stored = json.loads(self._file.read_bytes())
            if stored["format"] > FORMAT:
                raise ConfigError(f"{self._file} was written by a newer Creor. Upgrade Creor.")
            return Consent.model_validate(stored)
        except (ValueError, TypeError, KeyError, ValidationError) as error:
            raise ConfigError(f"{self._file} is damaged. Delete it to be asked again.") from error

    def trust(self, digest: str | None) -> None:
        self._update(lambda old: old.model_copy(update={"trusted_digest": digest}))

    def grant(self, grants: list[Grant]) -> None:
        def added(old: Consent) -> Consent:
            by_id = {grant.id: grant for grant in old.grants + grants}
            return old.model_copy(update={"grants": [*by_id.values()]})

        self._update(added)

    def revoke(self, ids: Collection[str]) -> None:
        def without(old: Consent) -> Consent:
            return old.model_copy(update={"grants": [g for g in old.grants if g.id not in ids]})

        self._update(without)

    def _update(self, change: Callable[[Consent], Consent]) -> None:
        with FileLock(self._file.with_suffix(".lock")):
            draft = self._file.with_suffix(".new")
            draft.write_text(change(self.load()).model_dump_json(indent=2), encoding="utf-8")
            draft.replace(self._file)
