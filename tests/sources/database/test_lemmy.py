"""What a Lemmy site's users get, and what becomes of the follower's own file."""

import shutil
import stat
import time

from streamrec import Post, Recommender, UserErased
from streamrec.sources.database import stream
from streamrec.store.notices.followers import read_reports
from tests.model import traces_of
from tests.sources.database.lemmy import SECRET, Lemmy, small_schema

RARE_ID = 987_654_321


def test_each_user_sees_what_lemmy_would_show(create, following):
    lemmy = Lemmy(create(small_schema("1.0")), "1.0")
    author, banned, (plain, member, picky) = (
        lemmy.person(),
        lemmy.person(),
        [lemmy.user() for _ in "abc"],
    )
    home, private = lemmy.community("baking"), lemmy.community(visibility="Private")
    public = lemmy.post(author, home, "Rye")
    hidden_from_picky = {
        lemmy.post(author, home, "Brot", language_id=32),
        lemmy.post(author, home, "A kernel panic"),
        lemmy.post(author, lemmy.community(instance=3), "From afar"),
        lemmy.post(lemmy.person(instance=3), home, "By someone far away"),
    }
    for_member = {
        lemmy.post(author, private, "Members only"),
        lemmy.post(author, lemmy.community(nsfw=True), "Adults only"),
    }
    lemmy.post(banned, home, "Spam")
    lemmy.post(author, home, "Tomorrow's", scheduled_publish_time_at="2100-01-01")
    lemmy.post(author, lemmy.community(visibility="Unlisted"), "Unlisted")
    following.once(lemmy.sql.url)
    lemmy.ban(banned)
    lemmy.subscribe(member, private)
    lemmy.subscribe(plain, private, "ApprovalRequired")
    lemmy.sql("UPDATE local_user SET show_nsfw = true WHERE person_id = %s", member)
    lemmy.sql("INSERT INTO local_user_language (local_user_id, language_id) VALUES (3, 37)")
    lemmy.sql("INSERT INTO local_user_keyword_block VALUES (3, 'kernel')")
    lemmy.block(picky, "instance", 3)
    lemmy.sql("UPDATE instance_actions SET blocked_persons_at = now() WHERE person_id = %s", picky)
    following.once(lemmy.sql.url)
    assert following.feed(plain) == {public} | hidden_from_picky
    assert following.feed(member) == {public} | hidden_from_picky | for_member
    assert following.feed(picky) == {public}
    assert following.recommender.hot("baking@home.example")


def test_votes_keep_their_times_and_the_window_and_beat_an_earlier_import(lemmy, following):
    user, community = lemmy.user(), lemmy.community()
    recent, removed = lemmy.post(user, community), lemmy.post(user, community, removed=True)
    old = lemmy.post(user, community, published="2001-01-01")
    now = int(time.time())
    lemmy.vote(user, recent, at=f"to_timestamp({now - 60})")
    lemmy.vote(user, old, at="'2001-01-01'")
    following.recommender.ingest([Post(str(removed), "Exported", now - 9, updated_at=now - 1)])
    following.once(lemmy.sql.url)
    assert following.export(user)["votes"] == [{"post_id": "1", "value": 1, "timestamp": now - 60}]
    assert following.feed("visitor") == {recent}


def test_a_bad_row_costs_only_itself(lemmy, following, caplog):
    user, community = lemmy.user(), lemmy.community()
    good, emptied = lemmy.post(user, community), lemmy.post(user, community, "Spelt")
    following.once(lemmy.sql.url)
    lemmy.update("post", emptied, name="")
    lemmy.post(user, community, "From tomorrow", published="2100-01-01")
    lemmy.vote(user, good, 7)
    lemmy.sql("INSERT INTO instance (domain) SELECT n FROM generate_series(1, 5001) n")
    lemmy.sql("INSERT INTO instance_block SELECT id, %s FROM instance", user)
    assert "3 rows rejected" in following.once(lemmy.sql.url, status=1)
    for words in ("title: ", "in the future", "value: 7", "only the first 5000 of 5004"):
        assert words in caplog.text
    assert following.feed("visitor") == {good}
    assert len(following.export(user)["preferences"]["muted_labels"]) == 5_000


def test_truncation_takes_back_the_tables_rows(lemmy, following):
    user, community = lemmy.user(), lemmy.community()
    post = lemmy.post(user, community)
    lemmy.vote(user, post)
    lemmy.subscribe(user, community)
    following.once(lemmy.sql.url)
    lemmy.sql("TRUNCATE post_like, community_follower")
    lemmy.vote(other := lemmy.person(), post, -1)
    following.once(lemmy.sql.url)
    assert (following.votes(user), following.votes(other)) == ({}, {post: -1})
    assert following.export(user)["preferences"]["subscribed_communities"] == []


def active_user(lemmy, id_):
    lemmy.sql("SELECT setval('person_id_seq', %s)", id_ - 1)
    user, community = lemmy.user(), lemmy.community()
    post = lemmy.post(user, community)
    lemmy.vote(user, post)
    lemmy.comment(user, post)
    lemmy.subscribe(user, community)
    return post


def traces(following, id_):
    """The places that hold an id."""
    files = [file for file in following.folder.iterdir() if str(id_).encode() in file.read_bytes()]
    return [*traces_of(following.redis, str(id_)), *(file.name for file in files)]


