import copy

import pytest
import torch
from transformers import AutoModel, pipeline

import todkit
from tests.exports import saved
from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers, lively_model, turn
from todkit.inference.shared_rows import fewest_rows

DIALOGUES = [HOTEL, TAXI, HOTEL[:3], TAXI[:1], HOTEL * 4, [turn("user", "north " * 99)]]


def understand(model, tokenizer, **options):
    return pipeline("dialogue-understanding", model=model, tokenizer=tokenizer, **options)


def merged(answers):
    return {key: value for answer in answers for key, value in answer.items()}


@pytest.mark.parametrize("fields", [{}, {"turn_causal": False}])
def test_each_head_answers_as_a_model_of_its_own(fields, backbone, tokenizer):
    model, singles = all_and_singles(backbone, tokenizer, **fields)
    options, answers = {"top_k": 2, "details": True}, []
    for single in singles.values():
        own = {name: value for name, value in options.items() if name in single.predictor(tokenizer).options}
        answers.append(single.answer(tokenizer, DIALOGUES, **own))
    expected = zip(*answers, strict=True)
    assert_same_answers(understand(model, tokenizer)(DIALOGUES, batch_size=4, **options), list(map(merged, expected)))


def test_every_turn_has_the_keys_of_the_heads_that_answer_it(backbone, tokenizer):
    model, singles = all_and_singles(backbone, tokenizer)
    own = [turn for each in singles.values() for turn in each.answer(tokenizer, [HOTEL * 3], True)[0]["turns"]]
    expected = [merged(each for each in own if each["turn"] == number) for number in range(3 * len(HOTEL))]
    assert_same_answers(understand(model, tokenizer)(HOTEL * 3, every_turn=True)["turns"], expected)


@pytest.mark.parametrize("messages", [HOTEL * 3, TAXI])
def test_a_live_conversation_answers_as_a_call_does(messages, backbone, tokenizer):
    pipe = understand(all_and_singles(backbone, tokenizer)[0], tokenizer, details=True)
    live = pipe.conversation()
    for end, message in enumerate(messages, 1):
        assert_same_answers(live.add(message["role"], message["content"]), pipe(messages[:end]))


def test_a_dialogue_is_encoded_once_for_all_heads(backbone, tokenizer):
    model, _ = all_and_singles(backbone, tokenizer, ["entities", "dst", "acts", "response"])
    seen = []
    model.bert.embeddings.register_forward_hook(lambda module, inputs, output: seen.append(output.shape[1]))
    model.answer(tokenizer, [HOTEL])
    assert seen == [len(tokenizer.dialogue_ids(HOTEL))]


def test_a_row_is_shared_only_up_to_the_end_of_an_exchange():
    config = todkit.TodBertConfig(turn_causal=True, usr_token_id=8, sys_token_id=9)
    whole = (1, 9, 2, 8, 3, 8, 4, 9, 5, 9, 6)
    for end in range(2, len(whole)):
        rows, _ = fewest_rows(config, {"dst": [whole], "acts": [whole[:end]]})
        assert len(rows) == (1 if end in (5, 7, 9) else 2)


@pytest.mark.parametrize("task", ["prototypes", "entities"])
def test_history_does_not_sway_a_head_that_reads_turns_alone(task, backbone, tokenizer):
    dialogues = [HOTEL[:3], [HOTEL[2]]]
    after, alone = lively_model(task, backbone, tokenizer, reads_history=False, **CAUSAL).answer(tokenizer, dialogues)
    assert_same_answers(after, alone)
    after, alone = lively_model(task, backbone, tokenizer, **CAUSAL).answer(tokenizer, dialogues)
    with pytest.raises(AssertionError):
        assert_same_answers(after, alone)


def test_what_was_added_is_saved_and_the_encoder_is_saved_once(backbone, tokenizer, tmp_path):
    model, _ = all_and_singles(backbone, tokenizer)
    pipe = understand(model, tokenizer)
    pipe.add_intents({"thanks": ["thanks bye"]})
    pipe.add_values({"area": ["south"]})
    pipe.add_synonyms({"area": {"north": "N"}})
    pipe.save_pretrained(tmp_path)
    loaded = todkit.load(tmp_path)
    assert_same_answers(loaded(DIALOGUES), pipe(DIALOGUES))
    heads = loaded.model.config.to_dict()["heads"]
    assert "thanks" in heads["intent"]["labels"]
    assert heads["dst"]["ontology"]["area"] == ["north", "south"]
    assert heads["entities"]["synonyms"] == {"area": {"north": "N"}}
    assert sum(".word_embeddings." in name for name in AutoModel.from_pretrained(tmp_path).state_dict()) == 1


def test_a_checkpoint_is_a_backbone_that_keeps_its_heads_or_gives_its_encoder(backbone, tokenizer, tmp_path):
    model, _ = all_and_singles(backbone, tokenizer, ["intent", "dst"])
    folder = saved(model, tokenizer, tmp_path)
    again = todkit.TodBertForMultiTask.from_backbone(folder, tokenizer)
    assert_same_answers(again.answer(tokenizer, DIALOGUES), model.answer(tokenizer, DIALOGUES))
    single = todkit.TodBertForDialogueActs.from_backbone(folder, tokenizer)
    torch.testing.assert_close(single.bert.state_dict(), model.bert.state_dict())


@pytest.mark.parametrize("dtype", ["int8", "bf16"])
def test_a_copy_in_another_type_shares_its_own_encoder(dtype, backbone, tokenizer):
    model, _ = all_and_singles(backbone, tokenizer)
    pipe = understand(model, tokenizer, dtype=dtype)
    assert all(pipe.model.part(job).bert is pipe.model.bert for job in model.tasks)
    assert pipe.model.bert is not model.bert
    assert pipe(HOTEL, candidates=model.index).keys() == model.answer(tokenizer, [HOTEL])[0].keys()


def test_an_option_or_a_field_of_a_missing_head_is_refused(backbone, tokenizer):
    pipe = understand(all_and_singles(backbone, tokenizer, ["intent", "entities"])[0], tokenizer)
    assert pipe("a taxi").keys() == {"intent", "score", "entities"}
    with pytest.raises(ValueError, match="A model for intent, entities has no option 'details'"):
        pipe("a taxi", details=True)
    with pytest.raises(ValueError, match=r"no response head\. It has: intent, entities"):
        pipe("a taxi", candidates=["yes"])
    with pytest.raises(ValueError, match="may name intent, entities"):
        todkit.TodBertMultiTaskConfig(heads={"state": {}})
    with pytest.raises(ValueError, match="intent head has no field 'pooling'"):
        todkit.TodBertMultiTaskConfig(head_defaults={"intent": {"pooling": "cls"}})


def test_a_copied_config_is_apart_from_the_first(backbone, tokenizer):
    model, _ = all_and_singles(backbone, tokenizer, ["acts"])
    other = copy.deepcopy(model)
    other.task("acts").add_labels(other, ["offer"])
    assert "offer" in other.config.to_dict()["heads"]["acts"]["labels"]
    assert "offer" not in model.config.to_dict()["heads"]["acts"]["labels"]
