"""Stand-ins for a web site and for a company's proxy, each on a loopback address."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

# The sandbox treats only 127.0.0.1 as localhost, so this address passes for another machine's.
OTHER_MACHINE = "127.0.0.2"


class _Site(BaseHTTPRequestHandler):
    """Answers each request with its own first line and body. As a proxy, it is every host too."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.requestline, self.headers))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = f"served {self.command} {self.path} ".encode() + sent
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = False  # A careless server ignores `Connection: close`.

    do_POST = do_GET

    def do_CONNECT(self):
        self.server.requests.append((self.requestline, self.headers))
        self.send_response(407 if self.path.startswith("refused.") else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Socks5(StreamRequestHandler):
    """Accepts a connection to any name, and answers one HTTP request with that name."""

    def handle(self):
        _, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")
        name_length = self.rfile.read(5)[4]
        name = self.rfile.read(name_length + 2)[:-2]
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nsocks reached " + name)


class _Echo(StreamRequestHandler):
    """Speaks first, as a database does, and answers once the client has finished sending."""

    def handle(self):
        self.wfile.write(b"hello ")
        self.wfile.write(self.rfile.read())


@contextmanager
def _running(server):
    server.daemon_threads = True
    server.requests = []
    server.address = "{}:{}".format(*server.server_address)
    server.port = server.server_address[1]
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def site(host=OTHER_MACHINE):
    return _running(ThreadingHTTPServer((host, 0), _Site))


def socks_proxy():
    return _running(ThreadingTCPServer(("127.0.0.1", 0), _Socks5))


def echo_service():
    return _running(ThreadingTCPServer(("127.0.0.1", 0), _Echo))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
