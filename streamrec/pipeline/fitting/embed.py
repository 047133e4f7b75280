"""Giving a copy's posts their titles' vectors, newest first. Nothing waits for this."""

import threading
from itertools import islice

import numpy as np

from streamrec.pipeline.fitting.title_model import TitleModel
from streamrec.pipeline.follow import Mirror
from streamrec.store.site.lookups import read_posts
from streamrec.store.site.vectors import read_vectors, write_vectors

_POSTS_PER_STEP, _TITLES_PER_STEP = 1_000, 200


class Embedder:
    """Redis keeps each vector, so that one process's work serves all that have the same model."""

    def __init__(self, mirror: Mirror, name: str) -> None:
        self._mirror, self._model, self._turn = mirror, TitleModel(name), threading.Lock()

    def step(self) -> bool:
        """Return whether more posts are left."""
        mirror, store, model = self._mirror, self._mirror.store, self._model
        with self._turn:
            with mirror.lock:
                mirror.catch_up(store.clock.for_reading())
                site = mirror.copy.site
                wanted = list(islice(reversed(site.unembedded.values()), _POSTS_PER_STEP))
            if not wanted:
                return False
            vectors = read_vectors(store, [post.post_id for post in wanted], model.mark)
            lacking = [post.post_id for post in wanted if post.post_id not in vectors]
            posts = read_posts(store, lacking := lacking[:_TITLES_PER_STEP])
            titles = {post_id: post.title for post_id, (post, _) in posts.items()}
            made = dict(zip(titles, map(bytes, model.embed(list(titles.values()))), strict=True))
            if made and not store.reads_only:
                write_vectors(store, titles, made, model.mark)
            vectors |= dict.fromkeys(lacking, bytes(model.width)) | made
            done = [post for post in wanted if post.post_id in vectors]
            joined = np.frombuffer(b"".join(vectors[post.post_id] for post in done), np.int8)
            with mirror.lock:
                site.set_vectors(done, joined.reshape(len(done), model.width))
                return bool(site.unembedded)
