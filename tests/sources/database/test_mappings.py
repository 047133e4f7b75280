"""Other sites' tables, through the documented mapping and others."""

import re

import pytest

from streamrec.sources.database import stream
from streamrec.streaming.inlet import Inlet
from tests.servers import ROOT

PAGE = (ROOT / "docs/mapping.md").read_text()
TABLES, MAPPING = (re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("sql", "toml"))
ROWS = """
INSERT INTO members (password) VALUES ('a'), ('b'), ('c');
INSERT INTO boards (slug, private) VALUES ('baking', false), ('it''s 100% "ours", {x}', true);
INSERT INTO stories (board_id, member_id, headline) VALUES (1, 3, 'Rye'), (2, 3, 'Secret');"""


@pytest.fixture
def follow(following, tmp_path):
    def run(database, mapping=MAPPING, status=0):
        (tmp_path / "site.toml").write_text(mapping)
        return following.once(database.url, mapping=tmp_path / "site.toml", status=status)

    return run


def test_the_documented_mapping(create, following, follow):
    site = create(TABLES + ROWS)
    site("INSERT INTO memberships (member_id, board_id) VALUES (1, 2)")
    site("INSERT INTO likes (member_id, story_id, up) VALUES (3, 1, true), (3, 2, true)")
    follow(site)
    assert (following.feed(1), following.feed(2)) == ({1, 2}, {1})
    site("UPDATE memberships SET member_id = 2; DELETE FROM likes")
    site("INSERT INTO likes (member_id, story_id, up) VALUES (3, 1, false)")
    follow(site)
    assert (following.feed(1), following.feed(2), following.votes(3)) == ({1}, {1, 2}, {1: -1})
    site("DELETE FROM memberships; UPDATE stories SET state = 'spam' WHERE id = 1")
    site("UPDATE members SET closed_at = now() WHERE id = 3")
    follow(site)
    assert (following.feed(2), following.votes(3)) == (set(), {})


def test_the_documented_mapping_follows_a_private_boards_rename_and_deletion(
    create, following, follow
):
    site = create(TABLES + ROWS + "INSERT INTO memberships (member_id, board_id) VALUES (1, 2)")
    follow(site)
    site("UPDATE boards SET slug = 'renamed' WHERE id = 2")
    follow(site)
    renamed = following.feed(1)
    site("DELETE FROM boards WHERE id = 2")
    follow(site)
    assert (renamed, following.feed(2)) == ({1, 2}, {1})


def test_a_row_that_was_read_before_its_insert_came_can_still_be_deleted(
    create, following, follow, monkeypatch
):
    site, write = create(TABLES + ROWS), Inlet.write
    follow(site)
    for board in (1, 2):
        site("INSERT INTO memberships (member_id, board_id) VALUES (1, %s)", board)

    def leave_at_once(inlet, events, *others):
        write(inlet, events, *others)
        if events:
            site("DELETE FROM memberships WHERE board_id = 2")

    monkeypatch.setattr(stream, "_MOST_KEYS", 1)
    monkeypatch.setattr(Inlet, "write", leave_at_once)
    follow(site)
    follow(site)
    assert following.export(1)["preferences"]["subscribed_communities"] == ["baking"]


def test_odd_names_types_keys_and_partitions(create, following, follow):
    site = create("""
        CREATE SCHEMA "My Site";
        CREATE TABLE "My Site"."Item" (
          "Id" uuid PRIMARY KEY, "order" text, made bigint, tags text[]);
        CREATE TABLE "My Site".stars (who text, item uuid, day date, PRIMARY KEY (who, item, day))
          PARTITION BY HASH (who);
        CREATE TABLE s0 PARTITION OF "My Site".stars FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE s1 PARTITION OF "My Site".stars FOR VALUES WITH (MODULUS 2, REMAINDER 1)""")
    mapping = """
        [post]
        table = '"My Site"."Item"'
        post_id = '"Id"'
        title = '"order"'
        created_at = "made"
        labels = "tags"
        where = '''"order" NOT LIKE '%draft%' -- a comment'''
        [vote]
        table = '"My Site".stars'
        user_id = "who"
        post_id = "item"
        """
    follow(site, mapping)
    ((post,),) = site("""
        INSERT INTO "My Site"."Item" VALUES (gen_random_uuid(), 'Rye', extract(epoch FROM now()),
          '{b,NULL,a}') RETURNING "Id"::text""")
    users = ["o'brien", 'a "b", {c}\\', "NULL", "ünï"]
    for user in users:
        site('INSERT INTO "My Site".stars VALUES (%s, %s, now())', user, post)
    follow(site, mapping)
    site("""UPDATE "My Site".stars SET who = 'moved' WHERE who = 'NULL'""")
    follow(site, mapping)
    votes = [following.export(user)["votes"][0]["value"] for user in [*users, "moved"]]
    assert votes == [1, 1, 0, 1, 1]
    assert following.titles(post) == ["Rye"]
    assert following.recommender.feed(None, preferences={"muted_labels": ["a"]}) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[vote]", "[votes]", "no section votes; did you mean vote?"),
        ("[vote]", "[vote", "is not TOML"),
        ("title =", "titel =", "[post] has no field titel; did you mean title?"),
        ('title = "headline"', "", "[post] needs title"),
        ('value = "up"', "value = 1", "[vote] value must be SQL between quotes"),
        ('"headline"', '"heading"', "[post] does not fit the database site_"),
        ('"headline"', '"1) FROM stories; DROP TABLE likes; --"', "[post] does not fit"),
        ('"likes"', '"keyless"', "ALTER TABLE public.keyless ADD PRIMARY KEY"),
        ('"likes"', '"pg_roles"', "no table pg_roles (a view"),
        ('"boards.id = stories.board_id"', '"true"', "must use a column of boards"),
    ],
)
def test_a_wrong_mapping_says_what_is_wrong_and_makes_nothing(create, follow, old, new, words):
    site = create(TABLES + "CREATE TABLE keyless (LIKE likes)")
    (line,) = follow(site, MAPPING.replace(old, new), status=2).splitlines()
    assert words in line
    assert site.slots() == site("SELECT 1 FROM pg_publication") == site("SELECT 1 FROM likes") == []
