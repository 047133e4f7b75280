"""The read function turns a muted phrase into the same texts as Python does."""

import random
import unicodedata

import pytest

from streamrec.feed.content.wording import muting, wording
from streamrec.store import scripts
from tests.feed.test_variety import MUTES

LIBRARY = """#!lua name=wording
--include page/wording
redis.register_function('muting', function(_, phrases)
  local texts = {}
  for i, phrase in ipairs(phrases) do texts[i] = muting(phrase) end
  return texts
end)
"""
FORMS = [
    "vote votes voted voting vote's",
    "plan plans planned planning",
    "plane planes",
    "try tries tried trying",
    "die dies died dying",
    "agree agrees agreed agreeing",
    "cancel cancelled canceled",
    "box boxes boxed",
    "class classes",
    "add adds added",
    "need needs needed",
    "movie movies",
    "new",
    "news",
    "sky",
    "ski skis skiing",
]
ALPHABETS = [
    [*"abcdeilnorstuyUS1 _'’+#-\0", "ing", "ed", "ies", "'s", "'t", "'ll", "++", "us", "x" * 37],
    "éÉñçåøØłđæŒßẞüÖİıIşğệe\u0301\u0308\u00ad\u200b ＡｂＳ１ﬁ™½",
    "ΣσςάΐΩᾳϊ\u0301 ",
    "ийЙеёЁїіўд\u0306\u0308\u0301' ",
    "선거말가이ㅋㅠㄳ\u1100\u1161\u11a8\u11c2 ",
    "東京の天気がかカガハーｶﾊﾞﾟ\u3099\u309a々。\u3000𠮷",
    "سلامأإآةیـﻻ\u064e\u0651\u200c٣، ",
    "שלוםאּ\u05b8\u05bc\u05c1־ ",
    "कखनऩक़ि\u093e\u094d\u093c\u0902\u200d।३ কো\u09c7\u09be",
    "กนเาำ\u0e34\u0e38\u0e48\u0e49ๆ๓ ",
    [*"👍🏽🌈🏳❤🇺🇸🇪©★1# \ufe0f\u20e3", "👩\u200d", "🏴\U000e0067\U000e0062\U000e007f"],
]


@pytest.fixture
def in_lua(redis_server, tmp_path, monkeypatch):
    (tmp_path / "library.lua").write_text(LIBRARY)
    (tmp_path / "page").symlink_to(scripts._FOLDER / "page")
    monkeypatch.setattr(scripts, "_FOLDER", tmp_path)
    redis_server.raw.function_load(scripts.source.__wrapped__("library"))
    return lambda phrases: redis_server.raw.fcall("muting", 0, *phrases)


def differences(in_lua, phrases):
    answers = ([text.decode() for text in texts] for texts in in_lua(phrases))
    return [(p, a, muting(p)) for p, a in zip(phrases, answers, strict=True) if a != muting(p)]


def test_the_forms_of_a_word_have_one_wording():
    wordings = [set(map(wording, forms.split())) for forms in FORMS]
    assert [len(each) for each in wordings] == [1] * len(FORMS)
    assert len(set.union(*wordings)) == len(FORMS)


def test_known_phrases(in_lua):
    phrases = [text for phrase, hidden, kept in MUTES for text in (phrase, *hidden, *kept)]
    phrases += [*FORMS, "", "?!", "я" * 256, "선" * 41]
    phrases += [unicodedata.normalize("NFD", phrase.upper()) for phrase in phrases[:-2]]
    assert differences(in_lua, phrases) == []


def test_random_phrases_in_one_script_and_in_two(in_lua):
    rng = random.Random(1)
    phrases = [
        " ".join(
            "".join(rng.choices([*alphabet, *"as'"], k=rng.randint(1, 8)))
            for alphabet in rng.sample(ALPHABETS, rng.randint(1, 2))
        )
        for _ in range(5_000)
    ]
    assert differences(in_lua, phrases)[:20] == []


def test_every_character_of_the_basic_plane_and_every_emoji(in_lua):
    # U+302E and U+302F, the tone marks of Middle Korean, are words only to Python.
    codes = [
        *range(0x302E),
        *range(0x3030, 0xD800),
        *range(0xF900, 0x10000),
        *range(0x1F000, 0x1FB00),
    ]
    words = [f"a{chr(code)} {chr(code)}" for code in codes]
    phrases = [" ".join(words[start : start + 16]) for start in range(0, len(words), 16)]
    assert differences(in_lua, phrases)[:20] == []


def test_no_bytes_raise(in_lua):
    rng = random.Random(2)
    pieces = [piece.encode() for alphabet in ALPHABETS for piece in alphabet]
    pieces += [piece[:-1] for piece in pieces] + [bytes([byte]) for byte in range(256)]
    phrases = [b"".join(rng.choices(pieces, k=rng.randint(1, 12))) for _ in range(5_000)]
    assert len(in_lua([*phrases, b"\x80" * 5_000, "ﷺ" * 256])) == len(phrases) + 2
