"""A Lemmy site in a test: its tables, what its users do, and what the store should then hold."""

import json
import random
from contextlib import suppress
from itertools import count

import psycopg

from tests.servers import ROOT

REAL = {"0.19": "schema-0.19.20.sql", "1.0": "schema-1.0.sql"}
SECRET = "-----a private key-----"
LANGUAGES = {0: "und", 32: "de", 37: "en"}
VISIBILITIES = {
    "0.19": ["Public", "Public", "LocalOnly"],
    "1.0": ["Public", "Public", "LocalOnlyPublic", "LocalOnlyPrivate", "Private", "Unlisted"],
}
ACTIONS = {
    "click": ("post_read", "read_at"),
    "save": ("post_saved", "saved_at"),
    "less": ("post_hide", "hidden_at"),
}
WORDS = ["rye", "kernel", "it's", '"50%"', "añejo", "back\\slash", "{a,b}"]


def real_schema(version):
    """Lemmy's own, or None where it is not at hand."""
    file = ROOT.parent / "shared/data/lemmy" / REAL[version]
    return file.read_text() if file.exists() else None


def small_schema(version):
    """Made-up tables with just the names that the mapping and these tests use."""

    def refers(column, table=None):
        return f"{column}_id int NOT NULL REFERENCES {table or column} ON DELETE CASCADE"

    def flags(*names):
        return [f"{name} bool NOT NULL DEFAULT false" for name in names]

    def times(*names):
        return [f"{name} timestamptz" for name in names]

    def pair(first, second, *others, table=None):
        key = f"PRIMARY KEY ({first}_id, {second}_id)"
        return [refers(second, table), refers(first), *others, key]

    is_new, key = version == "1.0", "id serial PRIMARY KEY"
    published = f"published{'_at' * is_new} timestamptz NOT NULL DEFAULT now()"
    actor = [key, "name text", "public_key text", "private_key text", refers("instance")]
    written = [
        key,
        refers("creator", "person"),
        published,
        "ap_id text",
        *flags("deleted", "removed"),
    ]
    tables = {
        "instance": [key, "domain text"],
        "language": [key, "code text", "name text"],
        "person": [*actor, "bio text", *flags("deleted")],
        "community": [*actor, "title text", "visibility text DEFAULT 'Public'"],
        "local_user": [
            key,
            refers("person") + " UNIQUE",
            "password_encrypted text",
            *flags("show_nsfw"),
        ],
        "local_user_language": pair("local_user", "language"),
        "post": [
            *written,
            refers("community"),
            "name text",
            "url text",
            "body text",
            *flags("nsfw"),
        ],
        "comment": [*written, refers("post"), "content text"],
    }
    tables["community"] += flags(
        "nsfw", "removed", "deleted", "local_removed" if is_new else "hidden"
    )
    tables["post"].append("language_id int DEFAULT 0")
    if is_new:
        tables["post"] += [*flags("federation_pending"), *times("scheduled_publish_time_at")]
        tables["comment"].append("community_id int")
        tables |= {
            "site": [key, "name text", "public_key text", refers("instance")],
            "local_site": [
                key,
                refers("site"),
                refers("system_account", "person").replace("_id", ""),
            ],
            "post_actions": pair(
                "person",
                "post",
                "vote_is_upvote bool",
                *times("voted_at", "read_at", "saved_at", "hidden_at"),
            ),
            "community_actions": pair(
                "person", "community", "follow_state text", *times("followed_at", "blocked_at")
            ),
            "person_actions": pair("person", "target", *times("blocked_at"), table="person"),
            "instance_actions": pair(
                "person",
                "instance",
                *times(
                    "blocked_communities_at",
                    "blocked_persons_at",
                    "received_ban_at",
                    "ban_expires_at",
                ),
            ),
            "local_user_keyword_block": [
                refers("local_user"),
                "keyword text",
                "PRIMARY KEY (local_user_id, keyword)",
            ],
        }
    else:
        tables["person"] += [*flags("banned"), *times("ban_expires")]
        tables |= {table: pair("person", "post", published) for table, _ in ACTIONS.values()} | {
            "post_like": pair("person", "post", "score smallint", published),
            "community_follower": pair("person", "community", *flags("pending")),
            "community_block": pair("person", "community"),
            "person_block": pair("person", "target", table="person"),
            "instance_block": pair("person", "instance"),
        }
    return "".join(f"CREATE TABLE {name} ({', '.join(each)});" for name, each in tables.items())


