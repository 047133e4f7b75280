"""Title embeddings, with a real model from the hub."""

import sys

import pytest
from huggingface_hub import hf_hub_download

from streamrec import InvalidArgument, Post, PostDeleted, Recommender
from streamrec.pipeline.fitting.title_model import TitleModel
from tests.sites import DAY, Site, web_client

MODEL = "Xenova/all-MiniLM-L6-v2"
TITLES = {
    "liked": "My puppy chews everything",
    "kin": "Training a young dog to stop biting",
    "tax": "Filing a late tax return",
    "gpu": "Graphics driver crashes on boot",
    "tea": "Brewing oolong at home",
}


@pytest.fixture
def site(redis_server):
    site = Site(redis_server.url, title_model=MODEL)
    for post_id, title in TITLES.items():
        site.post(post_id, title)
    site.vote("ada", "liked")
    yield site
    site.close()


def lead(site):
    scores = {item.post_id: item.score for item in site.recommender.feed("ada")}
    return scores.pop("kin") - max(scores.values())


def similar(site):
    with web_client(site.recommender) as client:
        return [item["post_id"] for item in client.get("/posts/liked/similar").json()["items"]]


def test_titles_with_no_word_in_common_are_alike_once_they_are_embedded(site):
    assert lead(site) < 0.05
    assert not site.redis.exists("streamrec:vectors")
    site.recommender.maintain()
    assert lead(site) > 0.3
    assert similar(site)[0] == "kin"

    site.send(Post("kin", "Mortgage rates", site.now - 1, updated_at=site.now))
    site.send(Post("tea", "Teething pups", site.now - 1, updated_at=site.now))
    site.send(PostDeleted("gpu", site.now))
    assert sorted(site.redis.hkeys("streamrec:vectors")) == [b"liked", b"tax"]
    site.recommender.maintain()
    assert similar(site)[0] == "tea"
    site.now += 91 * DAY
    site.recommender.maintain()
    assert not site.redis.exists("streamrec:vectors")


def test_another_process_reuses_the_vectors_and_another_model_loses_nothing(
    site, tmp_path, monkeypatch
):
    site.recommender.maintain()
    embedded, real = [], TitleModel.embed
    monkeypatch.setattr(TitleModel, "embed", lambda *a: embedded.extend(a[1]) or real(*a))
    (tmp_path / "tokenizer.json").symlink_to(hf_hub_download(MODEL, "tokenizer.json"))
    with open(hf_hub_download(MODEL, "onnx/model.onnx"), "rb") as model:  # noqa: PTH123
        (tmp_path / "model.onnx").write_bytes(model.read() + b"\x32\x01x")  # a doc string
    for name, count, is_ahead in ((MODEL, 0, True), (str(tmp_path), 5, True), (None, 5, False)):
        other = Site(site.url, site.now, title_model=name)
        other.recommender.maintain()
        assert (len(embedded), lead(other) > 0.3) == (count, is_ahead)
        assert other.recommender.export("ada")["votes"] == site.recommender.export("ada")["votes"]
        other.close()


def test_a_model_that_is_missing_is_a_clear_error(tmp_path, monkeypatch, command):
    for name in (str(tmp_path), str(tmp_path / "none"), "not a name"):
        with pytest.raises(InvalidArgument, match=f"title_model: cannot load '{name}'"):
            Recommender(title_model=name)
    result = command("worker", "--title-model", tmp_path)
    assert (result.returncode, "title_model: cannot load" in result.stderr) == (2, True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InvalidArgument, match=r"streamrec\[embeddings\]"):
        Recommender(title_model=MODEL)
