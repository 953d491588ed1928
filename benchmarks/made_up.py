"""Random backbones and dialogues with the sizes of real ones, for timing without a network."""

from pathlib import Path

import numpy as np
from transformers import BertConfig, BertForMaskedLM, BertTokenizer, GPT2Config, GPT2LMHeadModel

from todkit.dialogue import Message, Record

# name -> layers, width, heads, words
SHAPES = {"tiny": (2, 32, 4, 500), "MiniLM": (6, 384, 12, 30522), "BERT-base": (12, 768, 12, 30522)}
SHAPES |= {"tiny GPT-2": SHAPES["tiny"], "GPT-2": (12, 768, 12, 50257)}
SLOTS, VALUES = 30, 60  # about MultiWOZ's
_WORDS = 400  # those that dialogues use, which every vocabulary holds


def backbone(name: str, folder: Path) -> str:
    """A checkpoint whose tokenizer makes one token of each word of `dialogues`."""
    layers, width, heads, words = SHAPES[name]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{number}" for number in range(words - 5))]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    shape = {"vocab_size": words, "num_hidden_layers": layers, "hidden_size": width, "num_attention_heads": heads}
    if "GPT" in name:
        GPT2LMHeadModel(GPT2Config(**shape, bos_token_id=2, eos_token_id=3)).save_pretrained(folder)
    else:
        BertForMaskedLM(BertConfig(**shape, intermediate_size=4 * width)).save_pretrained(folder)
    return str(folder)


def dialogues(count: int, seed: int = 0) -> list[Record]:
    """From 4 to 12 exchanges, as in SGD and MultiWOZ, with turns of about 16 words, a growing state and a persona."""
    generator = np.random.default_rng(seed)

    def text(usual: float) -> str:
        length = int(np.clip(generator.lognormal(np.log(usual), 0.5), 1, 60))
        return " ".join(f"w{number}" for number in generator.integers(_WORDS, size=length))

    def dialogue() -> Record:
        messages: list[Message] = []
        state: dict[str, str] = {}
        for _ in range(generator.integers(4, 13)):
            value = f"w{generator.integers(VALUES)}"
            state = state | {f"slot{generator.integers(SLOTS)}": value}
            messages.append({"role": "user", "content": f"{text(11)} {value}", "state": state})
            messages.append({"role": "assistant", "content": text(16), "persona_related": bool(generator.integers(2))})
        personas = {"assistant": {"facts": [text(8) for _ in range(5)]}}
        return {"id": None, "split": None, "personas": personas, "messages": messages}

    return [dialogue() for _ in range(count)]
