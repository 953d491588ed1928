"""A tracker that knows its slots only from a schema."""

import itertools
import json

import pytest
import torch

import todkit
from tests.runs import NO_DROPOUT
from tests.tasks import CAUSAL, HOTEL, SCHEMA, assert_same_answers, blank_model, lively_model, trainer_for, turn

TWO_SERVICES = {
    "hotel-area": {"description": "where", "values": ["north"], "service": "hotel"},
    "hotel-name": {"description": "the hotel", "service": "hotel"},
    "taxi-to": {"description": "where to", "service": "taxi"},
}


@pytest.fixture
def model(backbone, tokenizer):
    """Untrained, and eager to copy."""
    model = lively_model("schema", backbone, tokenizer, **CAUSAL)
    model.head.scorer.biases.bias.data[5:] += 1
    return model


@pytest.fixture(scope="module")
def trained(backbone, tmp_path_factory):
    """It has learnt two slots from their descriptions, under many names."""
    torch.manual_seed(0)
    schema, data = {}, []
    for number, (first, second) in enumerate(itertools.permutations("bcdefg", 2)):
        to, hotel, service = f"x{number}", f"y{number}", f"s{number}"
        to, hotel = (to, hotel) if number % 2 else (hotel, to)
        schema |= {
            to: {"description": "a taxi", "service": service},
            hotel: {"description": "hotel", "service": service},
        }
        for text in (f"taxi {first} hotel {second}", f"hotel {second} taxi {first}"):
            data.append([turn("user", text, state={to: first, hotel: second}, services=[service])])
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)
    model = blank_model("schema", backbone, tokenizer, schema=schema, **CAUSAL | NO_DROPOUT)
    options = {"max_steps": 80, "learning_rate": 3e-3, "per_device_train_batch_size": 3, "dev_share": 0}
    trainer_for("schema", model, tokenizer, tmp_path_factory.mktemp("schema"), data, **options).train()
    return model.eval()


def test_slots_that_were_never_trained_follow_their_descriptions(trained, tokenizer):
    for cab, bed in (("x77", "y77"), ("y77", "x77")):
        (answer,) = trained.answer(tokenizer, ["hotel D taxi F"], schema={cab: "a taxi", bed: "hotel"})
        assert answer == {"state": {cab: "F", bed: "D"}}


def test_no_weight_depends_on_the_schema_and_a_new_one_keeps_the_head(model, tokenizer, tmp_path):
    model.save_pretrained(tmp_path)
    other = todkit.TodBertForDST.from_backbone(tmp_path, tokenizer, schema=TWO_SERVICES)
    torch.testing.assert_close(other.state_dict(), model.state_dict())
    assert other.config.schema == TWO_SERVICES
    assert_same_answers(other.answer(tokenizer, [HOTEL], schema=SCHEMA), model.answer(tokenizer, [HOTEL]))


def test_a_schema_is_encoded_once_until_the_weights_change(model, tokenizer):
    sizes = []
    model.bert.encoder.layer[0].register_forward_hook(lambda _, given, __: sizes.append(given[0].shape[1]))
    live = todkit.Conversation(model, tokenizer, schema=TWO_SERVICES)
    for message in HOTEL:
        live.add(message["role"], message["content"])
    assert sizes[1:] == [7, 4, 7, 6]

    def encode_schema():
        return model.predictor(tokenizer).prepare({"schema": json.loads(json.dumps(TWO_SERVICES))})["schema"]

    first = encode_schema()
    assert len(sizes) == 5
    for change in (lambda: model.load_state_dict(model.state_dict()), lambda: model.train().eval(), model.double):
        change()
        assert first is not (first := encode_schema())


def test_a_services_answers_do_not_depend_on_other_services(model, tokenizer):
    def slots(schema):
        return model.answer(tokenizer, [HOTEL], schema=schema, details=True)[0]["slots"]

    alone = slots({slot: each for slot, each in TWO_SERVICES.items() if each["service"] == "hotel"})
    together = slots(TWO_SERVICES)
    assert alone and together.pop("taxi-to")
    assert_same_answers(together, alone)


def test_a_turn_that_names_services_writes_no_others_live_too(model, tokenizer):
    def written(services):
        live = todkit.Conversation(model, tokenizer, schema=TWO_SERVICES)
        answer = live.add("user", HOTEL[0]["content"], services=services)
        assert answer == live.load_state_dict(live.state_dict())
        assert [answer] == model.answer(tokenizer, [[HOTEL[0] | {"services": services}]], schema=TWO_SERVICES)
        return {slot.partition("-")[0] for slot in answer["state"]}

    assert [written(each) for each in (["Taxi"], "hotel")] == [{"taxi"}, {"hotel"}]
    assert written(["spa"]) == written(7) == written([]) == {"hotel", "taxi"}


