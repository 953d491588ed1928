import itertools
import json
import logging

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import AutoModel

import todkit
from tests.tasks import CAUSAL, HOTEL, TASKS, TAXI, blank_model, lively_model, trainer_for, turn
from todkit.corpora.records import to_record
from todkit.evaluation.tasks.acts import ActsEvaluator
from todkit.trainers.tasks.intent import name_as_words

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
HEADLINE = {
    "intent": "accuracy",
    "state": "joint_accuracy",
    "acts": "micro_f1",
    "entities": "f1",
    "selection": "1_of_5",
}


@pytest.fixture
def make_trainer(backbone, tokenizer, tmp_path):
    def make(task, train=(HOTEL, TAXI), dev=None, config=CAUSAL, folder="out", **arguments):
        torch.manual_seed(0)
        model = blank_model(task, backbone, tokenizer, **NO_DROPOUT | config)
        return trainer_for(task, model, tokenizer, tmp_path / folder, train, dev, **{"learning_rate": 5e-3} | arguments)

    return make


def utterances(**texts):
    return [[turn("user", text, intent=intent)] for intent, each in texts.items() for text in each]


@pytest.mark.parametrize("task", TASKS)
def test_each_head_learns_its_training_data(task, make_trainer):
    trainer = make_trainer(task, max_steps=60, config=CAUSAL if task not in ("intent", "dst") else {})
    name = "eval_" + HEADLINE[TASKS[task][2].split("-")[1]]
    before = trainer.evaluate([HOTEL, TAXI])
    trainer.train()
    after = trainer.evaluate([HOTEL, TAXI])
    assert after[name] == 100
    assert after["eval_loss"] < before["eval_loss"]


