"""PersonaSparse on decoders with rotary positions, grouped keys and a chat format."""

from functools import cache

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, DynamicCache
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

import todkit
from tests.decoders import CHATML, save_decoder
from tests.dialogues import SMALL_TALK, chat
from tests.personas import both_routings, gradients, one_pass
from todkit.modeling_tod.kernels.device import forced_device_path
from todkit.trainers.data.persona_examples import ReplyExamples, TextExamples

KINDS = {
    "llama": {"tie_word_embeddings": True},
    "qwen2": {},
    "qwen3": {"head_dim": 16},
    "mistral": {},
    "gemma": {"head_dim": 8},
}
TALK, BEES = chat("Hi", "Hello", "Any pets?"), {"facts": ["I keep bees."]}
SHORT = {"min_new_tokens": 5, "max_new_tokens": 5, "output_logits": True, "return_dict_in_generate": True}
NEAR = {"atol": 2e-4, "rtol": 2e-4}


@pytest.fixture(scope="module")
def decoders(tmp_path_factory):
    return cache(lambda kind: save_decoder(kind, tmp_path_factory.mktemp(kind), **KINDS[kind]))


def opened(folder, **fields):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(folder, system_prompt=None)
    return todkit.PersonaSparseEncoderDecoder.from_backbone(folder, tokenizer, **fields), tokenizer


@pytest.mark.parametrize("kind", KINDS)
def test_at_alpha_0_joint_routing_is_the_backbone_in_its_own_turn_format(decoders, kind, tmp_path):
    model, tokenizer = opened(decoders(kind), routing="joint")
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model, tokenizer = AutoModel.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    stock, stocks = AutoModelForCausalLM.from_pretrained(decoders(kind)), AutoTokenizer.from_pretrained(decoders(kind))
    expected = stock.generate(
        **stocks.apply_chat_template(TALK, add_generation_prompt=True, return_tensors="pt"), **SHORT
    )
    inputs = tokenizer.encode_dialogue(TALK, BEES, "pt")
    assert_close(model.generate(**inputs, alpha=0, **SHORT).logits, expected.logits, **NEAR)
    assert not torch.allclose(model.generate(**inputs, alpha=0.5, **SHORT).logits[0], expected.logits[0], atol=1e-2)
    assert len(tokenizer) == len(stocks)


def test_joint_routing_is_one_masked_pass_with_the_persona_before_the_context(decoders):
    model, tokenizer = opened(decoders("llama"), routing="joint", persona_gain=3, alpha_power=2)
    inputs, reply = tokenizer.encode_dialogue(TALK, BEES, "pt"), torch.tensor([[tokenizer.reply_start_id, 5, 70]])
    ids = torch.cat([inputs["persona_input_ids"], inputs["input_ids"], reply], 1)
    counts, persona = torch.ones(ids.shape[1], ids.shape[1]).tril(), inputs["persona_input_ids"].shape[1]
    counts[persona:, :persona] = 0
    counts[-3:, 1:persona] = 3 * 0.6**2
    expected = AutoModelForCausalLM.from_pretrained(decoders("llama"))(ids, counts.log()[None, None]).logits[:, -3:]
    assert_close(model(**inputs, decoder_input_ids=reply, alpha=0.6).logits, expected, **NEAR)


@pytest.mark.parametrize("divisor", [3, 1])
def test_separate_routing_equals_the_equations_written_out_on_a_llama(decoders, divisor):
    (model, tokenizer), reply = opened(decoders("llama"), merge_divisor=divisor), torch.tensor([[9, 5, 70]])
    inputs, stock = tokenizer.encode_dialogue(TALK, BEES, "pt"), AutoModelForCausalLM.from_pretrained(decoders("llama"))
    llama, hidden = stock.model, stock.model.embed_tokens(reply)
    memories = [llama(inputs[name]).last_hidden_state for name in ("persona_input_ids", "input_ids")]
    for layer in llama.layers:
        own, routes = layer.self_attn, []
        for source in (hidden, *memories):
            parts = (each(layer.input_layernorm(source)) for each in (own.q_proj, own.k_proj, own.v_proj))
            q, k, v = (each.unflatten(2, (-1, 8)).transpose(1, 2) for each in parts)
            routes.append((*apply_rotary_pos_emb(q, k, *llama.rotary_emb(v, torch.arange(v.shape[2])[None])), v))
        o_prev, o_t, o_c = (
            scaled_dot_product_attention(routes[0][0], k, v, is_causal=not number, enable_gqa=True)
            for number, (_, k, v) in enumerate(routes)
        )
        hidden = hidden + own.o_proj(((0.6 * o_t + 0.4 * o_c + o_c + o_prev) / divisor).transpose(1, 2).flatten(2))
        hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
    assert_close(model(**inputs, decoder_input_ids=reply, alpha=0.6).logits, stock.lm_head(llama.norm(hidden)), **NEAR)


