"""Tiny random stock decoders, with one token for each byte and a chat template."""

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}


def save_decoder(kind, folder, template=CHATML, **fields):
    torch.manual_seed(0)
    tokens = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    tokenizer = transformers.GPT2Tokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[])
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    tokenizer.chat_template = template
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 256, "eos_token_id": 258, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(kind, **_SHAPE, **ids, intermediate_size=48, **fields)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) / 5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
