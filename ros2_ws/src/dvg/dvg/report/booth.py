"""Serves the blind vote on loopback. Nothing in a page or an address tells which policy flew a clip."""

import contextlib
import secrets
import threading
from http import HTTPStatus
from http.cookies import CookieError, SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from dvg.report.page import page
from dvg.report.votes import Poll, Vote, clip_name
from dvg_geometry.errors import DvgError

SIDES = "left", "right"


class Booth(ThreadingHTTPServer):
    def __init__(self, poll: Poll, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.poll, self.lock = poll, threading.Lock()
        self.ballots: dict[str, Vote] = {}  # by a secret that only its page has, and good for one vote


class _Handler(BaseHTTPRequestHandler):
    server: Booth

    def do_GET(self) -> None:
        # Another site's name for this address must not be able to read it.
        if self.headers.get("Host", "").rsplit(":", 1)[0] not in ("127.0.0.1", "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        poll, ballots = self.server.poll, self.server.ballots
        try:
            match self.command, self.path.split("/")[1:]:
                case "GET", [""]:
                    self._offer()
                case "GET", ["results"]:
                    self._send(page("standings", standings=poll.standings()))
                case "GET", ["clip", secret, side] if side in SIDES and (ballot := ballots.get(secret)):
                    name = clip_name(ballot.run, poll.contents.policies.index(getattr(ballot, side)))
                    self._send((poll.folder / name).read_bytes(), {"Content-Type": "video/mp4"})
                case "POST", ["vote", secret, choice] if choice in (*SIDES, "neither"):
                    self._count(secret, choice)
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND)
        except (DvgError, OSError) as error:
            with contextlib.suppress(OSError):  # the browser may be what failed
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=str(error))

    do_POST = do_GET

    def log_message(self, *_: Any) -> None:
        pass

    def _offer(self) -> None:
        voter, secret, chance = secrets.token_hex(8), secrets.token_hex(16), secrets.SystemRandom()
        with contextlib.suppress(CookieError, KeyError):
            voter = SimpleCookie(self.headers.get("Cookie", ""))["dvg_voter"].value
        if pairs := self.server.poll.open_pairs(voter):
            run, *pair = chance.choice(pairs)
            left, right = chance.sample(pair, 2)
            self.server.ballots[secret] = Vote(voter=voter, run=run, left=left, right=right, choice="neither")
        cookie = SimpleCookie({"dvg_voter": voter})["dvg_voter"].OutputString() + "; Max-Age=31536000; SameSite=Strict"
        self._send(page("vote", secret=secret, remaining=len(pairs)), {"Set-Cookie": cookie})

    def _count(self, secret: str, choice: str) -> None:
        poll = self.server.poll
        with self.server.lock:
            if ballot := self.server.ballots.pop(secret, None):
                shown = {ballot.left, ballot.right}
                if any(run == ballot.run and shown == set(pair) for run, *pair in poll.open_pairs(ballot.voter)):
                    poll.add(ballot.model_copy(update={"choice": choice}))
        self._send(b"", {"Location": "/"}, HTTPStatus.SEE_OTHER)

    def _send(self, body: bytes, headers: dict[str, str] | None = None, status: HTTPStatus = HTTPStatus.OK) -> None:
        usual = {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
        }
        self.send_response(status)
        for name, value in (usual | {"X-Frame-Options": "DENY"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
