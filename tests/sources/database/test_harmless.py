"""The follower asks for what it lacks, leaves the site working, and outlasts its faults."""

import re
import threading
import time
from contextlib import contextmanager

import psycopg
import pytest

from streamrec.cli import main
from streamrec.sources.database import reading, run
from streamrec.store.notices.followers import read_reports
from streamrec.streaming.inlet import Inlet
from tests.servers import eventually, free_port
from tests.sources.database.lemmy import SECRET, Lemmy, small_schema
from tests.sources.database.postgres import PostgresServer

PASSWORD = "hunter2hunter2"


def run_printed(database, printed):
    """Run the statements in an error, as its reader would."""
    statements = re.findall(r"^[A-Z][^;]*;", printed.partition("run:\n")[2], re.M)
    assert statements, printed
    for statement in statements:
        database(statement)


def made(database):
    return database.slots() + [name for (name,) in database("SELECT pubname FROM pg_publication")]


def reports(following):
    return read_reports(following.recommender._store)


@pytest.fixture
def plain_server():
    server = PostgresServer(fsync="off")
    yield server
    server.remove()


def test_from_a_plain_server_and_a_role_with_no_rights(plain_server, following):
    """The printed statements are enough. It then outlasts a restart, and the bound on its slot."""
    database = plain_server.create(small_schema("0.19"))
    lemmy = Lemmy(database, "0.19")
    user = lemmy.user()
    first, second = (lemmy.post(user, lemmy.community()) for _ in range(2))
    lemmy.vote(user, first)
    database(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
    url = plain_server.url(database.name, f"reader:{PASSWORD}")

    def restart():
        database.connection.close()
        plain_server.stop()
        plain_server.start()
        database.connect()

    printed = following.once(url, status=2)
    assert "SET wal_level = logical" in printed
    assert "SET max_slot_wal_keep_size" in printed
    assert made(database) == []
    run_printed(database, printed)
    restart()
    process = following.start(url)
    assert following.votes(user) == {first: 1}
    granted = (
        "SELECT column_name FROM information_schema.column_privileges WHERE grantee = 'reader'"
    )
    secrets = {"private_key", "password_encrypted", "content", "body", "bio"}
    assert secrets.isdisjoint(name for (name,) in database(granted))
    assert "another follower" in following.once(url, status=2)

    restart()
    lemmy.vote(user, second)
    eventually(lambda: following.votes(user) == {first: 1, second: 1})
    eventually(lambda: reports(following)[0].trouble(time.time()) is None)
    assert process.stop() == 0
    assert "silent for" in reports(following)[0].trouble(time.time() + 200)

    lemmy.vote(user, first, 0)
    plain_server.run("ALTER SYSTEM SET max_slot_wal_keep_size = 1", "SELECT pg_reload_conf()")
    for _ in range(3):
        plain_server.run("CREATE TEMP TABLE t ()", "SELECT pg_switch_wal()", "CHECKPOINT")
    assert database.slots("wal_status") == ["lost"]
    following.once(url)
    assert following.votes(user) == {second: 1}

    run_printed(database, following.once(url, "--remove", status=2))
    assert "nothing to remove" in following.once(url, "--remove")
    assert (made(database), list(following.folder.iterdir()), reports(following)) == ([], [], [])
    assert PASSWORD not in process.output() + printed
    database.connection.close()


def test_the_log_carries_only_keys_and_the_slot_moves_on(lemmy, following):
    database = lemmy.sql
    following.once(database.url)
    user = lemmy.user()
    lemmy.comment(user, lemmy.post(user, lemmy.community(), SECRET))
    changes = database(
        "SELECT data FROM pg_logical_slot_peek_binary_changes(%s, NULL, NULL, "
        "'proto_version', '1', 'publication_names', %s)",
        *[database.slot] * 2,
    )
    assert len(changes) > 10
    assert not any(SECRET.encode() in data for (data,) in changes)
    database("CREATE TABLE other AS SELECT 1")
    ((end,),) = database("SELECT pg_current_wal_insert_lsn()::text")
    following.once(database.url)
    assert database.slots(f"confirmed_flush_lsn >= '{end}'") == [True]
    assert following.once(database.url, "--remove").count("Removed") == 3
    assert made(database) == []


def test_migrations_go_through_while_it_runs(lemmy, following):
    database, user = lemmy.sql, lemmy.user()
    post = lemmy.post(user, lemmy.community(), "Rye")
    lemmy.vote(user, post)
    following.start(database.url)
    database(
        "ALTER TABLE post ALTER name TYPE varchar(300) USING upper(name), DROP body, ADD extra int;"
        "ALTER TABLE community ALTER name TYPE varchar(99)"
    )
    eventually(lambda: following.titles(post) == ["RYE"])

    database("ALTER TABLE post_like REPLICA IDENTITY FULL")
    eventually(lambda: lemmy.vote(user, post, -1) or True, ignoring=[psycopg.Error])
    trouble = eventually(lambda: reports(following)[0].problem)
    assert "ALTER TABLE public.post_like REPLICA IDENTITY DEFAULT;" in trouble
    run_printed(database, trouble)
    eventually(lambda: following.votes(user) == {post: -1})
    database("DROP TABLE post_hide")
    eventually(lambda: "[less] does not fit" in (reports(following)[0].problem or ""))


def test_an_upgrade_from_0_19_to_1_0_sends_only_what_differs(lemmy, following):
    database, at = lemmy.sql, f"to_timestamp({int(time.time())})"
    user = lemmy.user()
    kept, undone = (lemmy.post(user, lemmy.community(), name) for name in "ab")
    for post in (kept, undone):
        lemmy.vote(user, post, at=at)
    following.once(database.url)
    before = following.export(user)["votes"][0]
    database("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + small_schema("1.0"))
    lemmy = Lemmy(database, "1.0")
    for name in "ab":
        lemmy.post(user, lemmy.community(), name)
    lemmy.vote(user, kept, at=at)
    following.once(database.url)
    assert following.votes(user) == {kept: 1}
    assert following.export(user)["votes"][0] == before


def test_a_copy_makes_way_for_a_migration(lemmy, following, monkeypatch):
    post = lemmy.post(lemmy.user(), lemmy.community())
    for _ in range(3):
        lemmy.vote(lemmy.person(), post)
    server, write = lemmy.sql.server, Inlet.write
    migration = threading.Thread(
        target=server.run,
        args=["ALTER TABLE post_like ADD x int"],
        kwargs={"database": lemmy.sql.name},
    )

    def migrate_at_the_first_vote(inlet, events, *others):
        if events and hasattr(events[0], "value") and not migration.ident:
            migration.start()
            eventually(lambda: server.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
        write(inlet, events, *others)

    monkeypatch.setattr(Inlet, "write", migrate_at_the_first_vote)
    monkeypatch.setattr(reading, "_COPY_ROWS", 1)
    monkeypatch.setattr(run, "_LOOK_SECONDS", 0)
    assert "made way" in following.once(lemmy.sql.url, status=2)
    migration.join()
    following.once(lemmy.sql.url)
    assert [following.votes(user) for user in (2, 3, 4)] == [{post: 1}] * 3


@pytest.mark.parametrize("options", [[], ["--copy-again"]])
def test_a_table_that_is_rewritten_after_a_snapshot_erases_no_one(
    lemmy, following, monkeypatch, options
):
    """To that snapshot, PostgreSQL shows the table as empty."""
    user = lemmy.user()
    lemmy.vote(user, post := lemmy.post(user, lemmy.community()))
    following.once(lemmy.sql.url)
    lemmy.update("person", user, bio="Changed")
    migrations, snapshot = ["ALTER TABLE person ALTER bio TYPE varchar(9)"], reading.snapshot

    @contextmanager
    def overtaken(*arguments):
        with snapshot(*arguments):
            if migrations:
                lemmy.sql(migrations.pop())
            yield

    monkeypatch.setattr(reading, "snapshot", overtaken)
    following.once(lemmy.sql.url, *options)
    assert not migrations
    assert (following.export(user)["erased_at"], following.votes(user)) == (None, {post: 1})


def test_a_commit_that_is_in_the_log_but_not_yet_visible(lemmy, following):
    """It waits for a standby that is not there, until that is no longer asked for."""
    database, user, server = lemmy.sql, lemmy.user(), lemmy.sql.server
    post = lemmy.post(user, lemmy.community())

    def wait_for(standby):
        setting = f"ALTER SYSTEM SET synchronous_standby_names = '{standby}'"
        server.run(setting, "SELECT pg_reload_conf()")
        eventually(lambda: server.run("SHOW synchronous_standby_names") == [(standby,)])

    following.once(database.url)
    voting = threading.Thread(target=lemmy.vote, args=[user, post])
    try:
        wait_for("*")
        assert "synchronous_standby_names" in following.once(database.url, status=2)
        wait_for("absent")
        voting.start()
        eventually(
            lambda: server.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        )
        threading.Timer(1, wait_for, [""]).start()
        following.once(database.url)
    finally:
        wait_for("")
    voting.join()
    assert following.votes(user) == {post: 1}


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://u:{0}@{0}@127.0.0.1:{1}/site", "%40"),
        ("postgresql://u:{0}/x@127.0.0.1:{1}/site", "%2F"),
        ("postgresql://u:{0}%zz@127.0.0.1:{1}/site", "%25"),
        ("mysql://u:{0}@127.0.0.1:{1}/site", "postgresql://"),
        ("postgresql://u:{0}@127.0.0.1:{1}/site", "refused"),
        ("postgresql://u:{0}@127.0.0.1:{2}/postgres", "authentication failed"),
        ("postgresql://admin:{0}@127.0.0.1:{2}/postgres", "no table person"),
    ],
)
def test_a_wrong_url_is_one_line_without_the_password(postgres, following, url, words):
    url = url.format(PASSWORD, free_port(), postgres.port)
    (line,) = following.once(url, status=2).splitlines()
    assert words in line
    assert PASSWORD not in line + following.once("lemmy", mapping=url, status=2)


def test_the_url_may_follow_an_option(capsys):
    url = f"postgresql://u:{PASSWORD}@127.0.0.1:{free_port()}/site"
    assert main(["follow", "lemmy", "--once", url]) == 2
    assert "refused" in capsys.readouterr().err
