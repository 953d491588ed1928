import pytest

import todkit
from tests.dialogues import SMALL_TALK
from tests.exports import exported, saved
from tests.tasks import HOTEL, REPLIES, TASKS, TAXI, assert_same_answers, turn
from todkit.serving.engines.engine import Question
from todkit.serving.limits import Limits
from todkit.serving.served import engine_for

LONG = HOTEL + TAXI
FORK = [*LONG[:3], turn("assistant", "where to"), turn("user", "the station please"), *TAXI]
OPTIONS = {
    "prototypes": {"top_k": 3, "oos_threshold": 0.2},
    "all": {"top_k": 2, "details": True},
    "dst": {"details": True},
    "tracker": {"details": True},
    "schema": {"schema": {"to": "where to", "price": ["cheap"]}, "details": True},
    "response": {"candidates": REPLIES[:3], "top_k": 2},
}


def answers_of(engine, dialogues, **options):
    return [result.answer for result in engine.answer([engine.plan(Question(each, options)) for each in dialogues])]


def assert_follows(pipe, ends, engine=None, **options):
    """Three dialogues grow side by side, of which two share their start."""
    engine = engine or engine_for(pipe, Limits())
    for end in ends:
        dialogues = [LONG[:end], FORK[:end], TAXI[:end], LONG[end - 1]["content"]]
        assert_same_answers(answers_of(engine, dialogues, **options), [pipe(each, **options) for each in dialogues])
    return engine


@pytest.mark.parametrize("task", [*TASKS, "all"])
def test_batches_of_growing_and_forking_dialogues_get_the_pipelines_answers(task, make_pipeline):
    pipe = make_pipeline(task, max_context_length=24)
    engine = assert_follows(pipe, [1, 2, 3, 5, 7, 10, 11, 12, 14, 5])
    assert engine.reused_tokens
    assert_follows(pipe, [3, 4, 7, 14], engine, every_turn=True, **OPTIONS.get(task, {}))


@pytest.mark.parametrize("task", ["tracker", "acts"])
def test_so_do_those_of_a_model_that_is_not_turn_causal(task, make_pipeline):
    assert_follows(make_pipeline(task, turn_causal=False, max_context_length=20), [1, 3, 4, 7, 14, 3])


def test_a_known_conversation_costs_only_its_new_exchange_and_a_repeat_nothing(make_pipeline):
    pipe, counts = make_pipeline("tracker"), []
    engine = engine_for(pipe, Limits())
    pipe.model.bert.encoder.layer[0].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    for dialogues in ([HOTEL[:3], TAXI[:2]], [HOTEL[:5], TAXI[:3]], [HOTEL[:5]]):
        answers_of(engine, dialogues)
    assert counts == [11 + 6, 7 + 4]
    assert [row.answered for rows in engine.plan(Question(HOTEL[:7])).step.work for row in rows["dst"]] == [[6]]


def test_a_message_that_differs_only_in_its_services_is_another_conversation(make_pipeline):
    pipe = make_pipeline("schema")
    options = {"schema": {f"{name}-area": {"values": ["north"], "service": name} for name in ("hotel", "taxi")}}
    engine, states = engine_for(pipe, Limits()), []
    for service in ("hotel", "taxi"):
        dialogue = [turn("user", "north", services=[service])]
        states += answers_of(engine, [dialogue], **options)
        assert states[-1] == pipe(dialogue, **options)
    assert states[0] != states[1]


@pytest.mark.parametrize("cache_mb", [0, 1])
def test_the_cache_keeps_to_its_size_and_passes_to_their_budget(cache_mb, make_pipeline):
    pipe, counts = make_pipeline("prototypes"), []
    engine = engine_for(pipe, Limits(cache_mb=cache_mb, batch_tokens=200))
    dialogues = [[turn("user", str(number)), *HOTEL[1:7]] for number in range(90)]
    expected = pipe(dialogues, batch_size=90)
    pipe.model.bert.encoder.layer[0].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    for _ in range(2):
        assert_same_answers(answers_of(engine, dialogues), expected)
        assert 0.9 * cache_mb <= engine.cache_bytes / 2**20 <= cache_mb
    assert 150 < max(counts) <= 200


@pytest.mark.slow
def test_an_onnx_export_answers_in_batches_as_it_does_alone(make_pipeline, tmp_path):
    trained = make_pipeline("all")
    exported(trained.model, trained.tokenizer, tmp_path, "onnx")
    assert_follows(todkit.load(tmp_path / "export"), [3, 7], top_k=2)


def test_so_do_an_encoder_and_a_model_in_int8(backbone, make_pipeline, tmp_path):
    assert_follows(todkit.load(backbone), [3, 7], max_length=12)
    trained = make_pipeline("intent")
    assert_follows(todkit.load(saved(trained.model, trained.tokenizer, tmp_path), dtype="int8"), [3, 7])


@pytest.mark.parametrize("options", [{}, {"alpha": 0.9, "num_beams": 2}])
def test_replies_in_several_personas_share_a_batch(options, bot):
    engine, personas = engine_for(bot, Limits()), [None, {"location": "York"}, ["I keep bees."]]
    questions = [Question(each, options | {"persona": who}) for each, who in zip(SMALL_TALK, personas, strict=True)]
    assert len(set(map(engine.group, questions))) == 1
    answers = [result.answer for result in engine.answer(list(map(engine.plan, questions)))]
    assert_same_answers(answers, [bot(each.dialogue, **each.options) for each in questions])
