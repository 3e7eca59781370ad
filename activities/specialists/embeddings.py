"""Sentence embeddings from a small ONNX model, for `router: embeddings`."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ...core.base.errors import JalonError
from ...core.specialists.similarity import Vector

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model.onnx", "tokenizer.json")


class Embedder:
    """`model` is a folder, or a repository of the Hugging Face hub, which is downloaded once."""

    def __init__(self, model: str | None = None) -> None:
        model = model or MODEL
        try:
            runtime, tokenizers, hub = map(import_module, ("onnxruntime", "tokenizers", "huggingface_hub"))
        except ImportError as error:
            raise JalonError(f"`router: embeddings` needs {error.name}: install `jalon[embeddings]`") from None
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a question is too short to gain from more
        try:
            weights, vocabulary = (_fetch(hub, model, name) for name in _FILES)
            self._session = runtime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        except Exception as error:  # three libraries, each with errors of its own
            cause = str(error).partition("\n")[0]
            raise JalonError(
                f'cannot load the embedding model "{model}" ({cause}): '
                f"set `embedding_model` to a folder that holds {' and '.join(_FILES)}"
            ) from error
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._inputs: list[str] = [each.name for each in self._session.get_inputs()]

    def __call__(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float64)


def _fetch(hub: Any, model: str, name: str) -> str:
    if Path(model).is_dir():
        return str(Path(model, name))
    cached = hub.try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hub.hf_hub_download(model, name)
