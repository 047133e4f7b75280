"""A model that turns titles into vectors, on ONNX Runtime."""

from contextlib import suppress
from hashlib import blake2b, file_digest
from pathlib import Path

import numpy as np

from streamrec.errors import InvalidArgument
from streamrec.ranking.kernels import Array

_MODEL_FILES, _TOKENIZER_FILE = ("onnx/model.onnx", "model.onnx"), "tokenizer.json"
_MOST_CHARACTERS, _MOST_TOKENS = 1_000, 64
_TITLES_AT_ONCE = 16


class TitleModel:
    """A sentence encoder from a folder or from Hugging Face's hub. Its tokens are mean-pooled."""

    def __init__(self, name: str) -> None:
        try:
            import huggingface_hub  # noqa: F401
            from onnxruntime import InferenceSession, SessionOptions
            from tokenizers import Tokenizer, Truncation
        except ImportError:
            raise InvalidArgument(
                "title_model: it needs an extra: pip install 'streamrec[embeddings]'"
            ) from None
        options = SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for votes and feeds
        try:
            model, tokenizer = _find(name, *_MODEL_FILES), _find(name, _TOKENIZER_FILE)
            self._session = InferenceSession(model, options, providers=["CPUExecutionProvider"])
            parts = Tokenizer.from_file(str(tokenizer))
            parts.truncation, parts.padding = Truncation(max_length=_MOST_TOKENS), None
            self._tokenizer = parts.compile()
            self.width = self._pooled([self._tokenizer.encode("title").ids]).shape[1]
        except Exception as error:  # neither library has a type for its errors
            raise InvalidArgument(
                f"title_model: cannot load {name!r}: {' '.join(str(error).split())[:300]}. Name a "
                f"folder or a model of Hugging Face's hub that has {_TOKENIZER_FILE} and "
                f"{' or '.join(_MODEL_FILES)}, such as Xenova/all-MiniLM-L6-v2."
            ) from None
        with model.open("rb") as file:
            self.mark = file_digest(file, lambda: blake2b(digest_size=4)).digest()
            """Tells its vectors from another model's."""

    def embed(self, titles: list[str]) -> Array:
        """127 times a unit vector for each. Only titles of one length share a batch."""
        tokens = [self._tokenizer.encode(title[:_MOST_CHARACTERS]).ids for title in titles]
        lengths, vectors = np.array(list(map(len, tokens))), np.zeros((len(titles), self.width))
        for length in np.unique(lengths[lengths > 0]):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) // _TITLES_AT_ONCE)):
                vectors[batch] = self._pooled([tokens[i] for i in batch])
        vectors *= 127 / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
        return vectors.round().astype(np.int8)

    def _pooled(self, tokens: list[list[int]]) -> Array:
        ids = np.array(tokens, np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        output: Array = self._session.run(None, inputs)[0]
        return output.mean(axis=1) if output.ndim == 3 else output


def _find(name: str, *files: str) -> Path:
    """The first of these files that the model has. The hub is asked only if none is cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    folder = Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        for file in files:
            if (folder / file).is_file():
                return folder / file
    else:
        for file in files:
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return Path(cached)
        for file in files:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(name, file))
    raise FileNotFoundError(f"no {files[0]} was found, or the hub cannot be reached")
