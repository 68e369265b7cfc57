"""The mirror shows a compiler texts that are not on disk."""

import pytest

from creor.intel.checkers.mirror import Mirror


@pytest.fixture
def mirror():
    mirror = Mirror()
    yield mirror
    mirror.remove()


@pytest.fixture
def crate(tmp_path):
    folder = tmp_path.resolve()
    (folder / "src").mkdir()
    for name in ("src/a.rs", "src/b.rs", "src/c.rs"):
        (folder / name).write_text("on disk")
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_it_shows_changed_new_and_deleted_files_and_leaves_the_originals(mirror, crate):
    before = contents(crate / "src")
    mirror.show(
        {crate / "src/a.rs": "changed", crate / "src/b.rs": None, crate / "new/d.rs": "new"}
    )
    assert contents(mirror.path_of(crate / "src")) == {"a.rs": "changed", "c.rs": "on disk"}
    assert contents(mirror.path_of(crate / "new")) == {"d.rs": "new"}
    assert contents(crate / "src") == before
    assert not (crate / "new").exists()


def test_it_follows_the_disk_again_without_bringing_back_an_old_time(mirror, crate):
    mirror.show({crate / "src/a.rs": "changed", crate / "src/d.rs": "new"})
    (crate / "src/b.rs").rename(crate / "src/e.rs")
    mirror.show({})
    assert contents(mirror.path_of(crate / "src")) == contents(crate / "src")
    assert not mirror.path_of(crate / "src/a.rs").is_symlink()
