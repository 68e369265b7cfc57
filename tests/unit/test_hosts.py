import pytest

from creor.util.hosts import parse_endpoint, parse_host_pattern


@pytest.mark.parametrize(
    ("pattern", "endpoint", "matches"),
    [
        ("pypi.org", "pypi.org:443", True),
        (" PyPI.org. ", "pypi.ORG.:8080", True),
        ("pypi.org", "evil-pypi.org:443", False),
        ("pypi.org:443", "pypi.org:22", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "a.example.com.evil.test:443", False),
        ("bücher.example", "xn--bcher-kva.example:443", True),
        ("127.0.0.1:5432", "localhost:5432", True),
        ("localhost:5432", "[::1]:5432", True),
        ("localhost:5432", "localhost:5433", False),
        ("10.0.0.7", "10.0.0.7:80", True),
        ("*", "10.0.0.7:80", False),
        ("*", "localhost:80", False),
    ],
)
def test_a_pattern_matches(pattern, endpoint, matches):
    assert parse_host_pattern(pattern).matches(parse_endpoint(endpoint, default_port=1)) == matches


@pytest.mark.parametrize(
    "text",
    ["", "https://pypi.org", "pypi.org/simple", "a b", "a:0", "a:70000", "u@a", "a..b", "[x]"],
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match="is not a host"):
        parse_host_pattern(text)


def test_localhost_needs_a_port():
    with pytest.raises(ValueError, match="needs the port"):
        parse_host_pattern("localhost")
