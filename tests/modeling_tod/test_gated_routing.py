"""Separate routing with a layer-wise memory and gates, as the `routed` recipe has it."""

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForCausalLM

import todkit
from tests.decoders import save_decoder
from tests.dialogues import SMALL_TALK
from tests.personas import one_pass

ROUTED = todkit.get_recipe("persona", "routed").config


@pytest.fixture(params=["gpt2", "llama"])
def stock(request, gpt2_backbone, tmp_path):
    return gpt2_backbone if request.param == "gpt2" else save_decoder("llama", tmp_path, template=None)


def routed(stock):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(stock)
    return todkit.PersonaSparseEncoderDecoder.from_backbone(stock, tokenizer, **ROUTED).eval(), tokenizer


def test_the_decoder_starts_as_its_backbone_and_the_gates_learn(stock):
    (model, tokenizer), reply = routed(stock), torch.tensor([[5, 70, 9]])
    logits = model(**tokenizer.encode_dialogue(SMALL_TALK[0], return_tensors="pt"), decoder_input_ids=reply).logits
    expected = AutoModelForCausalLM.from_pretrained(stock)(reply).logits
    assert_close(logits[..., : expected.shape[2]], expected, atol=1e-4, rtol=1e-4)
    model.train()(**one_pass(tokenizer)).loss.backward()
    assert model.transformer.gates.weight.grad.all()


def test_open_gates_read_the_persona_with_a_cache_as_without(stock, tmp_path):
    model, tokenizer = routed(stock)
    model.transformer.gates.weight.data.normal_()
    model.save_pretrained(tmp_path / "saved")
    inputs = tokenizer.encode_dialogues(SMALL_TALK[:2], {"facts": ["I have two cats."]}, "pt")
    options = {"max_new_tokens": 6, "min_new_tokens": 6, "output_logits": True, "return_dict_in_generate": True}

    def logits(model, **more):
        return torch.stack(model.generate(**inputs, **options, **more).logits)

    cached = logits(type(model).from_pretrained(tmp_path / "saved"), alpha=1)
    assert_close(cached, logits(model, alpha=1, use_cache=False), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(cached[0], logits(model, alpha=0)[0], atol=1e-3)
