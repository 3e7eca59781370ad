"""Fetch a Llama-like model from Hugging Face, and write it as a quantised GGUF file, which Ollama can serve."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal
from huggingface_hub import hf_hub_download


@dataclass(frozen=True)
class Weights:
    repository: str
    files: tuple[str, ...]
    """Its safetensors, in bfloat16."""
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    """llama.cpp's name for the way in which the tokenizer splits text."""
    precision: Precision


def download(weights: Weights, folder: Path) -> None:
    """Each file by its name, since not every mirror of the hub can list a repository."""
    for name in ("config.json", "tokenizer.json", *weights.files):
        hf_hub_download(weights.repository, name, local_dir=folder)


def convert(weights: Weights, folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[weights.architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weights.precision.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_dimensions(writer, config)
    writer.add_tokenizer_pre(weights.pre_tokenizer)
    add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(weights.architecture, config["num_hidden_layers"])
    for source, tensor in tensors_in(weights, folder):
        name = names.get_name(source, try_suffixes=(".weight",))
        values = gguf.dequantize(tensor.mmap_bytes(), Precision.BF16).reshape(tensor.shape)
        if ".attn_q." in name:
            values = interleaved(values, config["num_attention_heads"])
        elif ".attn_k." in name:
            values = interleaved(values, config["num_key_value_heads"])
        # The embeddings are also the output layer, which suffers most from rounding.
        precision = Precision.F32 if values.ndim == 1 else Precision.Q8_0 if "embd" in name else weights.precision
        writer.add_tensor(name, gguf.quantize(values, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_dimensions(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # A control token is left out of a reply's text, and Ollama must see `<tool_call>` there.
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[id] for id in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def tensors_in(weights: Weights, folder: Path) -> Iterator[tuple[str, LocalTensor]]:
    for name in weights.files:
        yield from SafetensorsLocal(folder / name).tensors.items()


def interleaved(rows: np.ndarray, heads: int) -> np.ndarray:
    """Hugging Face rotates the two halves of each head against each other, and llama.cpp rotates neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
