"""Titles as a reader compares them: for muted words, and for telling copies of one text.

Ranking's keywords are coarser. They may take "universe" for "university", and a mute must not.
"""

import re
import unicodedata
from functools import lru_cache

import regex

from streamrec.ranking.titles.keywords import LETTER, LONGEST_WORD, UNSPACED, porter_stem

_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X"
_SPACED = rf"[{LETTER}--\p{{Hangul}}]"
_WORD = regex.compile(
    rf"{_SPACED}[{_SPACED}\p{{M}}]*(?:'(?:[smdt]|re|ve|ll)\b)?(?:\+\+|#)?"
    rf"|\p{{Hangul}}+|{UNSPACED}\p{{M}}*|{_EMOJI}|\p{{So}}",
    regex.V1,
)
_STYLES = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}\N{ARABIC TATWEEL}™]")
_UNSEEN = regex.compile(
    rf"(?:{_EMOJI}|\p{{Arabic}}\u200c)(*SKIP)(*FAIL)|\p{{Default_Ignorable_Code_Point}}"
)
"""Invisible characters, but for those that make an emoji or end a Persian word."""
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е\d])\p{M}+")
"""In other scripts a mark makes another letter."""
_PLAIN_LETTERS = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "’": "'", "ʼ": "'"}
)
_INFLECTION = re.compile(r"(?:(?<=(.))\1)?(?:ings?|ed|e?s|e)?$")
_IS_KOREAN = regex.compile(r"\p{Hangul}").match
_PARTICLES = "이 가 은 는 을 를 의 에 도 만 와 과 로 으로 에서 에게 들 들이 들은 들을"


@lru_cache(maxsize=4)  # a title is asked for its wording and then for its plain text
def _words(text: str) -> list[str]:
    """Without case, accents and invisible characters. An emoji or a flag is one word."""
    if text.isascii():
        text = text.lower()
    else:
        text = unicodedata.normalize("NFKD", _UNSEEN.sub("", _STYLES.sub("", text))).casefold()
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", text)).translate(_PLAIN_LETTERS)
    found: list[str] = _WORD.findall(text)
    return found


@lru_cache(maxsize=200_000)
def _uninflected(word: str) -> str:
    """One form for an English word's plural, possessive, -ed and -ing.

    Porter's stem cuts too much from "organic", and cutting an ending too much from "plane" and
    "news", so the longer of the two stands.
    """
    if not word.isascii() or word.endswith("'t"):
        return word
    word = word.partition("'")[0]
    cut = _INFLECTION.sub("", word, count=1)
    return max(porter_stem(word), f"{cut[:-1]}i" if cut.endswith("y") else cut, key=len)


def plain_text(title: str) -> str:
    """What copies of a title have in common.

    >>> plain_text("Try my  CAFÉ timer!")
    'try my cafe timer'
    """
    return " ".join(_words(title)) or title


def wording(text: str) -> str:
    """All words, uninflected, between spaces."""
    return f" {' '.join([_uninflected(word[:LONGEST_WORD]) for word in _words(text)])} "


def muting(phrase: str) -> list[str]:
    """A muted phrase hides a title whose wording contains one of these.

    Korean joins particles and other nouns to a word, so it is found inside longer ones. A single
    syllable would be found everywhere, and takes only a particle.

    >>> muting("Spoilers"), muting("선거"), muting("?!")
    ([' spoiler '], ['선거'], [])
    """
    text = wording(phrase)
    if not (words := text.split()):
        return []
    if len(text.strip()) == 1 and _IS_KOREAN(words[0]):
        return [f" {words[0]}{particle} " for particle in ("", *_PARTICLES.split())]
    if re.search(r"[a-z]us$", phrase, re.I):  # Porter takes "virus" for a plural
        return [text, wording(f"{phrase}es")]
    return [text[bool(_IS_KOREAN(words[0])) : -1 if _IS_KOREAN(words[-1]) else None]]
