import os
import string
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

import todkit

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

WORDS = "user system a taxi please where to the station hotel cheap north for how many nights two book yes thanks bye"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TODKIT_DATA", ""))
    if not (folder / "sgd").is_dir():
        pytest.skip("TODKIT_DATA does not name a folder of corpora")
    return folder


@pytest.fixture(scope="session")
def vocabulary():
    characters = string.ascii_lowercase + string.digits
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*specials, *WORDS.split(), *characters, *(f"##{c}" for c in characters), *string.punctuation, *"你好"]
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


@pytest.fixture(scope="session")
def backbone(tmp_path_factory, vocabulary):
    """A tiny stock BERT on disk. Its weights are large enough for attention and biases to matter."""
    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    model = BertForMaskedLM(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=64, **shape))
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) / 10
    model.save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def tokenizer(backbone):
    return todkit.TodBertTokenizer.from_pretrained(backbone)


@pytest.fixture
def make_model(backbone, tokenizer):
    return lambda **fields: todkit.TodBertForPreTraining.from_backbone(backbone, tokenizer, **fields)


@pytest.fixture(scope="session")
def dialogues():
    return list(todkit.load_sample("train").take(24))