class Lemmy:
    """Instance 1 is the local one."""

    def __init__(self, database, version):
        self.sql, self.version, self.is_new = database, version, version == "1.0"
        self.published, self._numbers = "published" + "_at" * self.is_new, count()
        for id_, code in LANGUAGES.items():
            self.put("language", {"id": id_}, code=f"'{code}'", name="''")
        for domain in ("home.example", "away.example", "far.example"):
            self.insert("instance", domain=domain)
        if self.is_new:
            site = self.insert("site", name="Home", public_key="", instance_id=1)
            self.insert("local_site", site_id=site, system_account=self.person(instance=1))

    def insert(self, table, **values):
        marks = ", ".join(["%s"] * len(values))
        statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks}) RETURNING id"
        return self.sql(statement, *values.values())[0][0]

    def update(self, table, id_, **values):
        changes = ", ".join(f"{name} = %s" for name in values)
        self.sql(f"UPDATE {table} SET {changes} WHERE id = %s", *values.values(), id_)

    def put(self, table, key, **values):
        """Insert or update. Values are SQL."""
        row, changes = (
            key | values,
            ", ".join(f"{name} = excluded.{name}" for name in values or key),
        )
        self.sql(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(map(str, row.values()))}) "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
        )

    def delete(self, table, **key):
        condition = " AND ".join(f"{name} = %s" for name in key)
        self.sql(f"DELETE FROM {table} WHERE {condition}", *key.values())

    def switch(self, is_on, key, old_table, new_table, **columns):
        """What has a row of its own in 0.19 has some columns of a shared row in 1.0."""
        if self.is_new:
            self.put(new_table, key, **(columns if is_on else dict.fromkeys(columns, "NULL")))
            if not is_on:  # Lemmy's triggers want the comment
                is_empty = "jsonb_strip_nulls(to_jsonb(t)) = %s::jsonb"
                self.sql(f"/**/ DELETE FROM {new_table} t WHERE {is_empty}", json.dumps(key))
        elif is_on:
            self.put(old_table, key)
        else:
            self.delete(old_table, **key)

    def _actor(self, name, instance):
        name = name or f"name{next(self._numbers)}"
        return {"name": name, "instance_id": instance, "public_key": "", "private_key": SECRET}

    def _address(self):
        return f"https://home.example/{next(self._numbers)}"

    def person(self, instance=2):
        return self.insert("person", **self._actor(None, instance))

    def user(self):
        person = self.person(instance=1)
        self.insert("local_user", person_id=person, password_encrypted=SECRET)
        return person

    def community(self, name=None, instance=1, **values):
        return self.insert("community", title="A title", **self._actor(name, instance), **values)

    def post(self, author, community, name="Rye", **values):
        return self.insert(
            "post",
            creator_id=author,
            community_id=community,
            name=name,
            ap_id=self._address(),
            **values,
        )

    def comment(self, person, post):
        values = {
            "creator_id": person,
            "post_id": post,
            "content": SECRET,
            "ap_id": self._address(),
        }
        if self.is_new:
            values["community_id"] = self.sql("SELECT community_id FROM post WHERE id = %s", post)[
                0
            ][0]
        return self.insert("comment", **values)

    def vote(self, person, post, value=1, at="now()"):
        key = {"person_id": person, "post_id": post}
        if value and not self.is_new:
            self.put("post_like", key, score=value, published=at)
        else:
            self.switch(
                value, key, "post_like", "post_actions", voted_at=at, vote_is_upvote=value > 0
            )

    def act(self, person, post, kind, is_on=True):
        (table, column), key = ACTIONS[kind], {"person_id": person, "post_id": post}
        self.switch(is_on, key, table, "post_actions", **{column: "now()"})

    def subscribe(self, person, community, state="Accepted"):
        key = {"person_id": person, "community_id": community}
        if state and not self.is_new:
            self.put("community_follower", key, pending=state != "Accepted")
        else:
            columns = {"followed_at": "now()", "follow_state": f"'{state}'"}
            self.switch(state, key, "community_follower", "community_actions", **columns)

    def block(self, person, kind, other, is_on=True):
        column = "blocked_communities_at" if kind == "instance" else "blocked_at"
        key = {"person_id": person, "target_id" if kind == "person" else f"{kind}_id": other}
        self.switch(is_on, key, f"{kind}_block", f"{kind}_actions", **{column: "now()"})

    def ban(self, person, is_on=True, instance=1):
        if self.is_new:
            key = {"person_id": person, "instance_id": instance}
            self.switch(is_on, key, None, "instance_actions", received_ban_at="now()")
        else:
            self.update("person", person, banned=is_on)

    def rows(self, table):
        return [row for (row,) in self.sql(f"SELECT to_jsonb(t) FROM {table} t")]

    def ids(self, table):
        return [id_ for (id_,) in self.sql(f"SELECT id FROM {table} ORDER BY id")]


