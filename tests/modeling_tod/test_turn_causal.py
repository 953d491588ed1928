import pytest
import torch
from transformers import BertModel

import todkit
from tests.tasks import CAUSAL, HOTEL, TASKS, TAXI, assert_same_answers, lively_model, turn
from todkit.modeling_tod.backbones.turn_cache import TurnCache


@pytest.fixture
def encoder(backbone, tokenizer):
    return todkit.TodBertModel.from_backbone(backbone, tokenizer, **CAUSAL)


def test_states_and_gradients_are_stock_berts_under_a_mask_written_by_hand(encoder, tokenizer, tmp_path):
    encoder.save_pretrained(tmp_path)
    stock = BertModel.from_pretrained(tmp_path, add_pooling_layer=False, attn_implementation="eager")
    ids = tokenizer.encode_dialogue(TAXI, return_tensors="pt").input_ids
    # [CLS] S U | U | S | S U
    exchanges = torch.arange(4).repeat_interleave(torch.tensor([1 + 2 + 3, 4, 6, 2 + 3]))
    visible = exchanges[:, None] >= exchanges
    ours = encoder(ids, output_attentions=True)
    theirs = stock(ids, torch.zeros(visible.shape).masked_fill(~visible, -1e9)[None, None], output_attentions=True)
    torch.testing.assert_close(ours.last_hidden_state, theirs.last_hidden_state, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(ours.attentions, theirs.attentions, atol=1e-5, rtol=1e-4)
    for output in (ours, theirs):
        output.last_hidden_state[..., 0].sum().backward()
    for name, parameter in encoder.named_parameters():
        torch.testing.assert_close(parameter.grad, stock.get_parameter(name).grad, atol=1e-4, rtol=1e-3)


def test_attention_dropout_keeps_later_turns_out(backbone, tokenizer):
    encoder = todkit.TodBertModel.from_backbone(backbone, tokenizer, **CAUSAL).train()
    states = []
    for last in ("yes", "bye"):
        torch.manual_seed(0)
        ids = tokenizer.encode_dialogue([*HOTEL[:4], turn("user", last)], return_tensors="pt").input_ids
        states.append(encoder(ids).last_hidden_state[0])
    assert torch.equal(states[0][:11], states[1][:11])
    assert not torch.equal(states[0][11], states[1][11])


@pytest.mark.parametrize("pooling", ["cls", "last_turn"])
@pytest.mark.parametrize("task", TASKS)
def test_one_pass_gives_each_turn_the_answer_that_it_has_without_later_turns(task, pooling, backbone, tokenizer):
    model = lively_model(task, backbone, tokenizer, turn_causal=True, pooling=pooling, max_context_length=24)
    dialogues = [HOTEL + TAXI, TAXI]
    for messages, answers in zip(dialogues, model.answer(tokenizer, dialogues, every_turn=True), strict=True):
        assert len(answers["turns"]) >= 3
        for answer in answers["turns"]:
            end = answer.pop("turn") + 1
            end += [each["role"] for each in messages[end - 1 : end + 1]] == ["assistant", "user"]
            assert_same_answers(answer, model.answer(tokenizer, [messages[:end]])[0])


def test_a_cache_encodes_only_exchanges_that_are_new_or_changed(encoder, tokenizer):
    cache, counts = TurnCache(), []
    encoder.encoder.layer[0].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    edited = [*HOTEL[:2], turn("user", "north please"), *HOTEL[3:5]]
    for messages, new in [(HOTEL[:1], 7), (HOTEL[:2], 2), (HOTEL[:3], 4), (HOTEL[:5], 7), (edited, 12), (HOTEL[:2], 2)]:
        ids = tokenizer.encode_dialogue(messages, return_tensors="pt").input_ids
        cached = encoder(ids, cache=cache)
        assert counts[-1] == new
        torch.testing.assert_close(cached.to_tuple(), encoder(ids).to_tuple(), atol=1e-5, rtol=1e-4)


def test_a_cache_is_refused_where_tokens_see_later_turns(make_model, tokenizer):
    with pytest.raises(ValueError, match="needs turn_causal"):
        make_model().bert(**tokenizer.encode_dialogue("a", return_tensors="pt"), cache=TurnCache())


def test_a_cache_with_room_serves_many_dialogues_in_one_pass_and_forgets_the_oldest(encoder, tokenizer):
    token_bytes, counts = 5 * 32 * 4, []
    cache = TurnCache(32 * token_bytes)
    encoder.encoder.layer[0].register_forward_hook(lambda _, given, __: counts.append(given[0].shape[1]))
    fork = [*HOTEL[:3], turn("user", "two")]
    passes = [([HOTEL[:3], TAXI[:2]], 11 + 6), ([TAXI[:3], fork, HOTEL[:5], fork], 4 + 2 + 7 + 2), ([TAXI[:3]], 4)]
    for dialogues, new in [*passes, ([HOTEL[4:] + TAXI], 32), ([fork], 13)]:
        inputs = tokenizer.encode_dialogues(dialogues, return_tensors="pt")
        cached = encoder(**inputs, cache=cache)
        assert counts[-1] == new and cache.nbytes <= 32 * token_bytes
        torch.testing.assert_close(cached.to_tuple(), encoder(**inputs).to_tuple(), atol=1e-5, rtol=1e-4)
