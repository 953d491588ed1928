from copy import deepcopy
from math import log

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSeq2SeqLM, BertTokenizer, GPT2Config, GPT2LMHeadModel

from tests.dialogues import PERSONAS, SMALL_TALK, chat
from tests.personas import NO_DROPOUT, both_routings, gradients, one_pass
from todkit import PersonaSparseEncoderDecoder, PersonaSparseTokenizer, shows_persona
from todkit.modeling_tod.losses.persona import merge_routes, predictor_loss


@pytest.mark.parametrize(("alpha", "expected"), [(0, 2 * 30 + 300), (0.5, 1.5 + 1.5 * 30 + 300), (1, 3 + 30 + 300)])
def test_the_merge_equals_the_formula(alpha, expected):
    assert merge_routes(*torch.tensor([3.0, 30, 300]), alpha).item() == pytest.approx(expected / 3)


def test_the_predictor_loss_is_binary_cross_entropy_over_replies_with_a_persona():
    related, has_persona = torch.tensor([[True, False, True], [True, True, False]])
    loss = predictor_loss(torch.tensor([0.8, 0.4, 0.1]).logit(), related, has_persona)
    assert loss.item() == pytest.approx(-(log(0.8) + log(0.6)) / 2)


def plain_logits(model, inputs, reply, alpha):
    """The equations written out for one unpadded example, on the modules of stock GPT-2."""
    config, ours = model.config, model.transformer
    stock = GPT2LMHeadModel(GPT2Config.from_dict(config.to_dict() | {"is_encoder_decoder": False})).eval()
    stock.load_state_dict(model.state_dict(), strict=False)
    gpt, context, joint = stock.transformer, inputs["input_ids"], config.routing == "joint"
    attributes = (ours.attributes(inputs["attribute_ids"]) * inputs["attribute_weights"][..., None]).sum(2)
    positions = torch.arange(context.shape[1] + reply.shape[1])[None]
    e_c = gpt(inputs_embeds=gpt.wte(context) + attributes, output_hidden_states=True)
    e_t = gpt(inputs["persona_input_ids"], output_hidden_states=True)
    if alpha is None:
        alpha = ours.predictor(e_c.last_hidden_state.mean(1)).sigmoid().item()
    hidden = gpt.wte(reply) + gpt.wpe(positions[:, context.shape[1] :] if joint else torch.arange(reply.shape[1]))
    for layer, block in enumerate(gpt.h):
        sources = [
            each.hidden_states[layer] if joint or config.layerwise_memory else each.last_hidden_state
            for each in (e_t, e_c)
        ] + [hidden]
        heads = [block.attn.c_attn(block.ln_1(each)).unflatten(2, (3, 4, 8)).permute(2, 0, 3, 1, 4) for each in sources]
        query = heads[2][0]
        if joint:
            _, keys, values = torch.cat(heads, 3)
            counts = torch.ones(reply.shape[1], keys.shape[2]).tril(keys.shape[2] - reply.shape[1])
            counts[:, : sources[0].shape[1]] = config.persona_gain * alpha**0.5 * (layer == 1)
            counts[:, 0] = 0  # the persona's opening separator
            merged = block.attn.c_proj(
                scaled_dot_product_attention(query, keys, values, counts.log()).transpose(1, 2).flatten(2)
            )
        else:
            routes = (scaled_dot_product_attention(query, *each[1:], is_causal=each is heads[2]) for each in heads)
            o_t, o_c, o_prev = (block.attn.c_proj(route.transpose(1, 2).flatten(2)) for route in routes)
            merged = (alpha * o_t + (1 - alpha) * o_c + o_c + o_prev) / 3
        hidden = hidden + merged
        hidden = hidden + block.mlp(block.ln_2(hidden))
    return stock.lm_head(gpt.ln_f(hidden))


@pytest.mark.parametrize("fields", [{"routing": "separate"}, {"routing": "joint"}, {"layerwise_memory": True}], ids=str)
@pytest.mark.parametrize("alpha", [0, 0.5, 1, None])
def test_logits_equal_the_equations_written_out(make_persona_model, persona_tokenizer, fields, alpha):
    model, reply = (
        make_persona_model(**fields, persona_gain=3, persona_layer_share=0.5),
        torch.tensor([[257, 5, 70, 9]]),
    )
    inputs = persona_tokenizer.encode_dialogue(SMALL_TALK[0], return_tensors="pt")
    logits = model(**inputs, decoder_input_ids=reply, alpha=alpha).logits
    assert_close(logits, plain_logits(model, inputs, reply, alpha), atol=1e-4, rtol=1e-4)


