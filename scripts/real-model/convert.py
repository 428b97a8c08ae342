"""Download SmolLM2-135M-Instruct and write it as an 8-bit GGUF file: convert.py OUTPUT"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
Q8 = gguf.GGMLQuantizationType.Q8_0


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(REPO, name)).read_bytes()


def tensors(data: bytes) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and float32 values of each tensor in a bfloat16 safetensors file."""
    start = 8 + int.from_bytes(data[:8], "little")
    for name, info in json.loads(data[8:start]).items():
        if name != "__metadata__":
            assert info["dtype"] == "BF16", info
            begin, end = info["data_offsets"]
            halves = np.frombuffer(data[start + begin : start + end], "<u2")
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(info["shape"])


def interleave(weight: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows from two halves into the pairs that llama.cpp rotates."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


config = json.loads(fetch("config.json"))
out = gguf.GGUFWriter(sys.argv[1], "llama")
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(config["num_attention_heads"])
out.add_head_count_kv(config["num_key_value_heads"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

tokenizer = json.loads(fetch("tokenizer.json"))
vocab, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
special = {token["content"] for token in tokenizer["added_tokens"]}
tokens = sorted(vocab, key=vocab.get)
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)
out.add_chat_template(json.loads(fetch("tokenizer_config.json"))["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weight in tensors(fetch("model.safetensors")):
    if "q_proj" in name:
        weight = interleave(weight, config["num_attention_heads"])
    elif "k_proj" in name:
        weight = interleave(weight, config["num_key_value_heads"])
    name = names.get_name(name, try_suffixes=(".weight",))
    if weight.ndim == 2:
        out.add_tensor(name, gguf.quantize(weight, Q8), raw_dtype=Q8)
    else:
        out.add_tensor(name, weight)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