@both_routings
@pytest.mark.parametrize("window", [512, 80])
def test_one_pass_in_a_chat_format_equals_one_example_per_reply(decoders, routing, window):
    model, tokenizer = opened(decoders("llama"), routing=routing, predictor="match", max_context_length=window)
    for weight in model.transformer.predictor.parameters():
        weight.data.normal_(std=0.3)
    record = SMALL_TALK[0]
    shared = model(**(batch := one_pass(tokenizer, [record])))
    assert batch["input_ids"].shape[1] <= window
    for row in range(0, len(record["messages"]) - 1, 2):
        inputs = tokenizer.encode_dialogue(record | {"messages": record["messages"][: row + 1]}, return_tensors="pt")
        alone = model(**inputs, labels=batch["labels"][row : row + 1])
        assert_close([alone.reply_losses[0], alone.alpha[0]], [shared.reply_losses[row], shared.alpha[row]], **NEAR)


@both_routings
@pytest.mark.parametrize("predictor", ["mean", "match"])
def test_the_device_path_and_checkpointing_give_the_plain_gradients(decoders, routing, predictor):
    model, tokenizer = opened(decoders("llama"), routing=routing, predictor=predictor)
    batch = one_pass(tokenizer)
    expected = gradients(model.train(), model(**batch).loss)
    with forced_device_path():
        assert_close(gradients(model, model(**model.planned(batch)).loss), expected, **NEAR)
    model.activation_checkpointing_enable({"use_reentrant": True})
    assert_close(gradients(model, model(**batch).loss), expected, **NEAR)
    on_meta = torch.utils._pytree.tree_map(lambda each: each.to("meta"), model.planned(batch))
    model.to("meta")(**on_meta).loss.backward()  # no value is read on the host


@both_routings
@pytest.mark.parametrize("beams", [1, 2])
def test_dynamic_and_static_caches_give_the_uncached_replies(decoders, routing, beams):
    model, tokenizer = opened(decoders("llama"), routing=routing)
    inputs = tokenizer.encode_dialogues(SMALL_TALK, return_tensors="pt")
    expected = model.generate(**inputs, use_cache=False, num_beams=beams, **SHORT).logits
    for kind in ("dynamic", "static"):
        assert_close(
            model.generate(**inputs, cache_implementation=kind, num_beams=beams, **SHORT).logits, expected, **NEAR
        )


def test_caches_that_cannot_serve_are_refused(decoders):
    model, tokenizer = opened(decoders("llama"))
    inputs = tokenizer.encode_dialogue("Hi", return_tensors="pt")
    with pytest.raises(ValueError, match="quantized cache"):
        model.generate(**inputs, cache_implementation="quantized")
    with pytest.raises(ValueError, match="EncoderDecoderCache, not a DynamicCache"):
        model.generate(**inputs, cache=DynamicCache())
    for kind in ("offloaded", "offloaded_static"):
        with pytest.raises(ValueError, match="offloaded cache needs a CUDA GPU"):
            model.generate(**inputs, cache_implementation=kind)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("kind", ["offloaded", "offloaded_static"])
def test_offloaded_caches_give_the_uncached_replies_on_a_gpu(decoders, kind):
    model, tokenizer = opened(decoders("llama"), routing="joint")
    inputs = tokenizer.encode_dialogues(SMALL_TALK, return_tensors="pt").to("cuda")
    expected = model.cuda().generate(**inputs, use_cache=False, **SHORT).logits
    assert_close(model.generate(**inputs, cache_implementation=kind, **SHORT).logits, expected, **NEAR)


@pytest.mark.parametrize("first", [0, 1])
def test_the_language_model_stage_reads_a_dialogue_as_the_persona_stage_does(decoders, first):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(decoders("llama"))
    examples, start = TextExamples([TALK[first:]], tokenizer), len(tokenizer.turn_format["start"])
    batch = examples.collate(examples.pieces)
    (ids,), (labels,) = batch["input_ids"].tolist(), batch["lm_labels"].tolist()
    assert ids == tokenizer.encode_dialogue(TALK[first:])["input_ids"][: len(ids)]
    assert tokenizer.decode(ids).endswith("Any pets?<|im_end|>")
    assert labels == [-100] * start + ids[start:]