@both_routings
@pytest.mark.parametrize("window", [128, 16])
def test_one_pass_equals_one_example_per_reply(make_persona_model, persona_tokenizer, routing, window):
    model = make_persona_model(routing=routing, max_context_length=window, **NO_DROPOUT).double().train()
    shared, reply_terms, lm_terms, predictor_terms = model(**one_pass(persona_tokenizer)), [], [], []
    for record in SMALL_TALK:
        for position, message in enumerate(record["messages"][1:], 1):
            persona = record.get("personas", {}).get(message["role"], {})
            inputs = persona_tokenizer.encode_dialogue(
                record | {"messages": record["messages"][:position]}, persona, "pt"
            )
            ids = torch.tensor([257, *persona_tokenizer.encode_texts([message["content"]])[0], 257])
            encoded = model.get_encoder()(**inputs)
            logits = model(encoder_outputs=encoded, decoder_input_ids=ids[None, :-1]).logits[0]
            reply_terms.append(cross_entropy(logits, ids[1:], reduction="none"))
            context_logits = model.lm_head(encoded.last_hidden_state[0, :-1])
            lm_terms.append(cross_entropy(context_logits, inputs["input_ids"][0, 1:], reduction="none"))
            if persona:
                alpha = encoded.alpha.double()
                predictor_terms.append(-(alpha if shows_persona(message["content"], persona) else 1 - alpha).log())
    l_d, l_lm, l_w = (torch.cat(terms).mean() for terms in (reply_terms, lm_terms, predictor_terms))
    near = {"atol": 1e-5, "rtol": 1e-5, "check_dtype": False}
    assert_close([shared.reply_loss, shared.lm_loss, shared.predictor_loss], [l_d, l_lm, l_w], **near)
    assert_close(shared.reply_losses, torch.stack([terms.sum() for terms in reply_terms]), **near)
    assert_close(gradients(model, shared.loss), gradients(model, l_d + 0.2 * l_lm + 0.5 * l_w), **near)


def test_dense_layers_read_each_real_token_once(make_persona_model, persona_tokenizer):
    model, rows, batch = make_persona_model().train(), [], one_pass(persona_tokenizer, SMALL_TALK + SMALL_TALK[:1])
    model.transformer.h[0].mlp.c_fc.register_forward_hook(lambda _, inputs, output: rows.append(output.shape[1]))
    assert model(**batch).logits is None
    assert (len(batch["input_ids"]), len(batch["persona_input_ids"])) == (4, 4)  # three personas and the empty one
    assert rows == [batch["attention_mask"].sum() + batch["persona_attention_mask"].sum(), (batch["labels"] >= 0).sum()]


@both_routings
def test_no_later_token_or_turn_reaches_an_earlier_prediction(make_persona_model, persona_tokenizer, routing):
    model, changed = make_persona_model(routing=routing), deepcopy(SMALL_TALK[0])
    changed["messages"][3]["content"] = "Only wasp."  # the third reply, from its sixth token on
    first, second = (model(**one_pass(persona_tokenizer, [record])) for record in (SMALL_TALK[0], changed))
    assert_close(first.logits[:2], second.logits[:2])
    assert_close(first.logits[2, :6], second.logits[2, :6])
    assert_close(first.alpha[:3], second.alpha[:3])
    assert not torch.allclose(first.logits[2, 6], second.logits[2, 6])
    assert first.alpha[3] != second.alpha[3]


@both_routings
def test_the_target_persona_has_an_effect_except_at_alpha_0(make_persona_model, persona_tokenizer, routing):
    model = make_persona_model(routing=routing)
    inputs = persona_tokenizer.encode_dialogues([SMALL_TALK[0]] * 3, [None, {"location": "Mars"}, {}], "pt")
    off, on = (model(**inputs, decoder_input_ids=torch.full((3, 2), 257), alpha=alpha) for alpha in (0, 1))
    assert_close(off.logits, off.logits[:1].expand(3, -1, -1))
    assert not torch.allclose(on.logits[0], on.logits[1], atol=1e-3)
    assert_close(on.logits[2], off.logits[2])  # with no persona there is nothing to turn up
    assert on.alpha.tolist() == [1, 1, 0]


