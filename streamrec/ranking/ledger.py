"""Loops that keep the tables' lists and tallies in step with posts and votes."""

from typing import Any

from streamrec.ranking.tables import (
    HALF_LIVES_SECONDS,
    OF_POST,
    OF_USER,
    WROTE,
    Array,
    Tables,
    first_slot,
    kernel,
    long_kernel,
    next_slot,
)

_SORTED_DEPTH = (200, 25)  # of a user's and a post's list: no reader looks much deeper


@kernel
def find_slot(tables: Tables, user: int, row: int) -> int:
    """Where the index has, or would have, this user's vote on this post."""
    slots, entries = tables.slots, tables.entries
    slot = first_slot(slots, (user << 32) + row)
    while slots[slot] and (entries[slots[slot]].user != user or entries[slots[slot]].post != row):
        slot = next_slot(slots, slot)
    return slot


@kernel
def is_hidden(tables: Tables, user: int, row: int) -> bool:
    """Whether the user wrote this post or has a vote on it."""
    return user != 0 and (
        tables.posts[row].author == user
        or tables.entries[tables.slots[find_slot(tables, user, row)]].value != 0
    )


@long_kernel
def reindex(tables: Tables) -> None:
    """Fill an empty index from the entries."""
    for index in range(1, tables.totals[0].entries + 1):
        entry = tables.entries[index]
        if entry.value != 0 and entry.value != WROTE:
            tables.slots[find_slot(tables, entry.user, entry.post)] = index


@kernel
def credit(tables: Tables, post: Any, posts: int, ups: int) -> None:
    """Count posts and upvotes towards everything that describes a post."""
    if post.created == 0:
        return
    tables.totals[0].posts += posts
    tables.totals[0].ups += ups
    tables.users[post.author].posts += posts
    tables.users[post.author].ups += ups
    for tag in (post.community, post.domain):
        if tag:
            tables.tags[tag].posts += posts
            tables.tags[tag].ups += ups
    for term in post.terms:
        if term == 0:
            break
        tables.tags[term].posts += posts
        tables.tags[term].ups += ups


@kernel
def _tally(tables: Tables, entry: Any, sign: int) -> None:
    post = tables.posts[entry.post]
    post.signals_at = 0
    post.voters_cached = False
    if entry.value > 0:
        post.ups += sign
        tables.users[entry.user].cast += sign
        credit(tables, post, 0, sign)
    else:
        post.downs += sign
    for i, half_life in enumerate(HALF_LIVES_SECONDS):
        fade = 0.5 ** (abs(entry.time - post.trend_at) / half_life)
        if entry.time > post.trend_at:
            post.trend[i] = post.trend[i] * fade + sign * entry.value
        else:
            post.trend[i] += sign * entry.value * fade
    post.trend_at = max(post.trend_at, entry.time)


@kernel
def _link(entries: Array, head: int, index: int, chain: int) -> int:
    """Put an entry into a list that runs from newest to oldest, and return the list's head."""
    before, after = 0, head
    for _ in range(_SORTED_DEPTH[chain]):
        if after == 0 or entries[after].time <= entries[index].time:
            break
        before, after = after, entries[after].older[chain]
    entries[index].older[chain] = after
    if before == 0:
        return index
    entries[before].older[chain] = index
    return head


@kernel
def link_entry(tables: Tables, index: int) -> None:
    """Make an entry count: an authorship, or a vote where the user has none."""
    entries, entry = tables.entries, tables.entries[index]
    owner, post = tables.users[entry.user], tables.posts[entry.post]
    owner.newest = _link(entries, int(owner.newest), index, OF_USER)
    if entry.value == WROTE:
        post.authorship = index
        return
    post.newest = _link(entries, int(post.newest), index, OF_POST)
    tables.slots[find_slot(tables, int(entry.user), int(entry.post))] = index
    _tally(tables, entry, 1)


@kernel
def _add_entry(tables: Tables, user: int, row: int, value: int, time: float) -> None:
    tables.totals[0].entries += 1
    entry = tables.entries[tables.totals[0].entries]
    entry.user, entry.post, entry.value, entry.time = user, row, value, time
    link_entry(tables, tables.totals[0].entries)


@kernel
def _kill(tables: Tables, index: int) -> None:
    entries = tables.entries
    entry = entries[index]
    if entry.value == 0:
        return
    if entry.value != WROTE:
        _tally(tables, entry, -1)
    entry.value = 0
    tables.totals[0].dead += 1
    owner, post = tables.users[entry.user], tables.posts[entry.post]
    while owner.newest and entries[owner.newest].value == 0:
        owner.newest = entries[owner.newest].older[OF_USER]
    while post.newest and entries[post.newest].value == 0:
        post.newest = entries[post.newest].older[OF_POST]


@long_kernel
def set_votes(tables: Tables, users: Array, rows: Array, values: Array, times: Array) -> None:
    """Make each vote the present one of its user on its post."""
    for i in range(len(rows)):
        user, row = int(users[i]), int(rows[i])
        index = int(tables.slots[find_slot(tables, user, row)])
        if tables.entries[index].value != values[i] or tables.entries[index].time != times[i]:
            _kill(tables, index)
            if values[i]:
                _add_entry(tables, user, row, int(values[i]), times[i])


@kernel
def drop_votes(tables: Tables, rows: Array) -> None:
    """Remove every vote on these posts."""
    for row in rows:
        while tables.posts[row].newest:
            _kill(tables, int(tables.posts[row].newest))


@kernel
def set_posts(tables: Tables, rows: Array, contents: Array) -> None:
    """Replace each post's content, keeping its votes."""
    for i in range(len(rows)):
        post, new = tables.posts[rows[i]], contents[i]
        credit(tables, post, -1, -int(post.ups))
        _kill(tables, int(post.authorship))
        post.created, post.link, post.private = new.created, new.link, new.private
        post.community, post.domain, post.author = new.community, new.domain, new.author
        post.is_question, post.title_length = new.is_question, new.title_length
        for place in range(len(new.terms)):
            post.terms[place] = new.terms[place]
        post.name_terms[0], post.name_terms[1] = new.name_terms[0], new.name_terms[1]
        post.signals_at = 0
        credit(tables, post, 1, int(post.ups))
        if post.author:
            _add_entry(tables, int(post.author), int(rows[i]), WROTE, post.created)
