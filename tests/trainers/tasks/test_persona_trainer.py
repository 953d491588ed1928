import logging
import math

import pytest
from torch.testing import assert_close
from transformers import pipeline

from tests.dialogues import SMALL_TALK, chat
from tests.speed import slow
from todkit import (
    PersonaSparseEncoderDecoder,
    PersonaSparseTokenizer,
    PersonaSparseTrainer,
    PersonaSparseTrainingArguments,
)
from todkit.modeling_tod.kernels.device import forced_device_path
from todkit.trainers.data.persona_examples import TextExamples

NO_DROPOUT = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}


@pytest.fixture
def make_trainer(make_persona_model, persona_tokenizer, tmp_path):
    def make(folder="out", config=None, data=SMALL_TALK, rule=None, **arguments):
        return PersonaSparseTrainer(
            make_persona_model(**config or {}),
            PersonaSparseTrainingArguments(str(tmp_path / folder), use_cpu=True, **arguments),
            train_dataset=data,
            eval_dataset=data,
            processing_class=persona_tokenizer,
            **{"persona_rule": rule} if rule else {},
        )

    return make


@pytest.mark.parametrize("routing", ["separate", *slow("joint")])
def test_a_tiny_model_learns_from_scratch_to_say_where_it_lives(tmp_path, routing):
    cities, hobbies = ["北京", "上海", "广州", "成都", "西安", "杭州"], ["音乐", "旅游", "美食"]
    profiles = [{"gender": g, "location": c, "tags": [h]} for g in ("男", "女") for c in cities for h in hobbies]
    held_out, seen = profiles[::7], [profile for index, profile in enumerate(profiles) if index % 7]
    data = [
        {"personas": {"assistant": profile}, "messages": chat(*exchange)}
        for profile in seen
        for exchange in (("你住在哪里", f"我住在{profile['location']}"), ("早上好", "你好"))
    ]
    tokenizer = PersonaSparseTokenizer.from_characters(data)
    # From GPT-2's usual 0.02, so narrow a model may take more than 500 steps to learn to copy.
    shape = {"n_embd": 48, "n_layer": 2, "n_head": 4, "n_positions": 256, "initializer_range": 0.1}
    model = PersonaSparseEncoderDecoder.from_scratch(tokenizer, routing=routing, **shape, **NO_DROPOUT)
    args = PersonaSparseTrainingArguments(
        str(tmp_path), max_steps=300, learning_rate=3e-3, per_device_train_batch_size=12
    )
    with forced_device_path():  # the faster one for so small a model
        PersonaSparseTrainer(model, args, train_dataset=data, processing_class=tokenizer).train()
    answer = pipeline("persona-chat", model=model.eval(), tokenizer=tokenizer)
    assert {profile["location"] for profile in held_out} == set(cities)
    for profile in held_out:
        asked, greeted = answer(["你住在哪里", "早上好"], persona=profile)
        assert (asked["response"], greeted["response"]) == (f"我住在{profile['location']}", "你好")
        assert asked["alpha"] > 0.5 > greeted["alpha"]


def test_the_three_losses_are_logged_apart_and_add_up(make_trainer):
    trainer = make_trainer(max_steps=1, logging_steps=1)
    trainer.train()
    line = trainer.state.log_history[0]
    assert line["loss"] == pytest.approx(line["reply_loss"] + 0.2 * line["lm_loss"] + 0.5 * line["predictor_loss"])
    assert trainer.state.log_history[-1]["persona_related_share"] == 2 / 5


def test_a_given_label_comes_before_the_rule_which_can_be_replaced(make_trainer, caplog):
    caplog.set_level(logging.INFO, "todkit")
    labelled = SMALL_TALK[2] | {
        "messages": [*chat("Hobby?"), {"role": "assistant", "content": "I swim", "persona_related": False}]
    }
    make_trainer(data=[SMALL_TALK[0], labelled], rule=lambda reply, persona: True)
    assert "3 of 4 training replies (75.0%)" in caplog.text
    make_trainer(data=[labelled])
    assert (caplog.records[-1].levelname, caplog.messages[-1][:6]) == ("WARNING", "0 of 1")


def test_new_attribute_values_get_embeddings_that_train(make_trainer, persona_tokenizer):
    trainer = make_trainer(data=[{"personas": {"user": {"age": 7}}, "messages": chat("Hi", "Hello")}], max_steps=1)
    table = trainer.model.transformer.attributes.weight
    assert persona_tokenizer.attribute_values[-1] == ["age", "7"]
    assert not table[-1].any()
    trainer.train()
    assert table[-1].any()


def test_accumulated_steps_equal_one_large_batch(make_trainer):
    weights = []
    for size, steps in ((3, 1), (1, 3)):
        arguments = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "max_grad_norm": 0}
        trainer = make_trainer(str(size), NO_DROPOUT, max_steps=1, optim="sgd", learning_rate=0.5, **arguments)
        trainer.train()
        weights.append(trainer.model.state_dict())
    assert_close(*weights)


