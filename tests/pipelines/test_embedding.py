import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import pipeline

import todkit
from tests.dialogues import chat


def vectors(answers):
    return torch.tensor([answer["embedding"] for answer in answers])


@pytest.mark.parametrize("fields", [{}, {"pooling": "last_turn", "similarity": "cosine", "max_context_length": 9}])
def test_every_form_of_input_gives_the_models_vector(make_model, tokenizer, tmp_path, fields):
    model, messages = make_model(**fields), chat("a taxi", "where to " * 50, "the station")
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    embed, inputs = pipeline("dialogue-embedding", model=str(tmp_path)), [messages, "yes", {"messages": messages[:1]}]
    expected = model.bert(**embed.tokenizer.encode_dialogues(inputs, return_tensors="pt")).pooler_output
    expected = normalize(expected) if fields else expected
    assert_close(vectors(map(embed, inputs)), expected)
    assert_close(vectors(embed(inputs, batch_size=2)), expected)
    assert_close(vectors(embed(iter(inputs))), expected)
    assert len(embed(todkit.load_sample().take(3))) == 3
    assert embed([]) == []


def test_a_stock_model_is_refused(backbone):
    with pytest.raises(ValueError, match="needs a checkpoint that `todkit pretrain` saved"):
        pipeline("dialogue-embedding", model=backbone)
