import json

import pytest
import torch
from torch.testing import assert_close
from transformers import (
    AutoModel,
    BertForMaskedLM,
    BertModel,
    BertTokenizer,
    DistilBertConfig,
    DistilBertForMaskedLM,
    GPT2Config,
    pipeline,
)

from todkit import TodBertForPreTraining, TodBertModel, TodBertTokenizer

IDS = torch.tensor([[2, 9, 14, 30, 7]])


@pytest.mark.parametrize("kind", ["bert", "untied", "distilbert", "todbert"])
def test_a_backbone_keeps_its_logits(kind, backbone, make_model, tokenizer, vocabulary, tmp_path):
    if kind == "distilbert":
        shape = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24}
        source = DistilBertForMaskedLM(DistilBertConfig(vocab_size=len(vocabulary), **shape))
    elif kind == "untied":
        source = BertForMaskedLM(BertForMaskedLM.config_class.from_pretrained(backbone, tie_word_embeddings=False))
    else:
        source = make_model() if kind == "todbert" else BertForMaskedLM.from_pretrained(backbone)
    for weight in source.parameters():
        weight.data += torch.randn_like(weight) / 10
    source.save_pretrained(tmp_path)
    model, known = TodBertForPreTraining.from_backbone(tmp_path, tokenizer), len(vocabulary)
    assert model.config.vocab_size == len(tokenizer) == known + 2
    assert not model.has_new_head
    assert_close(model(IDS).logits[..., :known], source.eval()(IDS).logits[..., :known])
    assert_close(TodBertModel.from_backbone(tmp_path, tokenizer)(IDS)[0], model.bert(IDS)[0])


def test_new_markers_start_between_the_separator_and_their_word(make_model, tokenizer, vocabulary):
    table = make_model().get_input_embeddings().weight
    for marker, word in ((tokenizer.usr_token_id, "user"), (tokenizer.sys_token_id, "system")):
        assert torch.cosine_similarity(table[marker], table[vocabulary[word]] + table[vocabulary["[SEP]"]], 0) > 0.95


def test_a_missing_head_is_made_up_and_tied(backbone, tokenizer, tmp_path):
    BertModel.from_pretrained(backbone).save_pretrained(tmp_path)
    model = TodBertForPreTraining.from_backbone(tmp_path, tokenizer)
    assert model.has_new_head
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
    assert_close(model.cls.predictions.transform["dense"].weight, torch.eye(32))


def test_the_layout_of_the_released_models_keeps_its_lower_case_markers(backbone, vocabulary, tmp_path):
    source, known = BertForMaskedLM.from_pretrained(backbone), len(vocabulary)
    source.resize_token_embeddings(known + 2)
    source.config.save_pretrained(tmp_path)
    torch.save(source.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    (tmp_path / "added_tokens.json").write_text(json.dumps({"[sys]": known, "[usr]": known + 1}))
    for _ in ("as released", "saved by us"):
        tokenizer = TodBertTokenizer.from_pretrained(tmp_path)
        assert (tokenizer.sys_token_id, tokenizer.usr_token_id, len(tokenizer)) == (known, known + 1, known + 2)
        assert tokenizer("[SYS] [USR]")["input_ids"][1:3] == [known, known + 1]
        assert max(tokenizer.encode_dialogue("[sys] [USR]")["input_ids"][3:]) < known
        tokenizer.save_pretrained(tmp_path)
    model = TodBertForPreTraining.from_backbone(tmp_path, tokenizer)
    assert_close(model.get_input_embeddings().weight, source.get_input_embeddings().weight)


def test_what_cannot_be_a_backbone_is_refused_by_name(backbone, tokenizer, tmp_path):
    GPT2Config().save_pretrained(tmp_path / "gpt")
    with pytest.raises(ValueError, match="type 'gpt2', which is not a text encoder"):
        TodBertForPreTraining.from_backbone(tmp_path / "gpt", tokenizer)
    with pytest.raises(ValueError, match=r"no config\.json"):
        TodBertForPreTraining.from_backbone(tmp_path, tokenizer)
    with pytest.raises(ValueError, match="needs the tokenizer TodBertTokenizer"):
        TodBertForPreTraining.from_backbone(backbone, BertTokenizer.from_pretrained(backbone))
    cut_short = BertForMaskedLM.from_pretrained(backbone)
    cut_short.config.num_hidden_layers = 3
    cut_short.save_pretrained(tmp_path / "cut")
    with pytest.raises(ValueError, match="lacks 16 weights"):
        TodBertForPreTraining.from_backbone(tmp_path / "cut", tokenizer)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"poling": "cls"}, "no field poling"),
        ({"pooling": "max"}, "pooling must be one of cls, last_turn"),
        ({"mlm_weight": 0, "rcl_weight": 0}, "nothing to train"),
        ({"temperature": 0}, "temperature must be at least"),
        ({"hidden_size": 64}, "shape cannot be changed"),
    ],
)
def test_impossible_fields_are_refused(make_model, fields, message):
    with pytest.raises(ValueError, match=message):
        make_model(**fields)


@pytest.mark.parametrize("kind", ["todbert", "persona"])
def test_a_backbone_of_an_older_format_is_migrated_and_a_newer_one_refused(
    kind, make_model, tokenizer, make_persona_model, persona_tokenizer, tmp_path
):
    model, own = (make_model(), tokenizer) if kind == "todbert" else (make_persona_model(), persona_tokenizer)
    current, model.config.format_version = model.config.format_version, 1
    model.save_pretrained(tmp_path)
    assert type(model).from_backbone(tmp_path, own).config.format_version == current
    model.config.format_version = 99
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="Upgrade todkit"):
        type(model).from_backbone(tmp_path, own)


@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilbert-base-uncased"])
def test_published_backbones_keep_their_states(name):
    stock = AutoModel.from_pretrained(name)
    tokenizer = TodBertTokenizer.from_pretrained(name)
    model = TodBertForPreTraining.from_backbone(name, tokenizer)
    ids = tokenizer("A cheap hotel in the north, please.", return_tensors="pt")["input_ids"]
    assert_close(model.bert(ids).last_hidden_state, stock(ids).last_hidden_state, atol=1e-4, rtol=0)
    assert len(tokenizer.encode_dialogue("taxi " * 300)["input_ids"]) == 303  # MiniLM's own file cuts at 128
    if not model.has_new_head:
        fill = pipeline("fill-mask", model=model, tokenizer=tokenizer)
        assert fill("Thank you very [MASK].")[0]["token_str"] == "much"


def test_markers_on_spare_rows_are_initialised_and_a_foreign_tokenizer_is_refused(backbone, tokenizer, tmp_path):
    source, marker = BertForMaskedLM.from_pretrained(backbone), tokenizer.usr_token_id
    source.resize_token_embeddings(marker + 9).weight.data[marker - 1 :] = 0
    source.save_pretrained(tmp_path)
    padded, plain = (
        TodBertModel.from_backbone(name, tokenizer).get_input_embeddings() for name in (tmp_path, backbone)
    )
    assert torch.cosine_similarity(padded.weight[marker], plain.weight[marker], 0) > 0.95
    source.resize_token_embeddings(2000)
    source.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="Load both from the same checkpoint"):
        TodBertModel.from_backbone(tmp_path, tokenizer)