def test_resuming_gives_the_weights_of_an_unbroken_run(make_trainer, tmp_path):
    arguments = {
        "config": {"label_alpha_share": 0.5},
        "max_steps": 6,
        "save_steps": 2,
        "per_device_train_batch_size": 1,
    }
    unbroken, resumed = make_trainer("unbroken", **arguments), make_trainer("resumed", **arguments)
    unbroken.train()
    resumed.train(str(tmp_path / "unbroken/checkpoint-4"))
    assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_evaluation_scores_all_replies_and_the_related_ones(make_trainer):
    metrics = make_trainer(predict_with_generate=True, per_device_eval_batch_size=2).evaluate()
    alone = make_trainer(
        data=[SMALL_TALK[2], SMALL_TALK[0] | {"messages": SMALL_TALK[0]["messages"][:4]}], replies="last"
    )
    assert (metrics["eval_replies"], metrics["eval_related_replies"]) == (5, 2)
    assert metrics["eval_perplexity"] == pytest.approx(math.exp(metrics["eval_reply_loss"]), rel=1e-4)
    assert metrics["eval_related_perplexity"] == pytest.approx(alone.evaluate()["eval_perplexity"], rel=1e-4)
    names = ["bleu", "f1", "distinct_1", "distinct_2", "persona_rate", "chance_persona_rate"]
    assert {
        "eval_predictor_auc",
        *(f"eval_{part}{name}" for part in ("", "related_") for name in names),
    } <= metrics.keys()


def test_the_language_model_predicts_every_token_of_a_long_text_once(persona_tokenizer):
    persona_tokenizer.windows["max_context_length"] = 5
    pieces = TextExamples(["abcdefghij", chat("k", "l")], persona_tokenizer).pieces
    assert max(map(len, pieces)) == 5
    assert "".join(persona_tokenizer.decode(piece[1:]) for piece in pieces) == "abcdefghij_SPEk_SPEl_SPE"


def test_the_language_model_stage_lowers_perplexity(make_trainer):
    trainer = make_trainer(stage="lm", data=["the bees are busy"] * 4, max_steps=20, learning_rate=1e-2)
    before = trainer.evaluate()
    trainer.train()
    assert before["eval_loss"] == before["eval_lm_loss"]
    assert trainer.evaluate()["eval_perplexity"] < before["eval_perplexity"] / 5


def test_data_without_a_reply_is_refused(make_trainer):
    with pytest.raises(ValueError, match="None of the 2 dialogues has a reply"):
        make_trainer(data=["Hi", chat("Hello", "Hi", first="assistant")])


@pytest.mark.parametrize(("reply", "share"), [("I am vegetarian", 1), ("Yes, that is true", 0), ("No smoker here", 0)])
def test_a_true_flag_shows_by_its_name(make_trainer, reply, share):
    record = {"personas": {"assistant": {"vegetarian": True, "smoker": False}}, "messages": chat("Hi", reply)}
    assert make_trainer(data=[record]).persona_related_share == share


def test_cut_personas_and_unknown_tokens_are_reported(tmp_path, caplog):
    tokenizer = PersonaSparseTokenizer.from_characters(["English"])
    model = PersonaSparseEncoderDecoder.from_scratch(tokenizer, n_embd=8, n_layer=1, n_head=1, max_persona_length=20)
    data = [*SMALL_TALK, chat("好" * 100, "好")]
    args = PersonaSparseTrainingArguments(str(tmp_path))
    PersonaSparseTrainer(model, args, train_dataset=data, processing_class=tokenizer)
    assert "57% of the tokens are unknown" in caplog.text
    assert "In 3 of 6 replies checked, the persona is cut at max_persona_length (20)" in caplog.text


@pytest.mark.parametrize("stage", ["persona", "lm"])
def test_a_reply_with_weight_0_is_read_and_never_learnt(make_trainer, persona_tokenizer, stage):
    messages = chat("Hi", "ZZZ", "What?", "Sorry", "Fine")
    messages[1]["weight"] = 0
    trainer, (z,) = make_trainer(data=[messages], stage=stage), persona_tokenizer.encode_texts(["Z"])[0]
    batch = next(iter(trainer.get_train_dataloader()))
    assert (batch["input_ids"] == z).sum() == 3
    assert not any((batch[name] == z).any() for name in ("labels", "lm_labels") if name in batch)
    assert trainer.count_terms(batch)["lm_loss"] == batch["layout"]["lm_weights"].sum()


def test_hits_at_1_counts_the_true_replies_that_beat_their_candidates(make_trainer):
    def asked(true):
        return [*chat("Hi"), {"role": "assistant", "content": true, "candidates": ["bees", "Q#Z!", "~X^J"]}]

    trainer = make_trainer(data=[asked("bees")], max_steps=15, learning_rate=1e-2, predict_with_generate=True)
    trainer.train()
    metrics = trainer.evaluate([asked("bees"), asked("bees"), asked("Q#Z!"), chat("Hi", "bees")])
    assert metrics["eval_hits_at_1"] == pytest.approx(200 / 3)
    assert metrics["eval_word_perplexity"] == pytest.approx(metrics["eval_perplexity"] ** (20 / 9), rel=1e-3)
