import json

import pytest
import torch

import todkit
from tests.tasks import HOTEL, SCHEMA, TAXI, assert_same_answers
from todkit.cli.main import main
from todkit.cli.parsers import build_parsers

pytestmark = pytest.mark.usefixtures("tiny_starter")

STARTER = "todkit:starter"
INTENTS = [
    {"messages": [{"role": "user", "content": f"a {name} {end}", "intent": name}]}
    for name in ("taxi", "hotel")
    for end in ("please", "thanks")
]
QUICK = {"max_steps": 2, "learning_rate": 1e-2, "disable_tqdm": True}
DOMAIN = """
version: "3.1"
slots:
  size: {type: categorical, values: [small, 12], mappings: [{type: from_entity, entity: size}]}
  cheese: {type: bool, mappings: [{type: custom}]}
  city: {type: text, mappings: [{type: from_text}]}
  logged_in: {type: bool, mappings: [{type: custom}]}
  requested_slot: {type: any}
forms:
  order: {required_slots: [size, cheese, name]}
  complaint:
    name: [{type: from_text}]
responses:
  utter_ask_size: [{text: "Which size?"}]
  utter_ask_order_size: [{text: "How large a pizza {name}?"}]
  utter_ask_name: [{text: "Who is it for?"}]
"""


def states_of(pipe):
    answers = pipe(HOTEL, every_turn=True, details=True)["turns"]
    assert any(each.get("state") for each in answers)
    return [[each[key] for key in ("state", "slots", "unset")] for each in answers if "state" in each]


def test_a_form_is_tracked_live_and_says_which_slots_are_unset():
    form = todkit.load(STARTER, schema=SCHEMA, details=True)
    live = form.conversation()
    assert live.assistant("yes")["unset"] == sorted(SCHEMA)
    answer = live.user("a cheap hotel please")
    assert_same_answers(answer, form(live.messages))
    assert answer["state"] and answer["unset"] == sorted(SCHEMA.keys() - answer["state"].keys())
    assert "unset" not in form(live.messages, details=False)


def test_the_name_works_in_the_commands_and_the_classes(tmp_path, capsys):
    (data := tmp_path / "data.jsonl").write_text(json.dumps({"messages": HOTEL}))
    (schema := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    for command, key in (("predict", "state"), ("evaluate", "dst_joint_accuracy")):
        assert main([command, STARTER, str(data), "--schema", str(schema)]) == 0
        assert key in json.loads(capsys.readouterr().out)
    todkit.export_model(STARTER, tmp_path / "stock", "transformers")
    assert build_parsers()["demo"].parse_intermixed_args([]).models == [STARTER]
    encoder = todkit.TodBertModel.from_backbone(STARTER, todkit.TodBertTokenizer.from_pretrained(STARTER))
    whole = todkit.TodBertForMultiTask.from_pretrained(STARTER)
    torch.testing.assert_close(encoder.state_dict(), whole.bert.state_dict())


@pytest.mark.parametrize(("job", "data"), [("dst", None), ("dst", INTENTS), ("all", None), ("all", INTENTS)])
def test_a_schema_without_states_gives_a_model_that_fills_it_as_the_starter_does(job, data, tmp_path):
    todkit.train(job, data, tmp_path, schema=SCHEMA, **QUICK)
    saved = todkit.load(tmp_path)
    assert_same_answers(states_of(saved), states_of(todkit.load(STARTER, schema=SCHEMA)))
    assert list(saved.model.tasks) == (["intent", "dst"] if job == "all" and data else ["dst"])


def test_a_form_that_is_not_trained_is_still_scored(tmp_path):
    report = todkit.train("dst", None, tmp_path, schema=SCHEMA, test_data=[{"messages": HOTEL}]).report
    assert report["steps"] == 0 and "joint_accuracy" in report["test"]["after"]


@pytest.mark.parametrize("job", ["dst", "all"])
def test_an_untrained_tracker_is_no_form(job, backbone, tmp_path):
    with pytest.raises(todkit.DataError, match=r"cannot track a schema untrained.*--model todkit:starter"):
        todkit.train(job, INTENTS, tmp_path, model=backbone, schema=SCHEMA)


@pytest.mark.parametrize("job", ["dst", "all"])
def test_a_tracker_of_the_datas_own_slots_starts_from_the_starters_head(job, tmp_path):
    still = {"max_steps": 1, "learning_rate": 0, "head_learning_rate": 0, "disable_tqdm": True}
    model = todkit.train(job, [{"messages": each} for each in (HOTEL, TAXI)], tmp_path, model=STARTER, **still).model
    own, source = model.heads["dst"].scorer, todkit.load(STARTER).model.heads["dst"].scorer
    assert torch.equal(own.probes.weight, source.probes.weight) and torch.equal(
        own.biases.bias, source.biases.bias[:-2]
    )
    assert model.processors["dst"].ontology.slots == sorted(SCHEMA) and "own" not in model.config.to_json_string()


def test_a_rasa_domain_is_a_schema(tmp_path):
    (file := tmp_path / "domain.yml").write_text(DOMAIN)
    assert todkit.read_schema(file) == {
        "cheese": {"description": "", "values": ["true", "false"], "service": "order"},
        "city": {"description": ""},
        "name": {"description": "Who is it for?"},
        "size": {"description": "How large a pizza?", "values": ["small", "12"], "service": "order"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no slots"),
        ("intents: [greet]\nslots:\n", "names no slots"),
        ("slots: [city]", "'slots' must be an object"),
        ("slots: {city: {mappings: [from_text]}}", "'mappings' must be an object"),
        ("slots: {city", "broken YAML"),
    ],
)
def test_a_domain_without_usable_slots_is_refused(text, message, tmp_path):
    (file := tmp_path / "domain.yml").write_text(text)
    with pytest.raises(todkit.DataError, match=f"domain.yml.*{message}"):
        todkit.read_schema(file)


def test_a_model_trained_from_one_of_its_heads_inherits_its_licence(tmp_path):
    folder = todkit.starter_path()
    model, tokenizer = (
        todkit.TodBertForMultiTask.from_pretrained(folder),
        todkit.TodBertTokenizer.from_pretrained(folder),
    )
    model.set_schema(SCHEMA)
    args = todkit.TodBertTaskArguments(str(tmp_path), dev_share=0, **QUICK)
    trainer = todkit.TodBertDSTTrainer(model.part("dst"), args, None, [{"messages": HOTEL}], None, tokenizer)
    trainer.create_model_card()
    assert "license: cc-by-sa-4.0" in (tmp_path / "README.md").read_text()


def test_a_form_that_is_saved_without_data_keeps_its_types(tmp_path):
    todkit.train("dst", None, tmp_path / "form", schema=SCHEMA, types={"nights": "number"})
    assert todkit.load(tmp_path / "form").model.rules.types == {"nights": "number"}
    with pytest.raises(todkit.UsageError, match="no kind of entity or slot"):
        todkit.train("dst", None, tmp_path / "other", schema=SCHEMA, types={"night": "number"})
