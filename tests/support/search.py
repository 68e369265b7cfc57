"""The code index in this process, on real files."""

from contextlib import contextmanager

from creor.config.home import Home
from creor.config.layers import load_config
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.intel.search.index import CodeIndex
from creor.protocol.settings import Settings
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.inventory import Inventory


@contextmanager
def searching(root, state):
    """Gives a function from a query to its hits and gaps."""
    home = Home(state, state)
    inventory = Inventory(root, state)
    index = CodeIndex(Workspace(root), inventory, home)
    gate = Gate(SpecialPaths(root, home), load_config(home, root), Settings())
    try:
        yield lambda query, limit=5: index.search(query, "", gate, lambda _: True, limit)[:2]
    finally:
        index.close()
        inventory.close()
