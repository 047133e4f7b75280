"""Titles as a reader compares them: for muted words, and for telling copies of one text.

Ranking's keywords are coarser. They may take "universe" for "university", and a mute must not.
`store/lua/page/wording.lua` repeats `muting`, from tables that are generated out of this module.
"""

import re
import unicodedata
from functools import lru_cache

import regex

from streamrec.ranking.titles.keywords import LETTER, LONGEST_WORD, PLAIN_WORD, UNSPACED

_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X"
SPACED = rf"[{LETTER}--\p{{Hangul}}]"
_WORD = regex.compile(
    rf"{PLAIN_WORD}"
    rf"|{SPACED}[{SPACED}\p{{M}}]*(?:'(?:[smdt]|re|ve|ll)(?![{SPACED}\p{{M}}]))?(?:\+\+|#)?"
    rf"|\p{{Hangul}}+|{UNSPACED}\p{{M}}*|{_EMOJI}|\p{{So}}",
    regex.V1,
)
STYLES = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}\N{ARABIC TATWEEL}™]")
_UNSEEN = regex.compile(
    rf"(?:{_EMOJI}|\p{{Arabic}}\u200c)(*SKIP)(*FAIL)|\p{{Default_Ignorable_Code_Point}}"
)
"""Invisible characters, but for those that make an emoji or end a Persian word."""
ACCENTED = r"[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е0-9]"
"""In other scripts a mark makes another letter."""
_ACCENTS = regex.compile(rf"(?<={ACCENTED})\p{{M}}+")
_PLAIN_LETTERS = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "’": "'", "ʼ": "'"}
)
_IS_KOREAN = regex.compile(r"\p{Hangul}").match
PARTICLES = "이 가 은 는 을 를 의 에 도 만 와 과 로 으로 에서 에게 들 들이 들은 들을"

_VOWEL, _OTHER = "[aeiouy]", "[^aeiouy]"
_SYLLABLE = f"{_OTHER}*{_VOWEL}"
_SHORT = f"{_SYLLABLE}[^aeiouywx]"  # its silent e tells "plane" from "plan"
_VERB_STEMS = [(f"({_SHORT})", "e"), (rf"(.*{_OTHER}{_VOWEL}([bdgkmnprt]))\2", "")]
_ANY_STEM = (f"({_SYLLABLE}.*)", "")
INFLECTIONS = [
    {"s": [("(new)s", "s"), ("(.+[^s])s", "")]},
    {
        "g": [(f"({_OTHER})ying", "ie")]
        + [(f"{stem}ing", ending) for stem, ending in (*_VERB_STEMS, _ANY_STEM)],
        "d": [(f"({_SYLLABLE}.*ee)d", ""), ("(.*ee)d", "d"), (f"({_OTHER}{_VOWEL}e)d", "")]
        + [(f"{stem}ed", ending) for stem, ending in (*_VERB_STEMS, _ANY_STEM)],
    },
    {
        "e": [(f"({_SHORT})e", "e"), ("(...+)e", "")],
        "y": [("(sk)y", "y"), (f"(.+{_OTHER})y", "i")],
        "l": [(f"({_SYLLABLE}.*{_OTHER}[eo]l)l", "")],
    },
]
"""Steps, each with rules by a word's last letter. The first pattern that matches the whole word
leaves its first group and a new ending. Lua runs them too, so they use only syntax that it has."""


def folded(text: str) -> str:
    """Without case, accents and compatibility forms."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", text).translate(_PLAIN_LETTERS)


@lru_cache(maxsize=4)  # a title is asked for its wording and then for its plain text
def _words(text: str) -> list[str]:
    """Without case, accents and invisible characters. An emoji or a flag is one word."""
    text = text.lower() if text.isascii() else folded(_UNSEEN.sub("", STYLES.sub("", text)))
    found: list[str] = _WORD.findall(text, concurrent=False)
    return found


@lru_cache(maxsize=200_000)
def _uninflected(word: str) -> str:
    """One form for an English word's plural, possessive, -ed and -ing."""
    if not word.isascii() or word.endswith("'t"):
        return word
    word = word.partition("'")[0]
    for step in INFLECTIONS:
        for pattern, ending in step.get(word[-1], ()):
            if match := re.fullmatch(pattern, word):
                word = match[1] + ending
                break
    return word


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
        return [f" {words[0]}{particle} " for particle in ("", *PARTICLES.split())]
    if re.search(r"[a-z]us\Z", phrase, re.I | re.A):  # "virus" is taken for a plural
        return [text, wording(f"{phrase}es")]
    return [text[bool(_IS_KOREAN(words[0])) : -1 if _IS_KOREAN(words[-1]) else None]]
