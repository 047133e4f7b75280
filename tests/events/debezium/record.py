"""Have real Debezium record made-up sites, for test_recordings.py. It takes about two minutes.

usage: python -m tests.events.debezium.record
"""

import json
import lzma
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from streamrec import Producer
from tests.containers import kafka_jars
from tests.servers import ROOT, KafkaServer, Process, RedisServer, eventually, free_port
from tests.sources.database.lemmy import Crowd, Expected, Lemmy, small_schema
from tests.sources.database.postgres import READY, PostgresServer
from tests.stack import Stack

TOPICS = ("users", "posts", "votes", "interactions")
ENVELOPE = "value.converter.schemas.enable=true\ntombstones.on.delete=true\n"
FLATTENED = """
transforms=flatten,users,posts,votes,interactions
transforms.flatten.type=io.debezium.transforms.ExtractNewRecordState
transforms.flatten.delete.tombstone.handling.mode=rewrite
transforms.flatten.add.fields=table,op,source.ts_us,ts_us
"""
FORMS = {"whole": "", "envelope": ENVELOPE, "flattened": FLATTENED}

OWN_TABLES = """
CREATE TABLE post (post_id int PRIMARY KEY, title text, created_at timestamp DEFAULT now());
ALTER TABLE post ALTER title SET STORAGE EXTERNAL;
CREATE TABLE post_like (
  user_id bigint, post_id int, value numeric(1), timestamp timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (user_id, post_id));
CREATE TABLE comment (id serial PRIMARY KEY, user_id int NOT NULL, post_id int NOT NULL,
  kind text DEFAULT 'comment', timestamp timestamp(3) DEFAULT now());
INSERT INTO post VALUES (1, 'Rye'), (2, 'Spelt'), (3, 'Gone');
INSERT INTO post_like VALUES (1, 1, 1), (2, 1, 1), (3, 1, -1), (4, 1, -1)"""
OWN_CHANGES = [
    "DELETE FROM post_like WHERE user_id = 2",
    "UPDATE post_like SET value = 1 WHERE user_id = 3",
    "DELETE FROM post_like WHERE user_id = 4; INSERT INTO post_like VALUES (4, 1, 1)",
    "INSERT INTO post_like VALUES (5, 1, 1); DELETE FROM post_like WHERE user_id = 5",
    "UPDATE post SET title = 'Spelt, again' WHERE post_id = 2",
    "DELETE FROM post WHERE post_id = 3",
    "INSERT INTO post VALUES (4, repeat('long ', 900))",
    "UPDATE post SET created_at = now() WHERE post_id = 4",
    "INSERT INTO comment (user_id, post_id) VALUES (1, 2)",
    "DELETE FROM comment",
    "TRUNCATE comment",
]


def connector(folder, database, prefix, more):
    """The deployed file, where a later line replaces an earlier one."""
    text = (ROOT / "deploy/debezium/lemmy.properties").read_text()
    file = folder / f"{prefix}.properties"
    file.write_text(
        text.replace("=streamrec.", f"={prefix}.")
        + f"name={prefix}\nslot.name={prefix}\npublication.name={prefix}\ndatabase.user=admin\n"
        + f"database.hostname=127.0.0.1\ndatabase.port={database.server.port}\n"
        + f"database.dbname={database.name}\ncustom.metric.tags=name={prefix}\n{more}"
    )
    return file


def start_connect(folder, kafka, connectors):
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
    pom, plugin = ROOT / "scripts/debezium.pom.xml", folder / "plugins/debezium"
    subprocess.run(["mvn", "-q", "-B", "-f", pom, f"-DoutputDirectory={plugin}", goal], check=True)
    (folder / "connect.properties").write_text(
        f"bootstrap.servers={kafka.address}\nlisteners=http://127.0.0.1:{free_port()}\n"
        f"offset.storage.file.filename={folder}/offsets\nplugin.path={plugin.parent}\n"
        "plugin.discovery=service_load\nconfig.providers=env\nconfig.providers.env.class="
        "org.apache.kafka.common.config.provider.EnvVarConfigProvider\n"
        + "".join(
            f"{side}.converter=org.apache.kafka.connect.json.JsonConverter\n"
            for side in ("key", "value")
        )
    )
    java = ["java", "-cp", f"{kafka_jars()}/*", "org.apache.kafka.connect.cli.ConnectStandalone"]
    files = [folder / "connect.properties", *connectors]
    return Process([*java, *files], folder / "connect.log", {"POSTGRES_PASSWORD": "unused"})


def tables_of(crowd):
    """What a mapping of one table at a time can tell."""
    expected = Expected(crowd.lemmy)
    people = {id_: expected.person(id_) for id_ in crowd.people}
    return {
        "votes": {id_: person["votes"] for id_, person in people.items()},
        "interactions": {id_: sorted(person["interactions"]) for id_, person in people.items()},
        "erased": sorted({*crowd.people} - expected.present),
        "titles": {id_: (post := expected.post(id_)) and post["title"] for id_ in crowd.posts},
    }


class LivingCrowd(Crowd):
    """As on a real site, a deleted account does nothing more."""

    def any(self, table):
        if table != "person":
            return super().any(table)
        return self.random.choice(self.lemmy.sql("SELECT id FROM person WHERE NOT deleted"))[0]


def main():
    with tempfile.TemporaryDirectory() as name, ExitStack() as closing:
        folder = Path(name)
        postgres = PostgresServer(**READY)
        closing.callback(postgres.remove)
        kafka, redis = KafkaServer(folder / "kafka"), RedisServer(folder / "redis")
        closing.callback(lambda: (kafka.kill(), redis.kill()))
        crowds, sites = {}, {}
        for version in ("0.19", "1.0"):
            database = postgres.create(small_schema(version))
            database("ALTER TABLE comment REPLICA IDENTITY FULL")
            # A record cannot tell that a user has a second comment on a post.
            database("CREATE UNIQUE INDEX ON comment (creator_id, post_id)")
            database("ALTER TABLE post REPLICA IDENTITY FULL")
            crowds[version] = LivingCrowd(Lemmy(database, version), 3)
            crowds[version].act(60)
            for form, more in FORMS.items():
                sites[f"lemmy_{version.replace('.', '')}_{form}"] = database, more, version
        own = postgres.create(OWN_TABLES)
        sites["own_envelope"] = (
            own,
            f"{ENVELOPE}column.include.list=.*\nskipped.operations=none",
            None,
        )
        for prefix in sites:
            Producer(kafka.address, prefix=prefix, partitions=1).close()
        files = [connector(folder, site[0], prefix, site[1]) for prefix, site in sites.items()]
        connect = start_connect(folder, kafka, files)
        closing.callback(lambda: (connect.kill(), print(connect.output())))
        streaming = "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'"
        eventually(lambda: postgres.run(streaming) == [(len(sites),)], 240)
        for crowd in crowds.values():
            crowd.act(240)
        for statement in OWN_CHANGES:
            own(statement)
        time.sleep(20)
        recordings = {}
        for prefix, (_, _, version) in sites.items():
            stack = Stack(kafka, redis, prefix, folder)
            recordings[prefix] = {
                "at": time.time(),
                "tables": version and tables_of(crowds[version]),
                "topics": {
                    topic: [
                        [
                            r.key() and r.key().decode(),
                            r.value() and r.value().decode(),
                            r.timestamp()[1],
                        ]
                        for r in stack.read(topic)
                    ]
                    for topic in TOPICS
                },
            }
        packed = lzma.compress(json.dumps(recordings, indent=0).encode())
        Path(__file__).with_name("recordings.json.xz").write_bytes(packed)


if __name__ == "__main__":
    main()
