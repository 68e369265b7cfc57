"""A 135M-parameter model as a GGUF file. It proves the wire format, not judgement."""

import json
from pathlib import Path

from support.programs import CACHE

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# ChatML, with calls in the Hermes form that llama-server recognises.
CHAT_TEMPLATE = r"""
{%- if tools %}{{ '<|im_start|>system\nCall:\n' + tools | tojson + '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
""".strip()


def tiny_model():
    path = CACHE / "tiny-1.gguf"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        _convert(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def _convert(target):
    import gguf
    import ml_dtypes  # noqa: F401  (registers bfloat16 with numpy)
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    shape, tokenizer = (
        json.loads(Path(hf_hub_download(SOURCE, name)).read_bytes())
        for name in ("config.json", "tokenizer.json")
    )
    out = gguf.GGUFWriter(target, "llama")
    for setting, key in {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "rope_freq_base": "rope_theta",
        "layer_norm_rms_eps": "rms_norm_eps",
        "bos_token_id": "bos_token_id",
        "eos_token_id": "eos_token_id",
    }.items():
        getattr(out, f"add_{setting}")(shape[key])

    words = {number: word for word, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list([words[n] for n in range(len(words))])
    out.add_token_types(
        [gguf.TokenType["CONTROL" if n in control else "NORMAL"] for n in range(len(words))]
    )
    out.add_token_merges(
        [" ".join(p) if isinstance(p, list) else p for p in tokenizer["model"]["merges"]]
    )
    out.add_add_bos_token(False)
    out.add_chat_template(CHAT_TEMPLATE)

    # llama.cpp rotates neighbouring rows of a head, where the source rotates its two halves.
    size = shape["hidden_size"] // shape["num_attention_heads"]
    paired = [row for n in range(size // 2) for row in (n, n + size // 2)]
    renames = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(SOURCE, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = tensor[[head + row for head in range(0, len(tensor), size) for row in paired]]
        stored = tensor.astype("float16" if tensor.ndim > 1 else "float32")
        out.add_tensor(renames.get_name(name.removesuffix(".weight")) + ".weight", stored)
    for write in (
        out.write_header_to_file,
        out.write_kv_data_to_file,
        out.write_tensors_to_file,
        out.close,
    ):
        write()
