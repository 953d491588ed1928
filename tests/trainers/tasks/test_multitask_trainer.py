import json

import numpy as np
import pytest
import torch

import todkit
from tests.dialogues import write_lines
from tests.exports import saved
from tests.multitask import HEADS, all_and_singles
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers, marked, trainer_for, turn
from todkit.cli.main import main
from todkit.trainers.data.multitask_examples import by_task

TEXTS = [[marked(f"a {price} hotel", price=price) | {"intent": "hotel"}] for price in ("cheap", "north", "two")]
TEXTS += [[turn("user", f"a taxi {word}", intent="taxi", entities=[])] for word in "abcdefghij"]
STATES = [[{key: each[key] for key in each.keys() & {"role", "content", "state"}} for each in HOTEL]]
DEFAULTS = {"intent": {"head": "prototypes"}, "dst": {"head": "tracker", "scorer": "spans"}}


def blank(backbone, tokenizer, **fields):
    return todkit.TodBertForMultiTask.from_backbone(backbone, tokenizer, head_defaults=DEFAULTS, **CAUSAL | fields)


def trainer_of(model, tokenizer, folder, train=None, dev=None, **arguments):
    args = todkit.TodBertTaskArguments(str(folder), **{"disable_tqdm": True, "save_strategy": "no"} | arguments)
    return todkit.TodBertMultiTaskTrainer(
        model, args, train_dataset=train, eval_dataset=dev, processing_class=tokenizer
    )


@pytest.mark.parametrize(
    ("data", "named", "expected"),
    [
        (TEXTS, None, ["intent", "entities"]),
        ([*TEXTS[3:], [turn("user", "bye", intent="bye", entities=[])]], None, ["intent"]),
        (TEXTS + STATES, None, ["intent", "entities", "dst", "response"]),
        (TEXTS[:3], None, ["entities"]),
        ([*TEXTS, [turn("user", "yes"), turn("assistant", "bye")]], None, ["intent", "entities"]),
        ([HOTEL, TAXI], None, list(HEADS)),
        ([HOTEL, TAXI], ["acts", "dst"], ["dst", "acts"]),
    ],
)
def test_the_data_decides_the_heads(data, named, expected, backbone, tokenizer, tmp_path):
    trainer = trainer_of(blank(backbone, tokenizer), tokenizer, tmp_path, data, heads=named)
    assert list(trainer.model.tasks) == expected


def test_a_named_head_without_labels_is_refused(backbone, tokenizer, tmp_path):
    with pytest.raises(ValueError, match='has a "state" on a user turn'):
        trainer_of(blank(backbone, tokenizer), tokenizer, tmp_path, TEXTS, heads=["dst"])


def test_losses_gradients_and_metrics_are_those_of_the_single_models(backbone, tokenizer, tmp_path):
    model, singles = all_and_singles(backbone, tokenizer)
    model.config.head_weights, data = {"acts": 3.0}, [HOTEL, TAXI, *TEXTS]
    trainer = trainer_of(model, tokenizer, tmp_path)
    metrics, expected = trainer.evaluate(data), 0
    model(**next(iter(trainer.get_eval_dataloader(data)))).loss.backward()
    for job, single in singles.items():
        own = trainer_for(HEADS[job][0], single, tokenizer, tmp_path)
        for name, value in own.evaluate(data).items():
            if not name.endswith(("runtime", "second", "time")) and name != "epoch":
                assert metrics[name.replace("eval", f"eval_{job}")] == pytest.approx(value, abs=1e-3)
        single(**next(iter(own.get_eval_dataloader(data)))).loss.backward()
        expected += single.bert.get_input_embeddings().weight.grad * (3 if job == "acts" else 1)
    torch.testing.assert_close(model.bert.get_input_embeddings().weight.grad, expected, atol=1e-3, rtol=1e-3)
    assert trainer.predict(data).predictions.keys() == singles.keys()


def test_each_epoch_has_every_example_once_and_deals_the_texts_anew(backbone, tokenizer, tmp_path):
    examples = trainer_of(blank(backbone, tokenizer), tokenizer, tmp_path, TEXTS + STATES).train_examples
    epochs = [by_task([examples[epoch, index] for index in range(len(examples))]) for epoch in (0, 1)]
    orders = [[item.dialogue for item in epoch["intent"]] for epoch in epochs]
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(len(TEXTS)))
    assert len(examples) == 3


