"""The survey finds the same guards with the tree's index as a fresh look does."""

import random
import shutil
from contextlib import closing, suppress

import pytest

from creor.config.checking import check
from creor.config.consent import Grant
from creor.config.home import Home
from creor.config.layers import Config, Layer
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.protocol.settings import Settings
from creor.workspace.index.inventory import Inventory
from creor.workspace.index.survey import SharedSurveys, Survey
from creor.workspace.index.tree_index import TreeIndex

FOLDERS = ["a", "b", "a/c", "b/c", "a/c/d", "ignored", "ignored/e", "a/.vscode"]
FILES = ["plain.txt", ".env", "creor.json", "key.pem"]


def change_something(root, choose):
    folder = root / choose(FOLDERS)
    with suppress(OSError):
        match choose(["write", "write", "write", "delete", "move", "remove"]):
            case "write":
                folder.mkdir(parents=True, exist_ok=True)
                (folder / choose(FILES)).touch()
            case "delete":
                (folder / choose(FILES)).unlink()
            case "move":
                folder.rename(root / choose(FOLDERS))
            case "remove":
                shutil.rmtree(folder)


@pytest.mark.parametrize("seed", range(4))
def test_no_guard_is_missed_while_the_tree_changes(tmp_path, seed):
    root = tmp_path / "project"
    root.mkdir()
    (root / ".gitignore").write_text("ignored/\n")
    layer = Layer(root / "creor.json", check('{"permissions": {"read": {"*.pem": "deny"}}}'))
    places = SpecialPaths(root, Home(tmp_path / "config", tmp_path / "state"))
    judge = Gate(places, Config(layer, layer, True), Settings(), ()).paths
    choose = random.Random(seed).choice
    index = TreeIndex(str(root))
    survey = Survey(judge, index)
    hidden = set()
    with closing(Inventory(root, tmp_path / "state", index)) as inventory:
        for _ in range(150):
            for _ in range(choose([1, 1, 4])):
                change_something(root, choose)
            if choose([True, False]):
                inventory.files()  # This has the index watch the new folders.
            guards = survey.guards(root)
            assert guards == Survey(judge).guards(root)
            hidden |= {path for path, guard in guards.items() if guard.access == "hidden"}
    assert hidden


def test_a_survey_is_shared_until_something_that_bears_on_paths_changes(tmp_path):
    root = tmp_path / "project"
    (root / "settings").mkdir(parents=True)
    surveys = SharedSurveys()

    def survey_under(rules="{}", grants=(), **settings):
        layer = Layer(root / "creor.json", check(f'{{"permissions": {rules}}}'))
        places = SpecialPaths(root, Home(tmp_path / "config", tmp_path / "state"))
        gate = Gate(places, Config(layer, layer, True), Settings(**settings), grants)
        return surveys.survey_for(gate.paths)

    assert survey_under() is survey_under(grants=(Grant(tool="bash", pattern="ls"),))
    assert survey_under() is not survey_under(grants=(Grant(tool="read", pattern=".env"),))
    assert survey_under() is not survey_under('{"read": {"*.pem": "deny"}}')
    assert survey_under() is not survey_under(policy="read-only")

    assert root / "settings" not in survey_under().guards(root)
    (root / ".vscode").symlink_to("settings")
    assert survey_under().guards(root)[root / "settings"].access == "protected"


def test_a_walk_that_is_stuck_does_not_hold_up_another_for_ever(tmp_path):
    (tmp_path / "a.txt").touch()
    index = TreeIndex(str(tmp_path))
    with (
        closing(Inventory(tmp_path, tmp_path / "state", index)) as inventory,
        index.walking_alone(),
    ):
        assert list(inventory.files()) == ["a.txt"]
