import asyncio
import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from creor.addons.web import searching
from creor.addons.web.fetching import Page, is_private
from creor.addons.web.pages import text_of
from creor.protocol.base import CreorError
from support.documents import pdf
from support.model import offered, together, uses
from support.project import EVERYTHING, KEY

HTML = """<html><head><meta charset="windows-1252"><title>Café</title><style>p{}</style></head>
<h1>Menu</h1><script>hidden()</script><p>See <a href="/more?a=1">the_rest</a></p>"""


@pytest.fixture
def site():
    """`site.pages` has, by path, a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.asked.append((self.path, self.headers, sent))
            status, headers, body = server.pages.get(urlsplit(self.path).path, (404, {}, b"gone"))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body() if callable(body) else body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = {}
        server.asked = []
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_pages_come_as_markdown_text_or_html_within_limits(project, site):
    site.pages = {
        "/page": (200, {"Content-Type": "text/html"}, HTML.encode("cp1252")),
        "/paper": (200, {"Content-Type": "application/octet-stream"}, pdf("first words")),
        "/long": (200, {}, b"a line\n" * 50_000),
        "/bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 30_000_000)),
        "/slow": (200, {}, lambda: time.sleep(3) or b""),
        "/loop": (302, {"Location": "/loop"}, b""),
        "/file": (302, {"Location": f"file://{project.root}/x"}, b""),
    }
    project.configure(permissions={"webfetch": {"127.0.0.1": "allow"}})
    page = [
        uses("webfetch", url=f"{site.url}/page", format=f) for f in ("markdown", "text", "html")
    ]
    others = [
        uses("webfetch", url=f"{site.url}/{n}")
        for n in ("paper", "long", "bomb", "loop", "file", "none")
    ]
    project.turn(
        together(*page, *others, uses("webfetch", url=f"{site.url}/slow", timeout_seconds=1)),
        flags=["--trust"],
    )
    markdown, text, html, *rest = (m["content"] for m in project.model.requests[-1]["messages"][3:])
    assert markdown == f"Café\n\n# Menu\n\nSee [the_rest]({site.url}/more?a=1)"
    assert (text.split(), html) == (["Café", "Menu", "See", "the_rest"], HTML)
    wanted = [
        "first words",
        "art_",
        "larger than 10 MiB",
        "redirects more",
        "Only http",
        "404",
        "longer than 1",
    ]
    assert [told for word, told in zip(wanted, rest, strict=True) if word not in told] == []


@pytest.mark.parametrize(
    ("charset", "data", "text"),
    [
        ("gb2312", "安装说明 喆".encode("gbk"), "安装说明 喆"),
        (None, "<meta charset=Shift_JIS>手順①".encode("cp932"), "手順①"),
        ("no-such-charset", "<meta charset=koi8-r>Настройки".encode("koi8-r"), "Настройки"),
        ("utf-8", "<meta charset=koi8-r>Größe".encode() + b"<!-- \xe9 -->", "Größe"),
        ("iso-8859-1", "\ufeffGröße".encode(), "Größe"),
        (None, "<meta charset=utf-16>Größe".encode(), "Größe"),
        (None, "Größe".encode(), "Größe"),
    ],
)
def test_a_page_is_decoded_by_the_charset_that_it_declares(charset, data, text):
    assert text_of(Page("https://example.com", 200, "text/html", charset, data), "text") == text


def test_cookies_follow_redirects_only_to_their_own_host_and_within_one_call(project, site):
    by_name = site.url.replace("127.0.0.1", "localhost")
    site.pages = {
        "/start": (302, {"Location": f"{site.url}/other", "Set-Cookie": "visit=1; Path=/"}, b""),
        "/other": (302, {"Location": f"{by_name}/end", "Set-Cookie": "odd=é"}, b""),
        "/end": (200, {}, b"the-end"),
    }
    project.configure(permissions={"web": {"127.0.0.1": "allow", "localhost": "allow"}})
    project.turn(uses("webfetch", url=f"{by_name}/start"), uses("webfetch", url=f"{by_name}/end"))
    assert [headers["Cookie"] for _, headers, _ in site.asked] == [None, None, "visit=1", None]


def test_a_private_address_and_each_redirect_need_their_own_consent(project, site):
    by_name = site.url.replace("127.0.0.1", "localhost")
    site.pages = {"/hop": (302, {"Location": f"{by_name}/end"}, b""), "/end": (200, {}, b"the-end")}
    project.configure(permissions={"web": "allow"})
    spellings = (site.url, by_name, site.url.replace("127.0.0.1", "2130706433"))
    run = project.turn(*(uses("webfetch", url=f"{url}/end") for url in spellings))
    assert run.statuses == ["denied"] * 3 and site.asked == []
    assert '"webfetch": {"127.0.0.1": "allow"}' in run.of_type("tool_end")[0]["output"]

    project.configure(permissions={"web": {"127.0.0.1": "allow", "localhost": "deny"}})
    assert project.turn(uses("webfetch", url=f"{site.url}/hop")).statuses == ["denied"]
    assert [path for path, *_ in site.asked] == ["/hop"]
    project.configure(permissions={"web": {"127.0.0.1": "allow", "localhost": "allow"}})
    assert project.turn(uses("webfetch", url=f"{site.url}/hop")).last["output"].endswith("the-end")
    assert site.asked[-1][1]["Host"] == by_name.removeprefix("http://")


def test_which_addresses_are_private():
    inner = [
        "10.0.0.1",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "fe80::1%eth0",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert all(map(is_private, inner)) and not any(map(is_private, ["1.2.3.4", "2606:4700::1"]))


def test_search_through_exa_or_searxng(project, site):
    hits = [
        {"title": "Docs", "url": f"https://{host}/a", "content": "its words"}
        for host in ("docs.example.com", "spam.example.org")
    ]
    site.pages = {"/search": (200, {}, json.dumps({"results": hits}).encode())}
    flags = [*EVERYTHING, "--search"]
    wish = {"query": "a&b=c", "exclude_domains": ["example.org"]}
    assert project.turn(uses("websearch", **wish), flags=flags).statuses == ["denied"]

    project.configure_user(searxng_url=site.url)
    assert "websearch" not in project.creor("exec", "--list-tools").stdout
    run = project.turn(
        uses("tool_search", query="websearch"), uses("websearch", **wish), flags=flags
    )
    assert run.last["output"] == "Docs\nhttps://docs.example.com/a\nits words"
    assert parse_qs(urlsplit(site.asked[-1][0]).query)["q"] == ["a&b=c"]
    assert "websearch" in offered(project.model.requests[-1])

    project.env |= {"EXA_API_KEY": KEY, "EXA_BASE_URL": site.url}
    project.turn(uses("websearch", **wish, num_results=3, livecrawl="always"), flags=flags)
    _, headers, body = site.asked[-1]
    contents = {"text": {"maxCharacters": 1500}, "livecrawl": "always"}
    assert json.loads(body) == {
        "query": "a&b=c",
        "numResults": 3,
        "excludeDomains": ["example.org"],
        "contents": contents,
    }
    assert headers["x-api-key"] == KEY


def test_a_search_that_times_out_says_so(site, monkeypatch):
    monkeypatch.setattr(searching, "_TIMEOUT_SECONDS", 0.2)
    site.pages = {"/search": (200, {}, lambda: time.sleep(2) or b"")}
    params = searching.SearchRequest(
        query="anything",
        count=1,
        max_characters=100,
        include_domains=[],
        exclude_domains=[],
        category=None,
        type=None,
        livecrawl=None,
    )
    with pytest.raises(CreorError, match="SearXNG cannot be reached: it timed out"):
        asyncio.run(searching.search(searching.SearchService(site.url), params))