@pytest.mark.parametrize("task", ["prototypes", "dst", "tracker", "schema", "entities", "acts"])
def test_accumulated_batches_give_the_joined_batchs_update(task, make_trainer):
    weights = []
    for size, steps in ((2, 1), (1, 2)):
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "optim": "sgd"}
        trainer = make_trainer(task, folder=str(size), max_steps=1, max_grad_norm=0, **options)
        trainer.train()
        weights.append(trainer.model.state_dict())
    assert_close(*weights, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("task", ["prototypes", "tracker", "schema", "entities", "cosine-response"])
def test_a_resumed_run_ends_with_the_same_weights(task, make_trainer, tmp_path):
    options = {"max_steps": 4, "per_device_train_batch_size": 1, "head_learning_rate": 1e-2, "frozen_layers": 1}
    options["swap_probability"] = 0.5
    whole = make_trainer(task, save_strategy="steps", save_steps=1, **options)
    whole.train()
    resumed = make_trainer(task, folder="again", **options)
    resumed.train(str(tmp_path / "out/checkpoint-1"))
    assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def test_frozen_layers_stay_and_the_head_has_its_own_rate(make_trainer):
    trainer = make_trainer("acts", max_steps=1, frozen_layers=1, learning_rate=1e-4, head_learning_rate=1e-2)
    before = {name: tensor.clone() for name, tensor in trainer.model.state_dict().items()}
    trainer.train()
    moved = {name: (tensor - before[name]).abs().max().item() for name, tensor in trainer.model.state_dict().items()}
    assert not any(step for name, step in moved.items() if "embeddings" in name or "layer.0" in name)
    assert moved["bert.encoder.layer.1.output.dense.weight"] == pytest.approx(1e-4, rel=0.01)
    assert moved["head.weight"] == pytest.approx(1e-2, rel=0.01)


@pytest.mark.parametrize("task", TASKS)
def test_data_without_the_labels_gets_a_record_that_has_them(task, make_trainer):
    with pytest.raises(todkit.DataError, match="A valid record: ") as error:
        make_trainer(task, train=["a taxi"])
    trainer = make_trainer(task)
    assert trainer.task(trainer.job).evaluator.find_targets(
        to_record(json.loads(str(error.value).partition("record: ")[2]))
    )


@pytest.mark.parametrize(
    ("task", "unknown", "metric", "best"),
    [
        ("prototypes", {"intent": "pizza"}, "accuracy", 75),
        ("tracker", {"state": {"pizza": "a"}}, "joint_accuracy", 75),
        ("dst", {"state": {"to": "pizza"}}, "joint_accuracy", 75),
        ("acts", {"role": "assistant", "acts": ["inform", "pizza"]}, "micro_f1", 200 * 3 / 7),
    ],
)
def test_unknown_labels_count_as_errors_and_are_named(task, unknown, metric, best, make_trainer, caplog):
    trainer = make_trainer(task, train=[TAXI], max_steps=40)
    trainer.train()
    odd = [*TAXI[:3], TAXI[3] | unknown] if task == "acts" else [turn("user", "a taxi") | unknown]
    with caplog.at_level(logging.WARNING):
        metrics = trainer.evaluate([TAXI, odd])
    assert (metrics["eval_unknown_labels"], metrics[f"eval_{metric}"]) == (1, pytest.approx(best))
    assert "pizza" in caplog.text and ("--oos_label" in caplog.text) == (task == "prototypes")


def test_dev_data_is_held_out_when_none_is_given(make_trainer):
    data = utterances(taxi=[f"taxi {n}" for n in range(20)], hotel=[f"hotel {n}" for n in range(9)], bye=["bye"])
    trainer = make_trainer("intent", train=data)
    texts = [
        {record["messages"][0]["content"] for record in each} for each in (trainer.train_dataset, trainer.eval_dataset)
    ]
    assert [len(each) for each in texts] == [27, 3] and not texts[0] & texts[1] and "bye" in texts[0]
    assert make_trainer("intent", train=data, dev_share=0).eval_dataset is None


def test_tagging_labels_a_turn_and_next_acts_the_turn_before_it():
    tags, coming = (
        ActsEvaluator(todkit.TodBertActsConfig(next_acts=is_next)).find_targets({"messages": TAXI})
        for is_next in (False, True)
    )
    assert tags == {0: [], 3: ["inform"], 4: ["book"]}
    assert coming == {2: ["inform"], 3: ["book"]}


def test_acts_on_user_turns_are_tagged_too(make_trainer, tokenizer):
    data = [[turn("user", "where", acts=["ask"])], [turn("user", "bye", acts=["bye"])]]
    trainer = make_trainer("acts", train=data, max_steps=30)
    trainer.train()
    assert trainer.model.answer(tokenizer, ["where", "bye"]) == [{"acts": ["ask"]}, {"acts": ["bye"]}]


def test_prototypes_start_as_the_mean_of_their_examples_and_their_name(make_trainer, tokenizer):
    data = utterances(BookTaxi=["a taxi", "the station"], x_1=["hotel"], oos=["bye"])
    model = make_trainer("prototypes", train=data, learn_from_label_names=True).model
    assert model.labels == ["BookTaxi", "oos", "x_1"]
    for row, texts in ((0, ["a taxi", "the station", "book taxi"]), (2, ["hotel"])):
        vectors = normalize(model.bert.embed(**tokenizer.encode_dialogues(texts, return_tensors="pt")))
        assert_close(model.head.weight[row], normalize(vectors.mean(0), dim=0))
    assert [name_as_words(label) for label in ("card_arrival?", "17", "I_02")] == ["card arrival", "", ""]


@pytest.mark.parametrize("with_oos", [True, False])
def test_the_threshold_separates_dev_data_and_is_saved(with_oos, make_trainer, tokenizer, tmp_path):
    data = utterances(taxi=["a taxi", "taxi please"], hotel=["a hotel", "hotel please"])
    strays = [f"{letter} 9 ?" for letter in "qwxyz"]
    every = data + utterances(oos=strays * with_oos)
    trainer = make_trainer("prototypes", train=every, dev=every, max_steps=20)
    trainer.train()
    trainer.save_model()
    model = AutoModel.from_pretrained(tmp_path / "out")
    cosines = model(**tokenizer.encode_dialogues(data, return_tensors="pt")).logits[:, [2, 0]] * 0.05
    own, other = cosines.max(1).values, cosines.min(1).values
    if with_oos:
        assert {each["intent"] for each in model.answer(tokenizer, strays)} == {"oos"}
    else:
        assert model.config.oos_threshold == pytest.approx(other.quantile(0.95).item(), abs=1e-4)
        assert model.config.oos_threshold < own.min()
    assert [each["intent"] for each in model.answer(tokenizer, data)] == ["taxi", "taxi", "hotel", "hotel"]


@pytest.fixture(scope="module")
def tracker(backbone, tmp_path_factory):
    """Trained on names that seldom repeat, in windows much shorter than the dialogues."""
    torch.manual_seed(0)
    names = map(" ".join, itertools.permutations("bcdefghi", 2))
    chatter = [turn("assistant", "yes"), turn("user", "thanks")]
    data = []
    for number, name in enumerate(names):
        state = {"name": name}
        ask = [turn("assistant", "where"), turn("user", f"book {name} please", state=state)]
        before = [chatter[0], chatter[1] | {"state": {}}] * (number % 3)
        data.append(before + ask + [chatter[0], chatter[1] | {"state": state}] * (number % 7))
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    model = blank_model("tracker", backbone, tokenizer, max_context_length=20, **CAUSAL | NO_DROPOUT)
    options = {"max_steps": 120, "learning_rate": 3e-3, "per_device_train_batch_size": 4, "dev_share": 0}
    trainer_for("tracker", model, tokenizer, tmp_path_factory.mktemp("tracker"), data, **options).train()
    return model


def test_the_tracker_copies_a_new_value_as_typed_and_keeps_it_past_the_window(tracker, tokenizer):
    live = todkit.Conversation(tracker, tokenizer)
    live.assistant("where")
    assert live.user("book H H please") == {"state": {"name": "H H"}}
    for _ in range(12):
        live.assistant("yes")
        assert live.user("thanks") == {"state": {"name": "H H"}}

    tracker.add_values(tokenizer, {"name": ["Cc"]})
    live.assistant("where")
    assert live.user("book c c please") == {"state": {"name": "Cc"}}


def test_a_later_windows_labels_carry_the_state_from_before_it(make_trainer):
    examples = make_trainer("tracker", train=[HOTEL], config=CAUSAL | {"max_context_length": 12}).train_examples
    batch = examples.collate([examples[0, len(examples) - 1]])
    assert batch["labels"].tolist() == batch["previous_labels"].tolist() == [[2, 2, 2]]


def test_the_saved_index_holds_the_training_replies_or_the_given_ones(make_trainer, tokenizer, tmp_path):
    trainer = make_trainer("response", train=[HOTEL, TAXI, HOTEL[6:]], max_steps=1, max_candidates=2)
    trainer.train()
    trainer.save_model()
    model = AutoModel.from_pretrained(tmp_path / "out")
    assert model.index.texts == ["bye", "where"]
    assert_close(model.index.vectors, model.build_index(tokenizer, model.index.texts).vectors)
    trainer.candidates = ["hotel"]
    trainer.train()
    assert trainer.model.answer(tokenizer, ["a"])[0]["responses"][0]["text"] == "hotel"


def test_turn_causal_pretraining_pairs_every_answered_turn_with_its_reply(make_model, tokenizer, tmp_path):
    model = make_model(**CAUSAL, mlm_weight=0.0)
    args = todkit.TodBertTrainingArguments(str(tmp_path), max_steps=30, learning_rate=5e-3, extra_negatives=1)
    trainer = todkit.TodBertPreTrainer(model, args, train_dataset=[HOTEL, TAXI], processing_class=tokenizer)
    batch = trainer.train_examples.collate([trainer.train_examples[0, index] for index in (0, 1)])
    contexts = [HOTEL[:1], HOTEL[:3], HOTEL[:5], HOTEL[:7], TAXI[:3]]
    apart = tokenizer.encode_dialogues(contexts, return_tensors="pt")
    replies = {name: tensor for name, tensor in batch.items() if name.startswith("response")}
    assert (trainer.count_terms(batch), len(batch["response_input_ids"])) == ({"rcl_loss": 5}, 7)
    assert tokenizer.decode(batch["response_input_ids"][4], skip_special_tokens=True) == "a taxi to the station"
    assert_close(model(**batch).loss, model(**apart, **replies).loss)
    trainer.train()
    assert trainer.evaluate([HOTEL, TAXI])["eval_1_of_5"] == 100


def test_a_trainer_can_resume_its_own_run_and_go_on_with_new_labels(make_trainer):
    trainer = make_trainer("prototypes", max_steps=2, save_strategy="steps", frozen_layers=5)
    trainer.train()
    trainer.train(resume_from_checkpoint=True)
    assert all(parameter.requires_grad for parameter in trainer.model.parameters())
    trainer.train_dataset = utterances(pizza=["a"], taxi=["a taxi"])
    trainer.train()
    assert any(
        each is trainer.model.head.weight for group in trainer.optimizer.param_groups for each in group["params"]
    )


def test_dev_data_that_cannot_give_a_threshold_is_refused_before_training(make_trainer):
    trainer = make_trainer("prototypes", dev=utterances(oos=["a"]))
    with pytest.raises(todkit.DataError, match="needs dev data"):
        trainer.train()
    assert trainer.state.global_step == 0


@pytest.mark.parametrize("refuses", [False, True])
def test_gibberish_is_out_of_scope_under_a_threshold_that_would_let_it_pass(refuses, make_trainer, tokenizer, tmp_path):
    data = utterances(taxi=["taxi " * 6, "taxi " * 7], hotel=["hotel " * 6, "hotel " * 7])
    trainer = make_trainer("prototypes", data, data, {"refuse_gibberish": refuses} | CAUSAL, max_steps=1)
    trainer.train()
    trainer.save_model()
    model, noise = AutoModel.from_pretrained(tmp_path / "out"), ["", "qzxv kjwp", "?!?!"]

    def intents(texts, threshold):
        return [each["intent"] for each in model.answer(tokenizer, texts, oos_threshold=threshold)]

    assert [each == "oos" for each in intents(noise, 0.0)] == [refuses] * 3
    assert intents(data, 0.0) == ["taxi", "taxi", "hotel", "hotel"]
    assert "oos" not in intents(noise, -1)


def test_an_example_that_looks_like_gibberish_passes_and_blank_text_never_does(make_trainer, tokenizer):
    data, dev = utterances(taxi=["taxi " * 6], hotel=["hotel " * 6]), utterances(taxi=["qzxv kjwp"])
    trainer = make_trainer("prototypes", data, dev, {"refuse_gibberish": True, "gibberish_margin": -1.0} | CAUSAL)
    trainer.train()
    model = trainer.model
    assert model.answer(tokenizer, ["qzxv kjwp"], oos_threshold=0.0)[0]["intent"] != "oos"
    model.config.gibberish_margin = 2.0
    answers = model.answer(tokenizer, ["", " ", "...", "？！", "👎", "好", "7"], oos_threshold=0.0)
    assert [each["intent"] == "oos" for each in answers] == [True] * 5 + [False] * 2


def test_one_intent_keeps_the_threshold_that_it_was_trained_with(make_trainer):
    trainer = make_trainer("prototypes", train=utterances(taxi=["a taxi"], oos=["bye"]), max_steps=1)
    trainer.train()
    assert trainer.model.config.oos_threshold == 0.4


@pytest.mark.parametrize(
    ("acts", "config", "roles"),
    [([], CAUSAL, ["assistant"]), (["a"], {}, ["assistant"]), (["a"], CAUSAL, ["assistant", "user"])],
)
def test_user_turns_are_tagged_where_they_have_acts_and_a_vector_of_their_own(acts, config, roles, make_trainer):
    trainer = make_trainer("acts", train=[[*HOTEL[:2], turn("user", "north", acts=acts)]], config=config)
    assert trainer.model.config.tagged_roles == roles
    assert sum(len(targets) for _, targets in trainer.train_examples.places) == len(roles)


def test_alternatives_in_another_order_are_no_change(make_trainer):
    data = [[turn("user", "a", state={"at": ["6 pm", "18:00"]}), turn("user", "b", state={"at": "18:00|6 pm"})]]
    examples = make_trainer("tracker", train=data).train_examples
    batch = examples.collate([examples[0, 0]])
    assert batch["labels"][1] == batch["previous_labels"][1]


@pytest.mark.parametrize(("rows", "is_kept"), [(0, True), (8, True), (100, False)])
def test_training_further_raises_the_threshold_only_with_enough_dev_data(rows, is_kept, make_trainer, tmp_path):
    data = utterances(taxi=["a taxi", "taxi please"], hotel=["a hotel", "hotel please"])
    first = make_trainer("prototypes", train=data, max_steps=1)
    first.train()
    first.save_model()
    tokenizer, threshold = first.processing_class, -0.5
    model = todkit.TodBertForIntentRecognition.from_backbone(tmp_path / "out", tokenizer, oos_threshold=threshold)
    trainer_for("prototypes", model, tokenizer, tmp_path / "further", data, data * (rows // 4) or None).train()
    assert (model.config.oos_threshold == threshold) == is_kept


@pytest.mark.parametrize(
    ("arguments", "steps"), [({"min_steps": 5}, 6), ({"min_steps": 1}, 4), ({"min_steps": 9, "max_steps": 3}, 3)]
)
def test_small_data_gets_whole_epochs_up_to_min_steps(arguments, steps, make_trainer):
    trainer = make_trainer("entities", num_train_epochs=2, per_device_train_batch_size=1, **arguments)
    trainer.train()
    assert (trainer.state.global_step, trainer.args.num_train_epochs) == (steps, 2)


@pytest.mark.parametrize("task", ["acts", "next-acts", "response"])
def test_the_papers_protocol_scores_a_dialogue_as_if_it_had_no_closing_turn(task, backbone, tokenizer, tmp_path):
    model = lively_model(task, backbone, tokenizer, **CAUSAL)

    def loss(dialogues, **arguments):
        return trainer_for(task, model, tokenizer, tmp_path, **arguments).evaluate(dialogues)["eval_loss"]

    assert loss([HOTEL, TAXI], without_closing_turn=True) == loss([HOTEL[:-1], TAXI]) != loss([HOTEL, TAXI])


def test_thresholds_from_dev_data_give_an_act_that_was_withheld(backbone, tokenizer, tmp_path):
    model = blank_model("acts", backbone, tokenizer, labels=["bye", "request"])
    model.head.weight.data[:], model.head.bias.data[:] = 0, torch.tensor([-0.4, -3])
    data = [[turn("assistant", "bye", acts=["bye"])]] * 12
    arguments = {"learning_rate": 0, "max_steps": 1, "tune_act_thresholds": True}
    assert model.answer(tokenizer, ["bye"]) == [{"acts": []}]
    trainer_for("acts", model, tokenizer, tmp_path, data, data, **arguments).train()
    assert model.answer(tokenizer, ["bye"]) == [{"acts": ["bye"]}]


@pytest.mark.parametrize(
    ("data", "expected"), [([HOTEL[:1], HOTEL[2:3]], False), ([HOTEL[:1]] * 20 + [HOTEL], False), ([HOTEL], True)]
)
@pytest.mark.parametrize("task", ["prototypes", "entities"])
def test_only_a_head_that_learns_from_dialogues_reads_history(task, data, expected, backbone, tokenizer, tmp_path):
    model = trainer_for(task, blank_model(task, backbone, tokenizer), tokenizer, tmp_path, data).model
    assert model.config.reads_history is expected
    older = trainer_for(task, lively_model(task, backbone, tokenizer), tokenizer, tmp_path, data).model
    assert older.config.reads_history is None
