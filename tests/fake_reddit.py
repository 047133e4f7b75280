"""A stand-in for Reddit's API on loopback, and a clock that sleeping moves."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

HANG_UP = {"status": None}


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class Request(NamedTuple):
    at: float
    path: str
    query: dict
    headers: dict
    body: bytes


class FakeReddit(HTTPServer):
    """Plays `script` first, in the form of the recordings, with None for an ordinary answer."""

    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.clock, self.script, self.requests, self.posts = clock, deque(), [], {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tokens = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def submit(self, count, subreddit="pics"):
        ids = [f"p{len(self.posts) + number:04}" for number in range(count)]
        for id_ in ids:
            self.posts[id_] = {
                "id": id_,
                "title": f"Q&A {id_}",
                "subreddit": subreddit,
                "domain": "example.com",
                "author": "ann",
                "created_utc": self.clock() - 3_000 + len(self.posts),
                "created": self.clock() + 28_800,
                "removed_by_category": None,
            }
        return ids

    def answer(self, request):
        self.requests.append(request)
        if scripted := self.script and self.script.popleft():
            return scripted
        if request.path == "/token":
            self.tokens += 1
            return {"body": {"access_token": f"token-{self.tokens}", "expires_in": 3_600}}
        if request.path == "/api/info":
            ids = [name[3:] for name in request.query["id"].split(",")[:100]]
            return self._listing(request, [id_ for id_ in ids if id_ in self.posts], None)
        subreddit = request.path.split("/")[2]
        if subreddit == "private":
            return {"status": 403, "body": {"error": 403}}
        listed = [
            id_
            for id_, post in reversed(self.posts.items())
            if post["subreddit"] == subreddit and not post["removed_by_category"]
        ][:1_000]
        start = listed.index(request.query["after"][3:]) + 1 if "after" in request.query else 0
        page, more = listed[start : start + 100], listed[start + 100 :]
        return self._listing(request, page, f"t3_{page[-1]}" if more else None)

    def _listing(self, request, ids, after):
        children = json.dumps([{"kind": "t3", "data": self.posts[id_]} for id_ in ids])
        if request.query.get("raw_json") != "1":
            children = children.replace("&", "&amp;")
        return {"body": {"data": {"children": json.loads(children), "after": after}}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(
            self.server.clock(), url.path, dict(parse_qsl(url.query)), self.headers, sent
        )
        answer = self.server.answer(request)
        if answer is HANG_UP:
            return
        body = answer.get("body", "")
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(answer.get("status", 200))
        for name, value in {**answer.get("headers", {}), "content-length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