def test_a_closed_slot_answers_only_with_its_values(model, tokenizer):
    texts = ["a taxi to the station", "book two nights please", "cheap hotel", "yes"]
    states = [each["state"] for each in model.answer(tokenizer, texts, schema={"free": "", "closed": ["x y", "z"]})]
    assert {each.get("closed") for each in states} <= {"x y", "z", "dontcare", None}
    assert any(each.get("free", "?") in text for each, text in zip(states, texts, strict=True))


def test_evaluation_gives_the_answers_that_the_model_gives_without_labels(model, tokenizer, tmp_path):
    """The true values of free slots go into the batch, for the loss."""
    data = [[each | {"state": {"to": "hotel|cheap hotel", "nights": "two"}} for each in HOTEL]]
    trainer = trainer_for("schema", model, tokenizer, tmp_path)
    (batch,) = trainer.get_eval_dataloader(data)
    inputs = model.predictor(tokenizer).prepare({})["schema"].inputs
    assert batch["value_of"].shape[1] > inputs["value_of"].shape[1]
    states = [each["state"] for each in model.answer(tokenizer, data, every_turn=True)[0]["turns"]]
    labelled = [[each | {"state": state} for each, state in zip(HOTEL[::2], states, strict=True)]]
    data = [[each for pair in zip(labelled[0], HOTEL[1::2], strict=True) for each in pair]]
    assert any("to" in state for state in states) and trainer.evaluate(data)["eval_joint_accuracy"] == 100


def test_a_trainer_completes_the_schema_and_refuses_anothers(model, tokenizer, tmp_path, caplog):
    data = [[turn("user", "east", state={"area": "east", "to": "x", "day": "monday"})]]
    trainer_for("schema", model, tokenizer, tmp_path, data)
    assert model.config.schema == SCHEMA | {
        "area": {"description": "where", "values": ["north", "south", "east"]},
        "day": {"description": ""},
    }
    assert "area=east" in caplog.text and "copied from the text: day" in caplog.text
    with pytest.raises(todkit.DataError, match=r"None of the data's slots \(colour\).*--schema"):
        trainer_for("schema", model, tokenizer, tmp_path, [[turn("user", "red", state={"colour": "red"})]])


@pytest.mark.parametrize("task", ["dst", "tracker"])
def test_other_heads_refuse_a_schema(task, backbone, tokenizer):
    with pytest.raises(todkit.UsageError, match="--head schema"):
        lively_model(task, backbone, tokenizer).answer(tokenizer, ["a"], schema=SCHEMA)
    with pytest.raises(todkit.UsageError, match='Only head="schema"'):
        blank_model(task, backbone, tokenizer, schema=SCHEMA)


def test_frames_follow_the_schemas_services_and_slips_in_their_names_are_reported(model, tokenizer, tmp_path, caplog):
    model.set_schema({"area": {"service": "hotel"}, "to": {"service": "taxi"}})
    data = [[turn("user", "a", state={"area": "not said", "to": "x"}, services=["hotel", "taxis"])]]
    assert trainer_for("schema", model, tokenizer, tmp_path, data).evaluate(data)["eval_frame_accuracy"] == 0
    assert "schema lacks: taxis." in caplog.text and "do not name their service, of to." in caplog.text


def test_the_schema_head_needs_a_schema_and_takes_no_ontology(backbone, tokenizer, tmp_path):
    with pytest.raises(todkit.UsageError, match="not as ontology"):
        blank_model("schema", backbone, tokenizer, ontology={"area": ["north"]})
    with pytest.raises(todkit.UsageError, match="has no slots"):
        trainer_for("schema", blank_model("schema", backbone, tokenizer), tokenizer, tmp_path).evaluate([HOTEL])


def test_a_confident_head_stays_finite_in_fp16(model, tokenizer):
    model.head.scorer.biases.bias.data[5:] += 5
    (expected,) = model.answer(tokenizer, ["a taxi"], schema={"x": "", "y": "where"})
    with torch.autocast("cpu", torch.float16):
        assert expected["state"] and model.answer(tokenizer, ["a taxi"], schema={"x": "", "y": "where"}) == [expected]


@pytest.mark.parametrize(
    ("text", "label", "right"),
    [
        ("to the station", "the station", "the station"),
        ("to the station", "station", "station"),
        ("station", "the station", "station"),
    ],
)
def test_an_article_is_learnt_as_the_label_has_it(text, label, right, backbone, tokenizer, tmp_path):
    model = lively_model("schema", backbone, tokenizer, **CAUSAL)
    examples = trainer_for(
        "schema", model, tokenizer, tmp_path, [[turn("user", text, state={"to": label})]]
    ).train_examples
    batch, slot = examples.collate([item := examples[0, 0]]), model.ontology.slots.index("to")
    spans = (batch["value_of"][slot][batch["spans"].flatten()] == batch["labels"][0, slot]).nonzero()
    assert [model.processors["dst"].guide.mentions.text(item.window, int(span)) for span in spans] == [right]
