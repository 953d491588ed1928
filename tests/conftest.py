import gc
import os
import string
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from tokenizers.pre_tokenizers import ByteLevel
from transformers import BertConfig, BertForMaskedLM, BertTokenizer, GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

import todkit
from tests.decoders import save_decoder
from tests.dialogues import PERSONAS
from tests.encoders import save_encoder
from tests.starters import pack_tiny_starter

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

WORDS = "user system a taxi please where to the station hotel cheap north for how many nights two book yes thanks bye"


def pytest_collection_finish():
    gc.freeze()  # a Trainer collects garbage, and would walk every object of torch and transformers each time
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TODKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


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


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Gives the folder of one of `ENCODERS`."""
    return cache(lambda name: save_encoder(name, tmp_path_factory.mktemp(name)))


@pytest.fixture
def tokenizer(backbone):
    return todkit.TodBertTokenizer.from_pretrained(backbone)


@pytest.fixture
def make_model(backbone, tokenizer):
    return lambda **fields: todkit.TodBertForPreTraining.from_backbone(backbone, tokenizer, **fields)


@pytest.fixture(scope="session")
def dialogues():
    return list(todkit.load_sample("train", "entities").take(24))


@pytest.fixture(scope="session")
def gpt2_backbone(tmp_path_factory):
    """A tiny stock GPT-2 on disk, with one token for each byte."""
    folder = tmp_path_factory.mktemp("gpt2")
    torch.manual_seed(0)
    tokens = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 256, "bos_token_id": 256, "eos_token_id": 256}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokens), **shape))
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) / 5
    model.save_pretrained(folder)
    GPT2Tokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[]).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return save_decoder("llama", tmp_path_factory.mktemp("chat"))


@pytest.fixture
def persona_tokenizer(gpt2_backbone):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(gpt2_backbone)
    tokenizer.learn_attributes(PERSONAS.values())
    return tokenizer


@pytest.fixture
def make_persona_model(gpt2_backbone, persona_tokenizer):
    """Builds a model whose attribute table and predictor, which start at zero, have an effect."""

    def make(**fields):
        model = todkit.PersonaSparseEncoderDecoder.from_backbone(gpt2_backbone, persona_tokenizer, **fields)
        torch.manual_seed(0)
        for part in (model.transformer.attributes, model.transformer.predictor):
            part.weight.data.normal_(std=0.2)
        return model

    return make


@pytest.fixture(scope="session")
def backbones(backbone, gpt2_backbone):
    return backbone, gpt2_backbone


@pytest.fixture(scope="session")
def shipped_files(backbone, tmp_path_factory):
    """What the package holds of a tiny starter, beside the `trained` checkpoint that it was packed from."""
    return pack_tiny_starter(backbone, tmp_path_factory.mktemp("shipped"))


@pytest.fixture
def tiny_starter(shipped_files, monkeypatch):
    """Makes `todkit:starter` the name of a tiny model, and gives the folder of that model before it was packed."""
    monkeypatch.setattr("todkit.starter.cache.SHIPPED", shipped_files)
    return shipped_files / "trained"
