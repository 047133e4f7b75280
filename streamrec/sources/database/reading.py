"""Reading the site's rows: all of a section's, or those that have changed."""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice

from streamrec.errors import InvalidArgument
from streamrec.sources.database.catalog import read_storage, with_partitions
from streamrec.sources.database.connection import Changed, Connection, snapshot
from streamrec.sources.database.memory import Memory
from streamrec.sources.database.news import News, Occasion, Row, values_of
from streamrec.sources.database.queries import Link, Plan, Query, Values
from streamrec.sources.database.stream import Changes

_COPY_ROWS, _COPY_WIDE_ROWS = 20_000, 2_000
_KEYS_PER_QUERY = 5_000
_FEW_ACCOUNTS = 100


class Reader:
    """A section's rows and its links are always read in one snapshot, so that they agree."""

    def __init__(
        self, connection: Connection, plan: Plan, memory: Memory, history_seconds: float
    ) -> None:
        self.news = News(memory)
        self._connection, self._plan, self._memory = connection, plan, memory
        self._history_seconds, self._horizon = history_seconds, 0.0
        self._tables = with_partitions(connection, list(plan.columns))
        self._storage = read_storage(connection, self._tables)

    def copy(
        self, query: Query, learn_erasures: Callable[[set[str]], None], *, erases_most: bool
    ) -> Generator[int]:
        """Bring a section up to date. After each page, yield the rows read so far."""
        memory, count, horizon = self._memory, 0, self._move_horizon()
        occasion = Occasion.FIRST_COPY if memory.is_empty(query.name) else Occasion.COPY
        accounts = memory.count("account") if query.name == "account" else 0
        size = _COPY_ROWS if query.section.is_action else _COPY_WIDE_ROWS
        memory.progress.copy += 1
        with snapshot(self._connection):
            for rows in self._pages(query.rows(horizon), size):
                if "user_id" in query.section.subject:
                    learn_erasures({row[0] for row in rows})
                self.news.take(query, rows, (), occasion, horizon)
                yield (count := count + len(rows))
            for link in _remembered(query):
                memory.drop_links(link.name)
                for rows in self._pages(query.links(link, horizon), _COPY_ROWS):
                    self._add_links(query, link, rows)
                    yield count
        gone = memory.count("account", unseen=True) if accounts else 0
        if gone > max(accounts / 2, _FEW_ACCOUNTS) and not erases_most:
            raise InvalidArgument(
                f"{gone:,} of {accounts:,} accounts have left {query.table.name}, and an erasure "
                "cannot be undone. If this is the right database, and it is whole, pass "
                "--erase-missing."
            )
        for subjects in memory.unseen(query.name) if occasion is Occasion.COPY else ():
            self.news.take(query, [], list(map(values_of, subjects)), occasion, horizon)
            yield count

    def refresh(self, changes: Changes, *, is_blind: bool) -> None:
        """Bring up to date whatever rests on these rows. Their events wait in the outbox."""
        self._move_horizon()
        self.news.revived.clear()
        with snapshot(self._connection, changes.transactions):
            for query in self._plan.queries:
                self._refresh(
                    query, changes, Occasion.BLIND_CHANGE if is_blind else Occasion.CHANGE
                )
            self._check_storage()

    def _refresh(self, query: Query, changes: Changes, occasion: Occasion) -> None:
        woken, horizon = set[Values](), self._horizon
        for link in query.watches:
            for values in _parts(self._values(query, link, _keys(changes, link), set())):
                joined = self._read(query.joined_keys(link, horizon, values))
                woken.update(tuple(key) for (key,) in joined)
        subjects = self._values(query, query.own, _keys(changes, query.own) | woken, woken)
        if query.section.subject == ("user_id",):
            subjects |= self.news.revived
        for part in _parts(subjects):
            rows = self._read(query.rows(horizon, part))
            changed = self.news.take(query, rows, part, occasion, horizon)
            if relinked := part if woken or query.own.places is None else changed:
                for link in _remembered(query):
                    self._add_links(query, link, self._read(query.links(link, horizon, relinked)))

    def _values(
        self, query: Query, link: Link, keys: set[Values], forced: set[Values]
    ) -> set[Values]:
        """The old and new values of the rows that have changed in a way that matters."""
        if link.places is not None:
            return {tuple(key[place] for place in link.places) for key in keys}
        values = set[Values]()
        for part in _parts(keys):
            current: dict[Values, tuple[Values, int] | None] = dict.fromkeys(part)
            for key, own, digest in self._read(query.links_by_key(link, self._horizon, part)):
                current[tuple(key)] = tuple(own), digest
            values |= self._memory.take_links(link.name, current, forced)
        return values

    def _add_links(self, query: Query, link: Link, rows: list[Row]) -> None:
        self._memory.add_links(link.name, rows, self._memory.progress.version * query.is_windowed)

    def _move_horizon(self) -> float:
        self._horizon = self._memory.next_version() - self._history_seconds
        return self._horizon

    def _check_storage(self) -> None:
        """A table that was rewritten after a snapshot looks empty to it, as if all had left."""
        if read_storage(self._connection, self._tables) != self._storage:
            raise Changed("a table was rewritten or replaced")

    def _read(self, sql: str) -> list[Row]:
        return self._connection.execute(sql, binary=True).fetchall()

    def _pages(self, sql: str, size: int) -> Iterator[list[Row]]:
        with self._connection.cursor("copy", binary=True) as cursor:
            cursor.execute(sql)
            self._check_storage()
            while rows := cursor.fetchmany(size):
                yield rows


def _keys(changes: Changes, link: Link) -> set[Values]:
    """Keys of another shape come only after a migration, which is followed by a copy."""
    return {key for key in changes.keys.get(link.table.oid, ()) if len(key) == len(link.table.key)}


def _remembered(query: Query) -> list[Link]:
    return [link for link in (query.own, *query.watches) if link.places is None]


def _parts(values: Iterable[Values]) -> Iterator[set[Values]]:
    remaining = iter(values)
    while part := set(islice(remaining, _KEYS_PER_QUERY)):
        yield part
