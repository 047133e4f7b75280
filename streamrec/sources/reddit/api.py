"""A client of Reddit's API that keeps to its limits. No message of its own holds a secret."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Annotated, Any, Self

import httpx
import msgspec

from streamrec.errors import InvalidArgument, SourceError

API_URL = "https://oauth.reddit.com"
TOKEN_URL = "https://www.reddit.com/api/v1/access_token"
PAGE_POSTS = 100
ATTEMPTS = 7

_GAP_SECONDS = 60 / 100
_MAX_WAIT_SECONDS = 3_600
_RETRIED = frozenset({408, 429, 500, 502, 503, 504, 520, 522})
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

Submission = dict[str, Any]

logger = logging.getLogger(__name__)


class RedditUnavailable(SourceError):
    """Every attempt failed. The same call may work later."""


class RedditRefused(SourceError):
    """This path is private, banned or unknown."""


@dataclass(frozen=True)
class Credentials:
    """An application that Reddit has approved, and the account that answers for it."""

    client_id: str = field(repr=False)
    client_secret: str = field(repr=False)
    username: str


class _Token(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z")] | None = None
    expires_in: float = 3_600
    error: str | int | None = None


class _Thing(msgspec.Struct):
    kind: str
    data: Submission


class _Page(msgspec.Struct):
    children: list[_Thing]
    after: str | None = None

    def submissions(self) -> list[Submission]:
        things = self.children
        return [t.data for t in things if t.kind == "t3" and type(t.data.get("id")) is str]


class _Listing(msgspec.Struct):
    data: _Page


class RedditClient:
    """Application-only access, which reads public posts."""

    def __init__(
        self,
        credentials: Credentials,
        *,
        api_url: str = API_URL,
        token_url: str = TOKEN_URL,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._api_url, self._token_url = _checked(api_url).rstrip("/"), _checked(token_url)
        self._credentials, self._clock, self._sleep = credentials, clock, sleep
        self._token = ""
        self._renew_at = self._next_request_at = -math.inf
        agent = f"python:streamrec:{version('streamrec')} (by /u/{credentials.username})"
        self._http = httpx.Client(headers={"User-Agent": agent}, timeout=30)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def newest(self, subreddit: str, after: str | None) -> tuple[list[Submission], str | None]:
        """A page of posts, newest first, and the `after` of the next page."""
        cursor = {"after": after} if after else {}
        page = self._get(f"/r/{subreddit}/new", {"limit": str(PAGE_POSTS), **cursor})
        return page.submissions(), page.after

    def look_up(self, post_ids: Sequence[str]) -> dict[str, Submission]:
        """Up to 100 posts, by their ids without `t3_`. Those unknown to Reddit are left out."""
        page = self._get("/api/info", {"id": ",".join(f"t3_{id_}" for id_ in post_ids)})
        return {submission["id"]: submission for submission in page.submissions()}

    def _get(self, path: str, query: dict[str, str]) -> _Page:
        def send() -> httpx.Response:
            headers = {"Authorization": f"Bearer {self._fresh_token()}"}
            self._wait_turn()
            params = query | {"raw_json": "1"}
            return self._http.get(self._api_url + path, params=params, headers=headers)

        answer = self._with_retries(send, _Listing, path)
        if answer == 401:
            self._renew_at = -math.inf
            answer = self._with_retries(send, _Listing, path)
        if answer == 401:
            raise SourceError("Reddit refuses even a new token; is the application approved?")
        if isinstance(answer, int):
            raise RedditRefused(f"Reddit answers {answer} for {path}: private, banned or unknown")
        return answer.data

    def _fresh_token(self) -> str:
        def send() -> httpx.Response:
            self._wait_turn()
            return self._http.post(
                self._token_url,
                data={"grant_type": "client_credentials"},
                auth=(self._credentials.client_id, self._credentials.client_secret),
            )

        if max(self._clock(), self._next_request_at) >= self._renew_at:
            answer = self._with_retries(send, _Token, "a token")
            if isinstance(answer, int) or not answer.access_token:
                cause = str(answer if isinstance(answer, int) else answer.error)
                cause = cause.replace(self._credentials.client_secret, "...")
                raise SourceError(f"Reddit gave no token ({cause[:60]!r}); check the credentials")
            self._token = answer.access_token
            self._renew_at = self._clock() + 0.9 * answer.expires_in
        return self._token

    def _with_retries[Body](
        self, send: Callable[[], httpx.Response], shape: type[Body], subject: str
    ) -> Body | int:
        """The decoded body, or a status that another attempt would not change."""
        for attempt in range(ATTEMPTS):
            try:
                response = send()
                self._heed_limits(response)
                if response.status_code == 200:
                    return msgspec.json.decode(response.content, type=shape)
                if response.status_code not in _RETRIED:
                    return response.status_code
                fault = f"status {response.status_code}"
            except (httpx.RequestError, msgspec.DecodeError, UnicodeError) as error:
                fault = type(error).__name__  # its text could quote a header
            logger.warning("asking Reddit for %s failed: %s", subject, fault)
            self._hold_off(2**attempt * random.uniform(1, 2))
        raise RedditUnavailable(f"asking Reddit for {subject} failed {ATTEMPTS} times: {fault}")

    def _heed_limits(self, response: httpx.Response) -> None:
        """Spread the remaining requests over the time until the limit is reset."""
        remaining, reset, retry_after = (
            _number(response.headers.get(name, ""))
            for name in ("x-ratelimit-remaining", "x-ratelimit-reset", "retry-after")
        )
        if response.status_code == 429:
            self._hold_off(retry_after or reset or 60)
        elif retry_after:
            self._hold_off(retry_after)
        if remaining is not None and reset is not None:
            self._hold_off(reset / remaining if remaining >= 1 else reset + 1)

    def _hold_off(self, seconds: float) -> None:
        until = self._clock() + min(seconds, _MAX_WAIT_SECONDS)
        self._next_request_at = max(self._next_request_at, until)

    def _wait_turn(self) -> None:
        self._sleep(max(0.0, self._next_request_at - self._clock()))
        self._hold_off(_GAP_SECONDS)


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _checked(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme == "https" or (parsed.scheme == "http" and parsed.host in _LOOPBACK):
            return url
    except httpx.InvalidURL:
        pass
    raise InvalidArgument("Reddit's URLs must start with https://, as they are sent secrets")