@both_routings
@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize(
    "alpha", [None, 0.5, [1.0, 0.2, 0.6], np.array([1.0, 0.2, 0.6]), torch.tensor([1.0, 0.2, 0.6])], ids=str
)
def test_cached_uncached_and_single_generation_agree(make_persona_model, persona_tokenizer, routing, beams, alpha):
    model, options = make_persona_model(routing=routing), {"num_beams": beams, "min_new_tokens": 8, "max_new_tokens": 8}
    options |= {"no_repeat_ngram_size": 1, "output_logits": True, "return_dict_in_generate": True}
    batch = persona_tokenizer.encode_dialogues(SMALL_TALK, return_tensors="pt")
    cached, uncached = (model.generate(**batch, alpha=alpha, use_cache=use, **options) for use in (True, False))
    assert cached.cache.get_seq_length() == 8
    assert cached.sequences.equal(uncached.sequences)
    assert_close(cached.logits, uncached.logits, atol=1e-4, rtol=1e-4)
    for row, record in enumerate(SMALL_TALK):
        own = alpha if alpha is None or isinstance(alpha, float) else float(alpha[row])
        single = model.generate(**persona_tokenizer.encode_dialogue(record, return_tensors="pt"), alpha=own, **options)
        assert single.sequences[0].equal(cached.sequences[row])
        assert_close(single.logits[-1][0], cached.logits[-1][row * beams], atol=1e-4, rtol=1e-4)


@both_routings
def test_generating_from_a_shared_pass_equals_generating_from_each_context(
    make_persona_model, persona_tokenizer, routing
):
    model, record, options = make_persona_model(routing=routing), SMALL_TALK[0], {"no_repeat_ngram_size": 1}
    shared = model.get_encoder()(**one_pass(persona_tokenizer, [record])).for_replies(slice(1, 3))
    prefixes = [record | {"messages": record["messages"][:end]} for end in (2, 3)]
    inputs = persona_tokenizer.encode_dialogues(prefixes, [PERSONAS["user"], PERSONAS["assistant"]], "pt")
    assert model.generate(encoder_outputs=shared, **options).equal(model.generate(**inputs, **options))


@pytest.mark.parametrize("alpha", [1.5, -0.1, float("nan"), [0.1, 0.2], "auto", "0.5"])
def test_an_impossible_alpha_is_refused(make_persona_model, persona_tokenizer, alpha):
    with pytest.raises(ValueError, match="alpha must be between 0 and 1"):
        make_persona_model().generate(**persona_tokenizer.encode_dialogue("Hi", return_tensors="pt"), alpha=alpha)


@both_routings
def test_a_converted_language_model_gives_gpt2s_logits_and_loss(gpt2_backbone, make_persona_model, routing):
    stock, model = GPT2LMHeadModel.from_pretrained(gpt2_backbone), make_persona_model(routing=routing)
    ids, mask = torch.randint(256, (2, 9)), torch.tensor([[1] * 9, [1] * 4 + [0] * 5])
    ours = model(ids, mask, lm_labels=ids.where(mask.bool(), -100))
    assert_close(
        ours.logits[mask.bool()][:, :257], stock(ids, attention_mask=mask).logits[mask.bool()], atol=1e-4, rtol=1e-4
    )
    scored = mask[:, 1:].bool()
    assert_close(ours.loss, cross_entropy(ours.logits[:, :-1][scored], ids[:, 1:][scored]))


def test_distilgpt2_keeps_its_logits():
    name = "distilbert/distilgpt2"
    stock = GPT2LMHeadModel.from_pretrained(name)
    tokenizer = PersonaSparseTokenizer.from_pretrained(name)
    ids = torch.tensor(tokenizer.encode_texts(["I keep bees, and I live in York."]))
    logits = PersonaSparseEncoderDecoder.from_backbone(name, tokenizer)(ids).logits
    assert_close(logits[..., :-1], stock(ids).logits, atol=1e-3, rtol=0)


