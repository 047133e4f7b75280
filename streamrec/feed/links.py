"""Telling copies of one link."""

from urllib.parse import parse_qsl, urlencode, urlsplit

_TRACKING = ("utm_", "mc_", "pk_", "mtm_", "_hs")
_TRACKERS = {"fbclid", "gclid", "dclid", "msclkid", "igshid", "igsh", "yclid", "twclid", "si"}
_TRACKERS |= {"ref", "ref_src", "ref_url", "share_id", "smid", "cmpid", "_ga", "gbraid", "wbraid"}


def canonical_link(url: str) -> tuple[str, str]:
    """A link's host, and the link without what differs between copies of it.

    >>> canonical_link("https://www.Example.org/a/?utm_source=x&b=2#top")
    ('example.org', 'example.org/a?b=2')
    """
    try:
        parts = urlsplit(url.strip() if "//" in url else f"//{url.strip()}")
    except ValueError:
        return "", url
    query = sorted(
        (name, value)
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
        if name.lower() not in _TRACKERS and not name.lower().startswith(_TRACKING)
    )
    route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
    place = parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")
    return (parts.hostname or "").removeprefix("www.")[:256], f"{place}?{urlencode(query)}{route}"
