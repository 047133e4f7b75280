"""Users' text goes in and comes out whole where Python expects only ASCII."""

import json
import time

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
TITLE = "Café 東京 notes 🍞"


def test_files_arguments_and_variables_reach_the_feed(command, tmp_path, redis_server):
    now = int(time.time())
    posts = f"id,見出し,created_at\né,{TITLE},{now}\nvoted,Rye,{now}\nbad,Rye,昨日\n"
    (tmp_path / "entrées.csv").write_text(posts, encoding="utf-8")
    (tmp_path / "votes.csv").write_text("user,post,vote\nzoë,voted,1\n", encoding="utf-8")
    redis_server.client.config_set("requirepass", "sésame")
    env = ASCII | {"STREAMREC_REDIS_URL": redis_server.url, "STREAMREC_REDIS_PASSWORD": "sésame"}

    def run(*arguments):
        return command(*arguments, env=env, encoding="utf-8")

    done = run("import", "--posts=entrées.csv", "--votes=votes.csv", "--column=title=見出し")
    assert (done.returncode, "'昨日' is not a time" in done.stderr) == (1, True)
    done = run("feed", "zoë")
    assert (done.returncode, TITLE in done.stdout) == (0, True)
    page = json.loads(run("feed", "zoë", "--json").stdout)
    assert page["user_id"] == "zoë"
    assert [(item["post_id"], item["title"]) for item in page["items"]] == [("é", TITLE)]


def test_an_id_that_is_no_text_is_refused(command):
    done = command("feed", "\udcff", env=ASCII)
    assert (done.returncode, "must be text in UTF-8" in done.stderr) == (2, True)
