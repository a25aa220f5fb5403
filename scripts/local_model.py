"""Downloads a small real model, and converts it to the GGUF format of llama.cpp and Ollama."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


@dataclass(frozen=True)
class LocalModel:
    name: str
    download_size: str
    # How its weights are stored: F16, or Q8_0, which is half the size and faster.
    precision: str


SMALL = LocalModel("SmolLM2-135M-Instruct", "270 MB", "F16")
# The smallest of its family that was trained to call tools.
LARGE = LocalModel("SmolLM2-1.7B-Instruct", "3.4 GB", "Q8_0")


def model_file(model: LocalModel) -> Path:
    """The converted model, made on first use and then kept in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = cache / "aigateway" / f"{model.name}.gguf"
    if not target.exists():
        repository = f"HuggingFaceTB/{model.name}"
        print(f"Downloading {repository} ({model.download_size}) to make {target}", flush=True)
        source = Path(snapshot_download(repository, allow_patterns=FILES))
        target.parent.mkdir(parents=True, exist_ok=True)
        # An interrupted conversion must not pass for a model.
        partial = target.with_suffix(".partial")
        convert(model, source, partial)
        partial.replace(target)
    return target


def convert(model: LocalModel, source: Path, target: Path) -> None:
    config = read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(model.name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{model.precision}"])
    add_architecture(writer, config)
    add_tokenizer(writer, config, source)
    add_weights(writer, config, source, gguf.GGMLQuantizationType[model.precision])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], source: Path) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(source / "tokenizer_config.json")["chat_template"])


def add_weights(
    writer: gguf.GGUFWriter, config: dict[str, Any], source: Path, kind: gguf.GGMLQuantizationType
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        # NumPy has no bfloat16, which is the upper half of a float32.
        halves = np.frombuffer(tensor["data"], "<u2").reshape(tensor["shape"])
        weights = (halves.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):
            # Transformers rotates the two halves of a head; llama.cpp rotates neighbouring rows.
            by_half = weights.reshape(count, 2, -1, weights.shape[-1])
            weights = by_half.swapaxes(1, 2).reshape(weights.shape)
        stored_name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim > 1:
            writer.add_tensor(stored_name, gguf.quantize(weights, kind), raw_dtype=kind)
        else:
            writer.add_tensor(stored_name, weights)
