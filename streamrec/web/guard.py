"""Who may call the API: a holder of the token, or with no token, this machine's own pages."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamrec.errors import InvalidArgument

_OPEN_PATHS = ("/", "/health", "/health/live")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Whether a name or an address always means this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_token(token: str) -> None:
    """Refuse one that no caller could send. Any other goes in the header as UTF-8."""
    text = token.encode(errors="surrogateescape").decode(errors="surrogateescape")  # any locale's
    if text != text.strip() or not text.isprintable():
        raise InvalidArgument(
            "token: it has an invisible character, a byte that is not UTF-8, or a space or line "
            "break at an end, so the page could not send it. Check STREAMREC_TOKEN."
        )


class Guard:
    """ASGI middleware. The page's files and the health checks are open, and get `is_trusted`."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode(errors="surrogateescape") if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        path = scope.get("path", "")
        app = self._app if path in _OPEN_PATHS or path.startswith("/static/") else refusal
        await (app or self._app)({**scope, "is_trusted": not refusal}, receive, send_guarded)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._authorization:
            given = headers.get("authorization", "").encode("latin-1")
            if secrets.compare_digest(given, self._authorization):
                return None
            detail = "send the header Authorization: Bearer <token>"
            return JSONResponse({"detail": detail}, 401, {"www-authenticate": "Bearer"})
        host = headers.get("host", "")
        if not _names_loopback(host):  # a foreign name that resolves here is another website's
            return JSONResponse({"detail": "without a token, Host must be this machine"}, 403)
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_own or headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"detail": "other websites may not call this API"}, 403)
        return None


def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
