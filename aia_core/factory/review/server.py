"""The review page's server. It listens on loopback, and answers only the browser that opened its link first."""

import contextlib
import json
import secrets
import socketserver
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from typing import Any

from aia_core.errors import AIAError, InputError
from aia_core.factory.review.session import Session
from aia_core.factory.store import Say, Store

_LOOPBACK = "127.0.0.1"
_LONGEST_BODY = 65_536
_PAGE = {"": "text/html", "page.js": "text/javascript", "charts.js": "text/javascript", "page.css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # Or faces would outlive `aia forget` in the browser's cache.
}
_REFUSED = "This link has been used, or is not this page's. Run aia review again for a new one."


class Server(socketserver.ThreadingTCPServer):
    """The token in `url` is exchanged once, for a cookie and a secret path. A request needs both.

    Browsers send a cookie to every port of a host, but only under its path, so no other local server is given it.
    """

    daemon_threads = True

    def __init__(self, session: Session, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        token, self.path, secret = (secrets.token_urlsafe(24) for _ in range(3))
        self.session, self.cookie, self.host = session, f"aia_review={secret}", f"{_LOOPBACK}:{self.server_address[1]}"
        self.opening, self.unspent = f"/?token={token}", threading.Lock()
        self.url = f"http://{self.host}{self.opening}"


@contextlib.contextmanager
def reviewing(folder: Path, port: int = 0, say: Say = print) -> Iterator[Server]:
    """A server that is ready for `serve_forever`. Port 0 takes any free one."""
    if not 0 <= port < 2**16:
        raise InputError(f"port is {port}; it must be from 0 to 65535")
    session = Session(Store(folder.resolve()), say)
    try:
        server = Server(session, port)
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); leave --port out") from None
    try:
        yield server
    finally:
        server.server_close()
        session.flush()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        server = self.server
        if _same(self.path, server.opening) and server.unspent.acquire(blocking=False):
            cookie = f"{server.cookie}; Path=/{server.path}/; HttpOnly; SameSite=Strict"
            self._send(HTTPStatus.SEE_OTHER, "text/plain", b"", {"Location": f"/{server.path}/", "Set-Cookie": cookie})
        else:
            self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, format: str, *args: Any) -> None:
        """The log would show the secret path."""

    def _answer(self) -> None:
        secret, _, rest = self.path[1:].partition("/")
        cookies = (cookie.strip() for cookie in self.headers.get("Cookie", "").split(";"))
        known = _same(secret, self.server.path) and any(_same(cookie, self.server.cookie) for cookie in cookies)
        if not known or self.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            return self._send(HTTPStatus.FORBIDDEN, "text/plain", _REFUSED.encode())
        try:
            kind, content = self._route(rest.split("/"))
        except LookupError:
            return self._send(HTTPStatus.NOT_FOUND, "text/plain", b"That is not in the data set; load the page again.")
        except (AIAError, OSError, ValueError, TypeError) as error:
            return self._send(HTTPStatus.BAD_REQUEST, "text/plain", str(error).encode(errors="replace"))
        self._send(HTTPStatus.OK, kind, content)

    def _route(self, parts: list[str]) -> tuple[str, bytes]:
        session = self.server.session
        match self.command, parts:
            case "GET", [name] if name in _PAGE:
                return _PAGE[name], files(__package__).joinpath(name or "page.html").read_bytes()
            case "GET", ["pairs"]:
                return _json(session.listing())
            case "GET", ["pairs", pair]:
                return _json(session.details(pair))
            case "GET", ["pairs", pair, "references"]:
                return "image/jpeg", session.references(pair)
            case "GET", ["pairs", pair, "face" | "whole" as view, number] if number.isdecimal():
                return "image/jpeg", session.strip(pair, int(number), view == "whole")
            case "POST", ["pairs", pair, "decision"]:
                return _json(session.decide(pair, self._body()["decision"]))
            case "POST", ["pairs", pair, "match"]:
                body = self._body()
                return _json(session.settle(pair, body["entry"], body["keys"], body["same"] is True))
        raise LookupError(parts)

    def _body(self) -> Any:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 < length <= _LONGEST_BODY or self.headers.get_content_type() != "application/json":
            raise InputError("the request must be a short JSON object")
        return json.loads(self.rfile.read(length))

    def _send(self, status: HTTPStatus, kind: str, content: bytes, more: dict[str, str] | None = None) -> None:
        kind += "; charset=utf-8" if kind.startswith("text") else ""
        with contextlib.suppress(ConnectionError):  # The reviewer has gone on to another pair.
            self.send_response(status)
            for name, value in {
                **_HEADERS,
                "Content-Type": kind,
                "Content-Length": len(content),
                **(more or {}),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _json(content: object) -> tuple[str, bytes]:
    return "application/json", json.dumps(content).encode()