def test_a_chinese_gpt2_with_a_bert_tokenizer_converts(vocabulary, tmp_path):
    stock = GPT2LMHeadModel(GPT2Config(vocab_size=len(vocabulary), n_embd=8, n_layer=1, n_head=2)).eval()
    stock.save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    (tmp_path / "tokenizer_config.json").write_text(f'{{"tokenizer_class": "{BertTokenizer.__name__}"}}')
    tokenizer = PersonaSparseTokenizer.from_pretrained(tmp_path)
    model, ids = (
        PersonaSparseEncoderDecoder.from_backbone(tmp_path, tokenizer),
        tokenizer.encode_dialogue("你好")["input_ids"],
    )
    assert ids == [len(vocabulary), vocabulary["你"], vocabulary["好"]]
    assert tokenizer.decode_reply(ids) == "你好"
    assert_close(model(torch.tensor([ids[1:]])).logits[..., :-1], stock(torch.tensor([ids[1:]])).logits)
    assert_close(model.lm_head.weight[-1], stock.lm_head.weight[vocabulary["[SEP]"]])


@both_routings
@pytest.mark.parametrize(
    "personas", [None, {"assistant": {}}, {"assistant": {"location": "Mars", "tags": [], "age": None}}]
)
def test_missing_empty_and_unknown_personas_train_without_nan(make_persona_model, persona_tokenizer, routing, personas):
    model = make_persona_model(routing=routing).train()
    loss = model(**one_pass(persona_tokenizer, [{"personas": personas, "messages": chat("", "Hi", "Hello")}])).loss
    assert all(gradient.isfinite().all() for gradient in gradients(model, loss).values())


def test_the_reply_loss_reaches_the_predictor_unless_alpha_is_the_label_or_fixed(make_persona_model, persona_tokenizer):
    batch, outputs = one_pass(persona_tokenizer, SMALL_TALK[:1]), []
    for fields, reaches in (({}, True), ({"label_alpha_share": 1}, False), ({"fixed_alpha": 0.25}, False)):
        model = make_persona_model(**fields).train()
        outputs.append(model(**batch))
        assert gradients(model, outputs[-1].reply_loss)["transformer.predictor.weight"].any() == reaches
    assert outputs[1].alpha.tolist() == [0, 0, 1, 0, 0]
    assert (outputs[2].alpha.tolist(), outputs[2].predictor_loss) == ([0.25] * 5, None)


def test_attributes_and_pretraining_can_be_ablated(make_persona_model, persona_tokenizer):
    batch = one_pass(persona_tokenizer)
    blank = batch | {"attribute_weights": batch["attribute_weights"] * 0}
    assert make_persona_model(attribute_embeddings=False)(**batch).loss == make_persona_model()(**blank).loss
    assert make_persona_model()(**batch).loss != make_persona_model()(**blank).loss
    assert make_persona_model(pretrained_init=False).lm_head.weight.std().item() == pytest.approx(0.02, rel=0.1)


@both_routings
def test_half_precision_follows_plain_training(make_persona_model, persona_tokenizer, routing):
    model, batch = make_persona_model(routing=routing).train(), one_pass(persona_tokenizer)
    torch.manual_seed(1)
    loss = model(**batch).loss
    torch.manual_seed(1)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(model(**batch).loss, loss, rtol=0.02, atol=0)


@pytest.mark.parametrize("auto", [AutoModel, AutoModelForSeq2SeqLM])
def test_a_saved_model_gives_the_same_outputs(make_persona_model, persona_tokenizer, tmp_path, auto):
    model, batch = make_persona_model(routing="joint"), one_pass(persona_tokenizer)
    model.save_pretrained(tmp_path)
    for loaded in (
        auto.from_pretrained(tmp_path),
        PersonaSparseEncoderDecoder.from_backbone(tmp_path, persona_tokenizer),
    ):
        assert_close(loaded(**batch).loss, model(**batch).loss)


def test_another_architecture_is_refused(backbone, persona_tokenizer):
    with pytest.raises(ValueError, match=r"type 'bert'.*gpt2"):
        PersonaSparseEncoderDecoder.from_backbone(backbone, persona_tokenizer)


def test_attentions_are_refused_by_name(make_persona_model, persona_tokenizer):
    inputs = persona_tokenizer.encode_dialogue("Hi", return_tensors="pt")
    with pytest.raises(ValueError, match="no attentions"):
        make_persona_model().generate(**inputs, return_dict_in_generate=True, output_attentions=True)