class Crowd:
    """Does random things, alone and in transactions, some of which are rolled back."""

    def __init__(self, lemmy, seed):
        self.lemmy, self.random, self.people, self.posts = lemmy, random.Random(seed), [], []
        for _ in range(6):
            self.add_person()
        for _ in range(4):
            self.add_community()
        for _ in range(12):
            self.add_post()

    def act(self, steps):
        weights = {
            self.vote: 25, self.interact: 12, self.comment: 8, self.add_post: 8, self.edit_post: 8,
            self.subscribe: 10, self.block: 8, self.choose: 6, self.edit_community: 5, self.ban: 3,
            self.add_person: 3, self.add_community: 1, self.leave: 1, self.purge: 2,
        }  # fmt: skip
        while steps > 0:
            size = self.random.choice([1, 1, 1, 4])
            with (
                suppress(psycopg.IntegrityError, IndexError),
                self.lemmy.sql.connection.transaction(force_rollback=self.chance(0.05)),
            ):
                for step in self.random.choices(list(weights), list(weights.values()), k=size):
                    step()
            steps -= size

    def any(self, table):
        return self.random.choice(self.lemmy.ids(table))

    def chance(self, share):
        return self.random.random() < share

    def title(self):
        return " ".join([*self.random.sample(WORDS, 2), str(self.random.random())])

    def add_person(self):
        self.people.append(self.lemmy.user() if self.chance(0.7) else self.lemmy.person())

    def add_community(self):
        self.lemmy.community(instance=self.any("instance"))

    def add_post(self):
        self.posts.append(self.lemmy.post(self.any("person"), self.any("community"), self.title()))

    def vote(self):
        at = self.random.choice(["now()", "now()", "now() - interval '1 hour'"])
        self.lemmy.vote(self.any("person"), self.any("post"), self.random.choice([1, 1, -1, 0]), at)

    def interact(self):
        kind = self.random.choice(list(ACTIONS))
        self.lemmy.act(self.any("person"), self.any("post"), kind, self.chance(0.6))

    def comment(self):
        if self.chance(0.6):
            self.lemmy.comment(self.any("person"), self.random.choice(self.lemmy.ids("post")[:3]))
        else:
            flag = self.random.choice(["deleted", "removed"])
            self.lemmy.update("comment", self.any("comment"), **{flag: self.chance(0.6)})

    def edit_post(self):
        changes = {
            "name": self.title(),
            "url": f"https://news.example/{self.random.randbytes(900).hex()}",
            "body": self.random.randbytes(6_000).hex(),
            "language_id": self.random.choice(list(LANGUAGES)),
            **{flag: self.chance(0.4) for flag in ("deleted", "removed", "nsfw")},
        }
        self.lemmy.update(
            "post", self.any("post"), **dict(self.random.sample([*changes.items()], 2))
        )

    def subscribe(self):
        state = self.random.choice(["Accepted", "Accepted", "Pending", None])
        self.lemmy.subscribe(self.any("person"), self.any("community"), state)

    def block(self):
        kind = self.random.choice(["person", "community", "instance"])
        self.lemmy.block(self.any("person"), kind, self.any(kind), self.chance(0.5))

    def choose(self):
        lemmy, user = self.lemmy, self.any("local_user")
        lemmy.update("local_user", user, show_nsfw=self.chance(0.5))
        choices = {"local_user_language": ("language_id", list(LANGUAGES))}
        if lemmy.is_new:
            choices["local_user_keyword_block"] = "keyword", WORDS
            key = {"person_id": self.any("person"), "instance_id": self.any("instance")}
            lemmy.switch(
                self.chance(0.4), key, None, "instance_actions", blocked_persons_at="now()"
            )
        for table, (column, values) in choices.items():
            lemmy.delete(table, local_user_id=user)
            for value in self.random.sample(values, self.random.randrange(3)):
                lemmy.sql(
                    f"INSERT INTO {table} (local_user_id, {column}) VALUES (%s, %s)", user, value
                )

    def edit_community(self):
        flags = "nsfw", "removed", "deleted", "local_removed" if self.lemmy.is_new else "hidden"
        changes = {flag: self.chance(0.2) for flag in flags}
        changes["visibility"] = self.random.choice(VISIBILITIES[self.lemmy.version])
        if self.chance(0.2):
            changes["name"] = f"renamed{self.random.randrange(10**9)}"
        self.lemmy.update("community", self.any("community"), **changes)
        if self.chance(0.1):
            domain = f"moved{self.random.randrange(10**9)}.example"
            self.lemmy.update("instance", self.any("instance"), domain=domain)

    def ban(self):
        self.lemmy.ban(self.any("person"), self.chance(0.4), self.any("instance"))

    def leave(self):
        self.lemmy.update("person", self.random.choice(self.people), deleted=True)

    def purge(self):
        table = self.random.choice(["person", "post", "post", "comment", "comment", "community"])
        if len(ids := self.lemmy.ids(table)) > 3:
            self.lemmy.delete(table, id=self.random.choice(ids[1:]))


