"""Titles as stems, keywords and hashed terms."""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import regex

from streamrec.ranking.late import late

TERM_SPACE = 2**16
MAX_TERMS = 16

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
PLAIN_WORD = "[a-z0-9]++(?= )"
"""Tried first, it finds nothing that the rest of a pattern would not, but takes half the time."""
_TOKEN = regex.compile(
    rf"{PLAIN_WORD}|{UNSPACED}\p{{M}}*"
    rf"|{LETTER}[{LETTER}\p{{M}}]*(?:'{LETTER}+)?(?:\+\+|#)?|\p{{So}}",
    regex.V1,
)
_IS_UNSPACED = regex.compile(UNSPACED).match
LONGEST_WORD = 40


class _Word(NamedTuple):
    token: str
    stem: str
    is_keyword: bool
    is_unspaced: bool
    """Whether its script has no spaces, so that a keyword is a pair of characters."""


@cache
def _english() -> tuple[Any, frozenset[str]]:
    stop_words = late("sklearn.feature_extraction.text").ENGLISH_STOP_WORDS
    return late("nltk.stem.porter").PorterStemmer(), stop_words | {"did", "does", "just"}


def _tokens(text: str) -> list[str]:
    """Lower-case words. In scripts without spaces, each character is one."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    found: list[str] = _TOKEN.findall(text, concurrent=False)  # or each title gives up the GIL
    return found


@lru_cache(maxsize=200_000)
def _analyse(token: str) -> _Word:
    if _IS_UNSPACED(token):
        return _Word(token, token, False, True)
    stemmer, stop_words = _english()
    word, _, ending = token.partition("'")
    if ending not in ("", "s", "m", "d", "t", "re", "ve", "ll"):
        word = ending if len(word) <= 2 else token  # an elided article, as in "l'amour"
    is_keyword = word not in stop_words and ending != "t" and (len(word) > 1 or not word.isascii())
    return _Word(token, stemmer.stem(word), is_keyword, False)


def _analysed(text: str) -> list[_Word]:
    return [_analyse(token[:LONGEST_WORD]) for token in _tokens(text)]


def _keywords(analysed: list[_Word]) -> Iterator[str]:
    for place, (_, stem, is_keyword, unspaced) in enumerate(analysed):
        if is_keyword:
            yield stem
        elif unspaced and place + 1 < len(analysed) and analysed[place + 1].is_unspaced:
            yield stem + analysed[place + 1].stem
        elif unspaced and not (place and analysed[place - 1].is_unspaced):
            yield stem


def keywords(title: str) -> list[str]:
    """Distinct Porter stems without stop words, or character pairs in scripts without spaces.

    >>> keywords("The baker's guide to baking breads")
    ['baker', 'guid', 'bake', 'bread']
    >>> keywords("東京の天気")
    ['東京', '京の', 'の天', '天気']
    """
    return list(dict.fromkeys(_keywords(_analysed(title))))


def spelled_keywords(title: str) -> list[tuple[str, str]]:
    """Each of `keywords` with a way in which the title spells it.

    >>> spelled_keywords("The breads")
    [('bread', 'breads')]
    """
    spellings = {word.stem: word.token for word in _analysed(title)}
    return [(stem, spellings.get(stem, stem)) for stem in keywords(title)]


def term(keyword: str) -> int:
    """A keyword's place in the hashed vector. Place 0 is kept for 'no term'."""
    return crc32(keyword.encode()) % (TERM_SPACE - 1) + 1


def title_terms(title: str) -> list[int]:
    """The places of a title's first keywords."""
    return list(dict.fromkeys(map(term, keywords(title))))[:MAX_TERMS]
