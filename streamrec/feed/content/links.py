"""Telling copies of one link. yarl parses and normalises; the rules here say what is one page."""

import re
from urllib.parse import parse_qsl, urlencode

from yarl import URL

_TRACKING = ("utm_", "mc_", "pk_", "mtm_", "_hs")
_TRACKERS = {"fbclid", "gclid", "dclid", "msclkid", "igshid", "igsh", "yclid", "twclid", "si"}
_TRACKERS |= {"ref", "ref_src", "ref_url", "share_id", "smid", "cmpid", "_ga", "gbraid", "wbraid"}
_TRACKERS |= {"amp", "_gl", "mkt_tok", "srsltid", "mibextid", "ttclid"}

_HAS_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*:)?//", re.I).match
_EDITION = re.compile(r"(?<![^.])(www\d?|m|mobile|amp)\.(?=[^.]+\.)")
_DEFAULT_PAGE = re.compile(r"/(index|default)\.(s?html?|php|aspx?|jsp)$", re.I)
_AMP_CACHE = re.compile(r"(?:google\.com/amp|[^/]+\.cdn\.ampproject\.org/[cv])/(?:s/)?(.+)")

_YOUTUBE = r"(?:music\.)?youtube(?:-nocookie)?\.com"
_ONE_PAGE = {
    "youtube": rf"(?:youtu\.be/|{_YOUTUBE}/(?:shorts/|embed/|live/|v/|watch\?(?:.*&)?v=))"
    r"(?!videoseries|live_stream)([\w-]+)(?:[?&/].*)?",
    "x": r"(?:twitter|x)\.com/(?:\w+|i/web)/status/(\d+)[?/].*",
    "reddit": r"(?:redd\.it|(?:\w+\.)?reddit\.com(?:/r/\w+)?/comments)/(\w+)(?:/[^/?]*)?\?.*",
}
"""Sites that have many addresses for one thing. The group is its id."""
_find_page = re.compile("|".join(_ONE_PAGE.values())).fullmatch


def canonical_link(url: str) -> tuple[str, str]:
    """A link's host, and the link without what differs between copies of it.

    >>> canonical_link("https://www.Example.org/a/index.html?utm_source=x&b=2#top")
    ('example.org', 'example.org/a?b=2')
    >>> canonical_link("youtu.be/aaaaaaaaaa1?t=9")
    ('youtu.be', 'youtube aaaaaaaaaa1')
    """
    text = url.strip()
    try:
        parts = URL(text if _HAS_SCHEME(text) else f"//{text}")
        host, port = (parts.host or "").rstrip("."), parts.explicit_port
    except ValueError:
        return "", url
    query = sorted(
        (name, value)
        for name, value in parse_qsl(parts.raw_query_string, True, encoding="latin-1")
        if name.lower() not in _TRACKERS and not name.lower().startswith(_TRACKING)
    )
    place = _EDITION.sub("", host) + ("" if port in (None, 80, 443) else f":{port}")
    place += _DEFAULT_PAGE.sub("", parts.raw_path).rstrip("/")
    route = parts.raw_fragment if parts.raw_fragment.startswith(("/", "!")) else ""
    link = f"{place}?{urlencode(query, encoding='latin-1')}"
    if (cached := _AMP_CACHE.fullmatch(link)) and not _AMP_CACHE.search(cached[1]):
        link = canonical_link(cached[1])[1]
    elif (page := _find_page(link)) and page.lastindex:
        link = f"{list(_ONE_PAGE)[page.lastindex - 1]} {page[page.lastindex]}"
    return host.removeprefix("www.")[:256], link + route