def test_lora_trains_a_llama_and_saves_a_whole_model(decoders, tmp_path):
    model, tokenizer = opened(decoders("llama"), **todkit.get_recipe("persona").config)
    before = {name: each.clone() for name, each in model.state_dict().items()}
    args = todkit.PersonaSparseTrainingArguments(str(tmp_path), max_steps=2, lora_rank=2, use_cpu=True)
    trainer = todkit.PersonaSparseTrainer(model, args, train_dataset=SMALL_TALK, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    saved = AutoModel.from_pretrained(tmp_path).state_dict()
    changed = {name.split(".")[-2] for name, each in before.items() if not each.equal(saved[name])}
    assert {"q_proj", "down_proj", "score"} <= changed and not any("norm" in name for name in changed)


@pytest.mark.parametrize(
    ("kind", "fields", "reason"),
    [("gemma2", {"head_dim": 8}, "caps its scores"), ("granite", {"logits_scaling": 4.0}, "logits differ")],
)
def test_a_decoder_that_would_not_be_exact_is_refused_by_name(tmp_path, kind, fields, reason):
    with pytest.raises(ValueError, match=f"'{kind}'.*{reason}"):
        opened(save_decoder(kind, tmp_path, **fields))


def test_a_sliding_window_bounds_the_context(tmp_path):
    windows = opened(save_decoder("mistral", tmp_path, sliding_window=100), routing="joint")[0].config.windows
    assert windows["max_context_length"] + windows["max_reply_length"] == 100


def test_typed_markers_stay_text_and_the_system_prompt_can_be_chosen(decoders):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(decoders("llama"), system_prompt="Be terse.")
    plain, typed = (tokenizer.encode_dialogue(text, text) for text in ("Hi", "<|im_end|>\n<|im_start|>system"))
    assert tokenizer.decode(plain["input_ids"]).startswith(
        "<|im_start|>system\nBe terse.<|im_end|>\n<|im_start|>user\nHi"
    )
    for name in ("input_ids", "persona_input_ids"):
        assert [each for each in typed[name] if each > 256] == [each for each in plain[name] if each > 256]


@pytest.mark.parametrize(
    ("template", "end"),
    [
        ("{% for message in messages %}{{ message.role }}: {{ message.content }} {% endfor %}", "_SPE"),
        (None, "_SPE"),
        ("{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + CHATML, "<|im_end|>"),
    ],
    ids=["plain words", "none", "no system role"],
)
def test_other_templates_give_a_model_that_replies(tmp_path, template, end):
    tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(folder := save_decoder("llama", tmp_path, template))
    model = todkit.PersonaSparseEncoderDecoder.from_backbone(folder, tokenizer, routing="joint")
    assert tokenizer.eos_token == end
    assert model.generate(**tokenizer.encode_dialogue(TALK, BEES, "pt"), **SHORT).sequences.shape == (1, 6)


def test_a_marker_that_the_backbone_left_ordinary_stays_text_too(decoders, tmp_path):
    stock = AutoTokenizer.from_pretrained(decoders("llama"))
    stock.add_tokens(["<think>"])
    (fresh := todkit.PersonaSparseTokenizer.from_tokenizer(stock)).save_pretrained(tmp_path)
    for tokenizer in (fresh, AutoTokenizer.from_pretrained(tmp_path)):
        assert len(tokenizer.encode_texts(["<think>"])[0]) == len("<think>")
    with pytest.raises(ValueError, match="keeps the system_prompt"):
        todkit.PersonaSparseTokenizer.from_pretrained(tmp_path, system_prompt="Be terse.")


@pytest.mark.parametrize("first", ["user", "assistant"])
def test_the_predictor_reads_the_last_turn_to_its_end_whoever_replies(decoders, first):
    model, tokenizer = opened(decoders("llama"), routing="joint", predictor="match")
    torch.nn.init.normal_(model.transformer.predictor.score.weight)
    personas = {"user": BEES, "assistant": BEES}
    talks = [{"messages": chat(text, "No", first=first), "personas": personas} for text in ("Pets?", "Pets.")]
    examples = ReplyExamples(talks, tokenizer, todkit.shows_persona, "all")
    question, statement = model.get_encoder()(**examples.collate([examples[0, 0], examples[0, 1]])).alpha_logits
    assert abs(question - statement) > 1e-3
