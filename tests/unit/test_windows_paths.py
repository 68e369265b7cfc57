from pathlib import PurePosixPath, PureWindowsPath

import pytest

from creor.gate.targets import PathTarget
from creor.protocol.base import CreorError
from creor.workspace.files.paths import display, refuse_windows_aliases
from creor.workspace.files.positions import path_in

ROOT = PureWindowsPath(r"C:\Users\me\my prøject")


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/Users/me/my%20pr%C3%B8ject/a.py", ROOT / "a.py"),  # VS Code
        ("file:///c%3a/Users/me/my%20pr%c3%b8ject/a.py", ROOT / "a.py"),
        ("file:///C:/Users/me/my prøject/a.py", ROOT / "a.py"),
        ("FILE://localhost/C:/a%23b%2541.py", "C:/a#b%41.py"),
        ("file:///c%3A/", "C:/"),
        ("file://server/share/a.py", r"\\server\share\a.py"),
        ("file://wsl.localhost/Ubuntu/home/a.py", r"\\wsl.localhost\Ubuntu\home\a.py"),
    ],
)
def test_a_uri_as_editors_spell_it(uri, path):
    found = path_in(uri, PureWindowsPath)
    assert found == PureWindowsPath(path) and found.is_absolute()
    assert path_in(found.as_uri(), PureWindowsPath) == found


def test_other_uris():
    assert path_in("file:///c%3A/a", PurePosixPath) == PurePosixPath("/c:/a")
    assert path_in("file:///caf%E9", PurePosixPath) == PurePosixPath("/caf\udce9")
    for uri in ("untitled:Untitled-1", "file:///a%00b", "file://[", "file:", ""):
        assert path_in(uri, PureWindowsPath) is None


def test_names_are_shown_and_matched_with_slashes():
    assert display(PureWindowsPath(r"c:\users\ME\my prøject\src\a.py"), ROOT) == "src/a.py"
    assert display(PureWindowsPath(r"D:\a.py"), ROOT) == r"D:\a.py"
    target = PathTarget((ROOT / r"Secret\x.txt").as_posix(), ROOT, False, ROOT)
    assert target.inner == "Secret/x.txt"
    assert target.matches("secret/**", widely=True) and not target.matches("src/**", widely=True)
    assert PathTarget(f"{ROOT.as_posix()}2/a", ROOT, False, ROOT).inner is None


@pytest.mark.parametrize(
    "text",
    [
        r"\\?\C:\Users\me\my prøject\.env",
        "//./C:/a",
        r"\??\C:\a",
        r"\\localhost\c$\Users\me\my prøject\.env",
        "creor.json::$DATA",
        "creor.json.",
        r".vscode \tasks.json",
        "D:a",
    ],
)
def test_a_second_name_for_a_file_is_refused(text):
    with pytest.raises(CreorError, match="plain path"):
        refuse_windows_aliases(text, ROOT)


def test_plain_paths_pass():
    share = PureWindowsPath(r"\\server\share\project")
    for root, text in [(ROOT, r"..\a b\.c"), (ROOT, "D:/a"), (share, r"\\SERVER\share\a")]:
        assert refuse_windows_aliases(text, root) is None