class Expected:
    """What the tables say, worked out in Python from their whole rows."""

    def __init__(self, lemmy):
        rows, is_new = lemmy.rows, lemmy.is_new
        self.people = {p["id"]: p for p in rows("person")}
        self.present = {id_ for id_, person in self.people.items() if not person["deleted"]}
        domains = {i["id"]: i["domain"] for i in rows("instance")}
        self.communities = {c["id"]: c for c in rows("community")}
        self.names = {
            i: f"{c['name']}@{domains[c['instance_id']]}" for i, c in self.communities.items()
        }
        self.posts = {p["id"]: p for p in rows("post") if not (p["deleted"] or p["removed"])}

        def pairs(old_table, new_table, column, other):
            found = [r for r in rows(new_table) if r[column]] if is_new else rows(old_table)
            return {(r["person_id"], r[other]): r for r in found if r["person_id"] in self.present}

        self.votes = {
            pair: (1 if row["vote_is_upvote"] else -1) if is_new else row["score"]
            for pair, row in pairs("post_like", "post_actions", "voted_at", "post_id").items()
        }
        self.interactions = {
            (*pair, kind)
            for kind, (table, column) in ACTIONS.items()
            for pair in pairs(table, "post_actions", column, "post_id")
        } | {
            (c["creator_id"], c["post_id"], "comment")
            for c in rows("comment")
            if c["creator_id"] in self.present and not (c["deleted"] or c["removed"])
        }
        follows = pairs("community_follower", "community_actions", "followed_at", "community_id")
        lists = {
            "subscribed_communities": [
                (person, self.names[community])
                for (person, community), row in follows.items()
                if not row.get("pending") and row.get("follow_state", "Accepted") == "Accepted"
            ],
            "muted_communities": [
                (person, self.names[community])
                for person, community in pairs(
                    "community_block", "community_actions", "blocked_at", "community_id"
                )
            ],
            "muted_authors": [
                (person, str(target))
                for person, target in pairs(
                    "person_block", "person_actions", "blocked_at", "target_id"
                )
                if target in self.present
            ],
            "muted_labels": [
                (person, f"instance:{instance}")
                for person, instance in pairs(
                    "instance_block", "instance_actions", "blocked_communities_at", "instance_id"
                )
            ],
        }
        users = {u["id"]: u for u in rows("local_user")}
        owner = {id_: user["person_id"] for id_, user in users.items()}
        lists["languages"] = [
            (owner[row["local_user_id"]], LANGUAGES[row["language_id"]])
            for row in rows("local_user_language")
        ]
        lists["muted_words"] = []
        self.banned = {id_ for id_ in self.present if self.people[id_].get("banned")}
        if is_new:
            keywords = rows("local_user_keyword_block")
            lists["muted_words"] = [(owner[r["local_user_id"]], r["keyword"]) for r in keywords]
            blocks = pairs(None, "instance_actions", "blocked_persons_at", "instance_id")
            lists["muted_labels"] += [(p, f"author-instance:{instance}") for p, instance in blocks]
            bans = pairs(None, "instance_actions", "received_ban_at", "instance_id")
            self.banned = {p for p, by in bans if by in (1, self.people[p]["instance_id"])}
        self.preferences = {
            user["person_id"]: {"show_nsfw": user["show_nsfw"]}
            | {n: sorted(v for p, v in each if p == user["person_id"]) for n, each in lists.items()}
            for user in users.values()
            if user["person_id"] in self.present
        }

    def person(self, id_):
        return {
            "votes": {str(post): value for (p, post), value in self.votes.items() if p == id_},
            "interactions": {(str(post), kind) for p, post, kind in self.interactions if p == id_},
            "posts": {
                str(i)
                for i, p in self.posts.items()
                if p["creator_id"] == id_ and id_ in self.present
            },
            "preferences": self.preferences.get(id_),
            "suspended": id_ in self.banned,
        }

    def post(self, id_):
        if not (post := self.posts.get(id_)):
            return None
        community, name = self.communities[post["community_id"]], self.names[post["community_id"]]
        is_removed = community["removed"] or community["deleted"] or community.get("local_removed")
        needs = {
            f"c{name}": community["visibility"] in ("LocalOnly", "LocalOnlyPrivate", "Private"),
            f"u{name}": community["visibility"] == "Unlisted" or community.get("hidden"),
            "n": community["nsfw"] or post["nsfw"],
            "x": is_removed or post["creator_id"] in self.banned,
        }
        return {
            "title": post["name"],
            "url": post["url"] or "",
            "community": name,
            "language": LANGUAGES[post["language_id"]].replace("und", ""),
            "needs": {need for need, is_set in needs.items() if is_set},
            "net": sum(
                v for (p, on), v in self.votes.items() if on == id_ and p not in self.banned
            ),
        }