def test_an_erasure_by_any_way_reaches_the_followers_file_and_lasts(lemmy, following):
    blocker, (deleted, purged, asked) = lemmy.user(), range(RARE_ID, RARE_ID + 30, 10)
    posts = [active_user(lemmy, id_) for id_ in (deleted, purged, asked)]
    lemmy.block(blocker, "person", deleted)
    following.once(lemmy.sql.url)
    (file,) = following.folder.glob("*.sqlite")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert all(file.name in traces(following, id_) for id_ in (deleted, purged, asked))
    assert traces(following, SECRET) == []
    lemmy.update("person", deleted, deleted=True)
    lemmy.delete("person", id=purged)
    following.recommender.ingest([UserErased(str(asked), time.time())])
    following.once(lemmy.sql.url)
    assert [traces(following, id_) for id_ in (deleted, purged, asked)] == [[], [], []]

    lemmy.update("local_user", 1, show_nsfw=True)
    lemmy.sql("UPDATE post SET name = 'Edited'; UPDATE comment SET content = ''")
    following.once(lemmy.sql.url)
    following.once(lemmy.sql.url, "--copy-again")
    assert [traces(following, id_) for id_ in (deleted, purged, asked)] == [[], [], []]
    lemmy.vote(asked, posts[0], -1)
    following.once(lemmy.sql.url)
    assert following.votes(asked) == {posts[0]: -1}


def test_a_half_restored_database_erases_no_one_unasked(lemmy, following):
    lemmy.sql("INSERT INTO person (instance_id) SELECT 1 FROM generate_series(1, 150)")
    following.once(lemmy.sql.url)
    lemmy.sql("TRUNCATE person CASCADE")
    assert "150 of 150 accounts" in following.once(lemmy.sql.url, status=2)
    assert following.export(1)["erased_at"] is None
    following.once(lemmy.sql.url, "--erase-missing")
    assert following.export(1)["erased_at"]


def test_without_its_file_it_still_undoes_what_the_slot_holds(lemmy, following):
    user, community = lemmy.user(), lemmy.community()
    undone, flipped, purged = (lemmy.post(user, community, name) for name in "abc")
    lemmy.vote(user, undone)
    lemmy.vote(user, flipped, -1)
    following.once(lemmy.sql.url)
    shutil.rmtree(following.folder)
    lemmy.vote(user, undone, 0)
    lemmy.sql("UPDATE post_like SET score = 1")
    lemmy.delete("post", id=purged)
    following.once(lemmy.sql.url)
    assert following.votes(user) == {flipped: 1}
    assert following.feed("visitor") == {undone, flipped}


def test_a_file_that_another_has_overtaken_is_not_trusted(lemmy, following, tmp_path):
    """As when one store is fed from two working folders."""
    user, community = lemmy.user(), lemmy.community()
    kept, removed = lemmy.post(user, community), lemmy.post(user, community, "Spam", removed=True)
    following.once(lemmy.sql.url)
    lemmy.update("post", removed, removed=False)
    purged = lemmy.post(user, community, "Purged")
    lemmy.vote(voter := lemmy.person(), kept)
    following.once(lemmy.sql.url, "--data-dir", tmp_path / "other")
    lemmy.update("post", removed, removed=True)
    lemmy.delete("post", id=purged)
    lemmy.vote(voter, kept, 0)
    following.once(lemmy.sql.url)
    assert (following.feed("visitor"), following.votes(voter)) == ({kept}, {})


def test_copying_again_takes_back_what_a_restored_store_still_has(lemmy, following):
    user, community = lemmy.user(), lemmy.community()
    kept, purged = (lemmy.post(user, community, name) for name in "ab")
    lemmy.vote(user, kept)
    following.once(lemmy.sql.url)
    backup = {key: following.redis.dump(key) for key in following.redis.scan_iter()}
    lemmy.vote(user, kept, 0)
    lemmy.delete("post", id=purged)
    following.once(lemmy.sql.url)
    following.redis.flushall()
    for key, value in backup.items():
        following.redis.restore(key, 0, value)
    following.once(lemmy.sql.url, "--copy-again")
    assert (following.feed("visitor"), following.votes(user)) == ({kept}, {})


def test_a_private_community_stays_so_beside_a_public_one_of_its_name(lemmy, following):
    lemmy.community("twin")
    lemmy.post(lemmy.person(), lemmy.community("twin", visibility="LocalOnly"))
    following.once(lemmy.sql.url)
    assert following.feed("visitor") == set()


def test_a_new_store_gets_everything_again(lemmy, following, command):
    post = active_user(lemmy, 5)
    following.once(lemmy.sql.url)
    before = following.export(5)["votes"]
    (report,) = read_reports(following.recommender._store)
    assert report.summary().startswith(f"{lemmy.sql.slot}: done, 0.00 s and ")
    assert report.trouble(time.time() + 3_600) is None
    url = {"STREAMREC_POSTGRES_URL": lemmy.sql.url}
    finished = command("follow", "lemmy", "--once", "--data-dir", following.folder, env=url)
    assert finished.returncode == 0, finished.stderr
    with Recommender(data_dir=following.folder) as embedded:
        assert embedded.export(5)["votes"] == before != []
        assert [item.post_id for item in embedded.hot()] == [str(post)]


def test_a_rename_reaches_the_posts_of_an_erased_author_with_the_communitys_id(
    lemmy, following, monkeypatch
):
    author, other, community = lemmy.person(), lemmy.person(), lemmy.community("old")
    assert author == community
    posts = [lemmy.post(author, community)]
    following.once(lemmy.sql.url)
    lemmy.update("person", author, deleted=True)
    posts.append(lemmy.post(other, community, "Read after the rename"))
    lemmy.update("community", community, name="new")
    monkeypatch.setattr(stream, "_MOST_KEYS", 1)
    following.once(lemmy.sql.url)
    assert {int(item.post_id) for item in following.recommender.hot("new@home.example")} == {*posts}
