"""The rules of `feed.content.wording` and their Unicode data, as tables for `page/wording.lua`."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache

import regex

from streamrec.feed.content.wording import ACCENTED, INFLECTIONS, PARTICLES, SPACED, STYLES, folded
from streamrec.ranking.titles.keywords import LONGEST_WORD, UNSPACED

_KINDS = {  # a character has the first that fits; the Lua file says what each means
    "j": r"[\p{Default_Ignorable_Code_Point}&&[\p{GCB=Extend}\p{GCB=ZWJ}]]",
    "i": r"\p{Default_Ignorable_Code_Point}",
    "n": rf"[\p{{M}}&&{UNSPACED}]",
    "m": r"\p{M}",
    "b": rf"[{SPACED}&&\p{{Arabic}}]",
    "a": rf"[{SPACED}&&{ACCENTED}]",
    "l": SPACED,
    "h": r"\p{Hangul}",
    "u": UNSPACED,
    "r": r"\p{Regional_Indicator}",
    "e": r"\p{Extended_Pictographic}",
    "s": r"\p{So}",
    "p": "['+#]",
}
_ASSIGNED = (range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE1000))
"""The rest holds surrogates, private characters and nothing."""
_BUCKETS = 251


def _literal(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"[{_literal(k)}]={_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(_literal, value)) + "}"
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return re.sub("[\udc80-\udcff]", lambda odd: f"\\{ord(odd[0]) % 256}", _literal(text))
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return str(value)


def _packed(**tables: Mapping[bytes, str] | Mapping[str, str]) -> list[bytes]:
    """As a few long strings. Lua's collector would visit each entry of a table, on every read."""
    buckets = [b""] * _BUCKETS
    for name, table in tables.items():
        for key, value in table.items():
            full = name[0].encode() + (key if isinstance(key, bytes) else key.encode())
            bucket = int.from_bytes(full[-2:]) % _BUCKETS
            buckets[bucket] += b"\xff%b\xfe%b" % (full, value.encode())
    return buckets


def _kinds(characters: str) -> dict[bytes, str]:
    """By all but a character's last byte: a kind for each last byte, or one for all of them."""
    kinds = bytearray(b" " * len(characters))
    for kind, pattern in reversed(_KINDS.items()):
        for run in regex.finditer(f"{pattern}+", characters, regex.V1):
            kinds[run.start() : run.end()] = kind.encode() * len(run[0])
    blocks = {b"": kinds[:128].decode()}
    for start in range(128, len(characters), 64):
        if (block := kinds[start : start + 64].decode()).strip():
            blocks[characters[start].encode()[:-1]] = block if block.strip(block[0]) else block[0]
    return blocks


def _compositions(characters: str) -> dict[str, str]:
    """Pairs that fold to one character, but for Korean syllables with a final consonant."""
    pairs = [
        unicodedata.normalize("NFD", syllable) for syllable in map(chr, range(44032, 55204, 28))
    ]
    for parts in filter(None, map(unicodedata.decomposition, characters)):
        if " " in parts and "<" not in parts:
            pairs.append("".join(chr(int(part, 16)) for part in parts.split()))
    return {pair: one for pair in pairs if len(one := folded(pair)) == 1 and not one.isascii()}


@cache
def wording_tables() -> str:
    """A Lua table that is made of literals only."""
    characters = "".join("".join(map(chr, codes)) for codes in _ASSIGNED)
    blocks = (characters[start : start + 64] for start in range(128, len(characters), 64))
    changing = "".join(block for block in blocks if folded(apart := " ".join(block)) != apart)
    folds = dict(zip(changing, folded("\n".join(changing)).split("\n"), strict=True))
    return _literal(
        {
            "buckets": _packed(
                kinds=_kinds(characters),
                folds={old: new for old, new in folds.items() if old != new}
                | dict.fromkeys(STYLES.findall(characters), ""),
                compositions=_compositions(characters),
                ranks={c: str(rank) for c in characters if (rank := unicodedata.combining(c))},
            ),
            "inflections": [
                {
                    ord(last): [[f"^{rule}$".replace("\\", "%"), ending] for rule, ending in rules]
                    for last, rules in step.items()
                }
                for step in INFLECTIONS
            ],
            "particles": ["", *PARTICLES.split()],
            "longest": LONGEST_WORD,
        }
    )
