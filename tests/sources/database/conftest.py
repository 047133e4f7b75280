import pytest

from streamrec import Recommender
from streamrec.cli import main
from streamrec.store.site.lookups import read_posts
from tests.servers import STREAMREC, Process, eventually
from tests.sources.database.lemmy import Lemmy, small_schema
from tests.sources.database.postgres import READY, PostgresServer


@pytest.fixture(scope="session")
def postgres():
    server = PostgresServer(fsync="off", wal_writer_delay="10ms", **READY)
    yield server
    server.remove()


@pytest.fixture
def create(postgres):
    """Makes a database with some tables, for the length of the test."""
    made = []
    yield lambda schema: made.append(postgres.create(schema)) or made[-1]
    for database in made:
        database.drop()


@pytest.fixture
def lemmy(create):
    return Lemmy(create(small_schema("0.19")), "0.19")


class Following:
    """Runs `streamrec follow` on a Redis, and reads that."""

    def __init__(self, redis_server, folder, capsys):
        self.folder, self.redis, self._capsys = folder / "state", redis_server.raw, capsys
        self.options = ["--redis-url", redis_server.url, "--data-dir", self.folder]
        self.recommender, self.processes = Recommender(redis_url=redis_server.url), []

    def once(self, url, *options, mapping="lemmy", status=0):
        """Catch up in this process, and return what was printed."""
        mode = [] if "--remove" in options else ["--once"]
        found = main(list(map(str, ["follow", mapping, url, *mode, *self.options, *options])))
        printed = "".join(self._capsys.readouterr())
        assert status in (found, None), printed
        return printed

    def start(self, url, mapping="lemmy"):
        log = self.folder.with_name(f"follow-{len(self.processes)}.log")
        self.processes.append(Process([STREAMREC, "follow", mapping, url, *self.options], log))
        process = self.processes[-1]
        eventually(lambda: "following" in process.output() or process.child.poll() is not None)
        assert process.child.poll() is None, process.output()
        return process

    def export(self, user):
        return self.recommender.export(user)

    def votes(self, user):
        return {int(v["post_id"]): v["value"] for v in self.export(user)["votes"] if v["value"]}

    def titles(self, *ids):
        posts = read_posts(self.recommender._store, [*map(str, ids)])
        return [post.title for post, _ in posts.values()]

    def feed(self, user):
        return {int(item.post_id) for item in self.recommender.feed(user, 100, "hot")}


@pytest.fixture
def following(create, redis_server, tmp_path, capsys):
    following = Following(redis_server, tmp_path, capsys)
    yield following
    for process in following.processes:
        process.kill()
        print(process.output())
    following.recommender.close()
