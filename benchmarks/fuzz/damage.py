"""Odd values, and damage to JSON and to bytes."""

import json
import math

TEXTS = [
    *("", " ", "\0", "\n", "\r\n", "\t", '"', "'", "\\", "\\N", "NULL", "nan", "None", "none"),
    *("é", "e\u0301", "İ", "ß", "ǅ", "\u200d", "\ufeff", "\u202e", "\xa0", "\x85", "\uffff", "ÿ"),
    *("😀", "👩‍👩‍👧", "\ud83d", "\udcff", "日本語", "한국어", "ﷺ", "²", "①", "٣", "١٧٠٠٠٠٠٠٠٠"),
    *("%", "%s", "%1", "(", "[", "]", "{", "}", "{0}", "*", ":", ",", ";", "|", "=", ".", "-", "_"),
    *("0", "1", "-1", "007", "1.0", "1e400", "1.23457E+17", "0x10", "inf", "-0", "1_0", '="7"'),
    *("true", "false", "c", "r", "u", "d", "t", "up", "down", "click", "less", "und", "pt_BR"),
    *("vote", "post", "post_deleted", "community", "interaction", "shown", "seen", "preferences"),
    *("taste_reset", "suspension", "user_erased", "__debezium_unavailable_value", "[deleted]"),
    *("2027-01-02T09:30:00Z", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2027-W01"),
    *("0001-01-01", "1969-12-31", "01/02/2024", "13/02/24", "Jan 31, 2024 9:30 PM", "20240131"),
    *("2024-11-03 01:30 EST", "31.01.2024 24:00", "45322.5", "1,700,000,000", "1700000000000"),
    *("http://[", "https://a.b:x/", "//", "http://xn--a/", "youtu.be/a", "https://é.example/?a=%"),
    *(
        "self.a",
        "www.",
        "t3_a",
        "&amp;",
        '{"author":"a"}',
        "[1, 2]",
        "('a',)",
        "{a,b}",
        "a=6; b=-2",
    ),
    *("np.str_('a')", "1.abcdef01.0", "f.abcdef01.i1abcde", "user-1-", "p1", "c1", "bread"),
]
NUMBERS = [
    *(0, 1, -1, 2, 25, 255, 1_000, 10_001, 2**31, 2**53, 2**63, 2**64, -(2**63) - 1, 10**30),
    *(10**400, 0.0, -0.0, 1.0, 0.5, 5e-324, 1e-9, 1e11, 1e308, -1e308, math.inf, -math.inf),
    *(math.nan, 1_700_000_000, 1_700_000_000_000, 1_700_000_000_000_000),
]
BYTES = [
    *(b"\0", b"\xff", b"\xc3", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\xff\xfe", b"\\u0000"),
    *(b"\\ud800", b"1e999", b"NaN", b"null", b"//", b"```", b"#", b"---", b"PAR1", b"\r", b"\n"),
    *(bytes([byte]) for byte in b"\"\\,:;[]{} \t09-.'"),
]


def repeats(draw):
    """Around the limits, and rarely enough to show work that grows too fast."""
    if draw.random() < 0.01:
        return draw.choice([1_000, 1_001, 5_000, 5_001, 8_192, 20_000, 100_000])
    return draw.choice([2, 3, 10, 33, 51, 128, 256, 257])


def odd_text(draw):
    text = "".join(draw.choices(TEXTS, k=draw.choice([1, 1, 1, 2, 3])))
    if draw.random() < 0.1:
        text = (text * repeats(draw))[: draw.choice([256, 8_000, 20_000, 200_000])]
    return text + draw.choice(TEXTS) * (draw.random() < 0.1)


def odd_value(draw):
    chance = draw.random()
    if chance < 0.8:
        return odd_text(draw) if chance < 0.5 else draw.choice(NUMBERS)
    if chance < 0.9:
        return draw.choice([None, True, False, [], {}])
    if chance < 0.98:
        return draw.choice([[odd_value(draw)], {odd_text(draw): odd_value(draw)}])
    return json.loads("[" * (depth := draw.choice([31, 33, 200])) + "]" * depth)


def damaged_value(draw, value, names):
    """A copy with one change, at any depth. A new key is mostly one of `names`."""
    chance = draw.random()
    if type(value) is dict and chance < 0.97:
        key = draw.choice(list(value)) if value else ""
        if chance < 0.7 and value:
            return value | {key: damaged_value(draw, value[key], names)}
        if chance < 0.77:
            return {name: inner for name, inner in value.items() if name != key}
        new = draw.choice(names) if chance < 0.95 else odd_text(draw)
        return value | {new: value.get(key) if draw.random() < 0.3 else odd_value(draw)}
    if type(value) is list and value and chance < 0.9:
        at = draw.randrange(len(value))
        if chance < 0.8:
            return [*value[:at], damaged_value(draw, value[at], names), *value[at + 1 :]]
        if chance > 0.87:  # as many and as long as the limits allow
            run = (draw.choice(TEXTS) * 254)[:254]
            return [f"{draw.choice(TEXTS)[:1]}{run}a"] * draw.choice([50, 500, 3_500])
        count = min(repeats(draw), 300_000 // len(str(value[at]) or " ") + 1)
        if type(value[at]) is str and chance < 0.85:
            return [f"{value[at]}{number}" for number in range(count)]
        return [value[at]] * count
    if type(value) is str and chance < 0.4:
        at = draw.randint(0, len(value))
        return value[:at] + odd_text(draw) + value[at + draw.randrange(2) :]
    if type(value) in (int, float) and chance < 0.3 and abs(value) < 1e30:
        return draw.choice([-value, value * 1_000, value + 0.5, value - 10**6, str(value)])
    return odd_value(draw)


def damaged_bytes(draw, data):
    start = draw.randint(0, len(data))
    end, chance = min(start + draw.choice([0, 1, 1, 2, 8, 60]), len(data)), draw.random()
    if chance < 0.1:
        return data[:start]
    if chance < 0.5:
        piece = draw.choice(BYTES) * (repeats(draw) if chance < 0.2 else 1)
    elif chance < 0.7:
        piece = data[start:end] * repeats(draw)
    else:
        piece = draw.randbytes(end - start) if chance < 0.9 else b""
    return data[:start] + piece[:300_000] + data[end:]


def as_json(draw, value, **options):
    """With whatever Python writes for NaN and for half an emoji."""
    text = json.dumps(value, ensure_ascii=draw.random() < 0.5, **options)
    return text.encode(errors="surrogatepass")
