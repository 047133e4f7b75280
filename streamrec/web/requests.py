"""The parts of a request that several endpoints read alike."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, HTTPException, Path, Query, Request
from starlette.convertors import PathConvertor, register_url_convertor

from streamrec.errors import InvalidArgument
from streamrec.events.validation import MAX_MESSAGE_BYTES
from streamrec.feed.options import refuse_unknown
from streamrec.feed.paging import CURSOR_PATTERN
from streamrec.settings import MAX_FEED_DEPTH, STRATEGIES

Id = Annotated[str, Path(min_length=1, max_length=256)]
Limit = Annotated[int, Query(ge=1, le=MAX_FEED_DEPTH)]
Cursor = Annotated[str, Query(json_schema_extra={"pattern": CURSOR_PATTERN})]
Community = Annotated[str, Query(max_length=256)]
Viewer = Annotated[str, Query(max_length=256, description="Show what this user may see")]
Strategy = Annotated[str, Query(json_schema_extra={"enum": list(STRATEGIES)}, default_factory=str)]


class _AnyId(PathConvertor):
    regex = r"[\s\S]*"  # an id may hold slashes and line breaks


register_url_convertor("id", _AnyId())


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt filter would otherwise show what it was meant to hide."""
    known = tuple(parameter.alias for parameter in request.scope["route"].dependant.query_params)
    refuse_unknown(request.query_params, known, "parameter")
    for name in request.query_params:
        if name not in ("exclude", "post_id") and len(request.query_params.getlist(name)) > 1:
            raise InvalidArgument(f"{name}: give it once")


async def _read_body(request: Request) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "send Content-Type: application/json")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            raise HTTPException(413, f"the body is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    return bytes(body)


Body = Annotated[bytes, Depends(_read_body)]


def read_object(name: str, text: str | bytes) -> dict[str, Any]:
    """A JSON object."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgument(f"{name}: must be a JSON object: {error}") from None