@pytest.mark.parametrize("more", [{}, {"lora_rank": 4}])
def test_files_that_label_different_things_teach_one_model(more, backbone, tokenizer, tmp_path):
    model = blank(backbone, tokenizer, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    rates = {"learning_rate": 5e-3, "head_learning_rates": {"entities": 2e-2}}
    trainer = trainer_of(model, tokenizer, tmp_path, TEXTS + STATES, max_steps=50, **rates, **more)
    trainer.train()
    trainer.save_model()
    pipe = todkit.load(tmp_path)
    assert pipe(HOTEL)["state"] == HOTEL[-2]["state"]
    assert pipe(HOTEL[:1])["responses"][0]["text"] == "where"
    alone = pipe("a cheap hotel")
    assert (alone["intent"], [each["value"] for each in alone["entities"]]) == ("hotel", ["cheap"])
    late = pipe([*TAXI[:5], turn("user", "a cheap hotel")])
    assert_same_answers(*({key: each[key] for key in ("intent", "score", "entities")} for each in (late, alone)))


def test_a_resumed_run_ends_with_the_same_weights(backbone, tokenizer, tmp_path):
    def run(name, resume=None):
        torch.manual_seed(0)
        saving = {"save_strategy": "steps", "save_steps": 2, "per_device_train_batch_size": 2, "max_steps": 4}
        trainer = trainer_of(blank(backbone, tokenizer), tokenizer, tmp_path / name, [HOTEL, TAXI, *TEXTS], **saving)
        trainer.train(resume)
        return trainer.model.state_dict()

    torch.testing.assert_close(run("first"), run("second", str(tmp_path / "first/checkpoint-2")))


def test_a_rasa_file_gives_intents_and_entities_from_the_command_line(backbone, tmp_path, capsys):
    data, folder = tmp_path / "nlu.yml", str(tmp_path / "model")
    data.write_text(
        "nlu:\n- intent: hotel\n  examples: |\n    - a [cheap](price) hotel\n    - hotel please\n"
        "- intent: taxi\n  examples: |\n    - a taxi to the [station](to)\n    - taxi please\n"
        "- synonym: cheap\n  examples: |\n    - budget\n"
    )
    assert main(["train", "all", str(data), "--model", backbone, "--output_dir", folder, "--max_steps", "2"]) == 0
    assert "budget" in todkit.load(folder).model.part("entities").config.synonyms["*"]
    capsys.readouterr()
    assert main(["predict", folder, str(data), "--with_input"]) == 0
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert (first["label"]["intent"], first["label"]["entities"][0]["value"]) == ("hotel", "cheap")
    assert first.keys() >= {"intent", "entities"}
    assert main(["evaluate", folder, str(data), "--report", str(tmp_path / "report")]) == 0
    assert json.loads(capsys.readouterr().out).keys() >= {"intent_accuracy", "entities_f1"}
    assert sorted(each.parent.name for each in (tmp_path / "report").glob("*/report.html")) == ["entities", "intent"]


def test_few_texts_beside_many_dialogues_are_repeated(backbone, tokenizer, tmp_path):
    data = TEXTS + [[dict(message) for message in STATES[0]] for _ in range(24)]
    examples = trainer_of(blank(backbone, tokenizer), tokenizer, tmp_path, data, dev_share=0).train_examples
    assert len(by_task([examples[0, index] for index in range(len(examples))])["intent"]) == 3 * len(TEXTS)


def test_training_other_heads_keeps_the_replies(backbone, tokenizer, tmp_path):
    first, _ = all_and_singles(backbone, tokenizer, ["intent", "response"])
    model = todkit.TodBertForMultiTask.from_backbone(saved(first, tokenizer, tmp_path / "first"), tokenizer)
    steps = {"max_steps": 2, "learning_rate": 1e-2, "eval_strategy": "steps", "eval_steps": 1}
    trainer_of(model, tokenizer, tmp_path / "second", TEXTS, [HOTEL], heads=["intent"], **steps).train()
    assert model.index.texts == first.index.texts
    np.testing.assert_allclose(model.index.vectors, model.build_index(tokenizer, model.index.texts).vectors, atol=1e-5)


def test_each_file_gives_dev_data_and_flags_add_to_the_recipe(backbone, tmp_path, capsys):
    texts = [{"messages": [turn("user", f"a {number}", intent=f"i{number % 2}")]} for number in range(20)]
    logs = [{"messages": [turn("user", f"to {number}"), turn("assistant", f"yes {number}")]} for number in range(200)]
    files = [str(write_lines(tmp_path / f"{name}.jsonl", each)) for name, each in (("texts", texts), ("logs", logs))]
    run = ["--model", backbone, "--output_dir", str(tmp_path / "out"), "--max_steps=1", "--overwrite_output_dir"]
    more = ["--max_eval_dialogues=2", "--oos_label=none", '--head_defaults={"intent": {"oos_margin": 0.3}}']
    assert main(["train", "all", *files, *run, *more]) == 0
    assert "intent: 18 dialogues, 2 dev.\nHead for response: 198 dialogues, 2 dev." in capsys.readouterr().err
    config = todkit.load(tmp_path / "out").model.part("intent").config
    assert (config.head, config.oos_label, config.oos_margin) == ("prototypes", "none", 0.3)

    assert main(["predict", str(tmp_path / "out"), files[1], "--with_input", "--max_dialogues=1"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["text"], answer["label"]) == ("to 0", {"responses": "yes 0"})
    for words, cause in (
        ([files[0], "--eval_data", files[1]], "dev dialogues have no label for any of the heads: intent"),
        ([*files, '--head_weights={"acts": -1}'], "a number of 0 or more"),
        ([*files, '--head_defaults={"dst": 1}'], "gives jobs their fields"),
        ([*files, "--heads=state"], "may name intent"),
    ):
        assert main(["train", "all", *words, *run]) == 2
        notes = capsys.readouterr().err
        assert cause in notes and "step 1" not in notes
