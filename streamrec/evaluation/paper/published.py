"""The values in Taalimanesh and Aleagha, "Recommendations For Reddit Users" (Stanford, 2012)."""

from typing import Any

CITATION = "Taalimanesh and Aleagha, “Recommendations For Reddit Users”, Stanford, 2012"
KS = (10, 25, 50, 100)

_FIGURES = ("s", "r_size", "r_ratio", "q")
_TABLES = {
    "voters": (
        (0.7100, 21_884, 0.6875, 1.0328),
        (0.6636, 21_369, 0.6713, 0.9885),
        (0.6004, 19_155, 0.6017, 0.9977),
        (0.3866, 11_819, 0.3713, 1.0413),
    ),
    "attributes": (
        (0.1490, 17_179, 0.5656, 0.2633),
        (0.1299, 8_737, 0.2877, 0.4516),
        (0.0717, 5_789, 0.1906, 0.3760),
        (0.0517, 3_053, 0.1005, 0.5148),
    ),
    "keywords": (
        (0.9969, 4_334, 0.8030, 1.2414),
        (0.9815, 3_734, 0.6919, 1.4187),
        (0.9785, 3_678, 0.8030, 1.2184),
        (0.9508, 3_084, 0.8030, 1.1840),
    ),
}
_POSTS = {"voters": 31_833, "attributes": 30_373, "keywords": 5_397}


def published(approach: str) -> list[dict[str, Any]]:
    """An approach's table. An R-ratio at odds with its |R| is corrected, and kept under `printed`.

    >>> last = published("keywords")[-1]
    >>> last["r_ratio"], last["q"], last["printed"]
    (0.5714, 1.6639, {'r_ratio': 0.803, 'q': 1.184})
    """
    table = []
    for k, values in zip(KS, _TABLES[approach], strict=True):
        entry: dict[str, Any] = {"k": k, **dict(zip(_FIGURES, values, strict=True))}
        ratio = entry["r_size"] / _POSTS[approach]
        if abs(ratio - entry["r_ratio"]) > 0.001:
            entry["printed"] = {"r_ratio": entry["r_ratio"], "q": entry["q"]}
            entry |= {"r_ratio": round(ratio, 4), "q": round(entry["s"] / ratio, 4)}
        table.append(entry)
    return table
