"""What the user has agreed to in one workspace: trust in its settings, and remembered grants."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from creor.config.home import Home
from creor.config.layers import Config
from creor.config.versioned_file import Versioned, VersionedJsonFile
from creor.protocol.base import Model

_REVOKED = "revoked"


# A grant is what "Always allow" remembers: one tool may act on whatever matches a pattern.
class Grant(Model):
    tool: str
    pattern: str
    exact: bool = False  # The pattern is a whole command or a path, and has no wildcards.
    network: bool = False  # The command may also use the network.

    @property
    def id(self) -> str:
        """Return the short id by which the user can revoke the grant."""
        identity = repr((self.tool, self.pattern, self.exact))
        return hashlib.sha256(identity.encode()).hexdigest()[:6]

    def describe(self) -> str:
        if self.network:
            return f"{self.pattern} (with network)"
        return self.pattern


class Consent(Versioned):
    trusted_digest: str | None = None  # This is the `Config.loosening_digest` that was trusted.
    trusted_permits: list[str] | None = None  # This is its `loosening`, if that was stored.
    grants: list[Grant] = []

    def trusts(self, config: Config) -> bool:
        """A trusted folder stays so when its file changes to one that permits nothing."""
        if self.trusted_digest in (None, _REVOKED):
            return False
        return self.trusted_digest == config.loosening_digest or not config.loosening


class ConsentStore(VersionedJsonFile[Consent]):
    """Stores consent outside the workspace, where neither a commit nor a command can forge it."""

    def __init__(self, home: Home, root: Path) -> None:
        super().__init__(home.folder_for("consent", root) / "consent.json", Consent)

    def trust(self, config: Config) -> None:
        """Trust the project's settings for as long as what they permit stays the same."""
        fields = {"trusted_digest": config.loosening_digest, "trusted_permits": config.loosening}
        self.update(lambda old: old.model_copy(update=fields))

    def revoke_trust(self) -> None:
        """No settings have this digest. With none at all, the editor's trust would count again."""
        fields = {"trusted_digest": _REVOKED, "trusted_permits": None}
        self.update(lambda old: old.model_copy(update=fields))

    def grant(self, grants: list[Grant]) -> None:
        """Remember grants. A new grant replaces an older one that has the same id."""

        def add_grants(old: Consent) -> Consent:
            by_id = {grant.id: grant for grant in old.grants + grants}
            return old.model_copy(update={"grants": list(by_id.values())})

        self.update(add_grants)

    def revoke(self, ids: Collection[str]) -> None:
        def remove_grants(old: Consent) -> Consent:
            remaining = [grant for grant in old.grants if grant.id not in ids]
            return old.model_copy(update={"grants": remaining})

        self.update(remove_grants)
