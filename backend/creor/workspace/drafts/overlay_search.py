"""Lets a draft that is an overlay use the workspace's search cache.

The overlay reports no change of the user's. So the cache follows the user's real files, which are
readable beside it, and whatever the draft has written is searched as well.
"""

from itertools import islice

from creor.config.home import Home
from creor.workspace.drafts.trees import DraftTree
from creor.workspace.files.tree import GIT_EXCLUDES, NEVER_LISTED, TOOL_FOLDERS, sets_ignore_rules
from creor.workspace.index.inventory import Inventory
from creor.workspace.index.search_cache import MAX_CANDIDATES, SearchCache
from creor.workspace.index.tree_index import TreeIndex


class OverlaySearchCache(SearchCache):
    def __init__(self, tree: DraftTree, home: Home) -> None:
        """`home` is the user's own, and not the draft's."""
        self._index = TreeIndex(str(tree.real_root))
        super().__init__(tree.root, Inventory(tree.real_root, home.state, self._index), home)
        self._tree = tree

    def forget_listing(self) -> None:
        """Have the user's files listed again before the next search."""
        self._index.forget()

    def close(self) -> None:
        self._inventory.close()
        super().close()

    def _files_beyond_the_inventory(self) -> set[str] | None:
        written = set(islice(self._tree.written(_is_worth_entering), MAX_CANDIDATES))
        if len(written) == MAX_CANDIDATES or any(map(_changes_what_is_searched, written)):
            return None
        return written


def _is_worth_entering(folder: str) -> bool:
    if GIT_EXCLUDES.startswith(f"{folder}/"):
        return True
    is_skipped = folder.rpartition("/")[2] in NEVER_LISTED | TOOL_FOLDERS
    return not is_skipped and not folder.startswith(".git/")


def _changes_what_is_searched(name: str) -> bool:
    """With other ignore rules, the draft may have files to search that the workspace ignores."""
    if name == ".git":  # This is named whenever git has written anything.
        return False
    is_ripgreps_own = name.rpartition("/")[2] == ".rgignore"
    return name == GIT_EXCLUDES or is_ripgreps_own or sets_ignore_rules(name)
