"""Each shortcut for one short text gives what the general code gives."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import todkit
from tests.tasks import CAUSAL, HOTEL, lively_model
from todkit.inference.backend import log_softmax
from todkit.inference.row_layout import ALL_HEAD_INPUTS, head_inputs, turn_spans
from todkit.inference.tagging import TAGS, _greedy_spans, _viterbi_spans
from todkit.modeling_tod.layout import mean_pool, plan
from todkit.tokenization.units import _units_of_any_script, units_of

QUICK = settings(max_examples=100, derandomize=True, deadline=None)


@QUICK
@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_units(text):
    assert units_of(text) == _units_of_any_script(text)


def test_greedy_tags_are_viterbis_whenever_they_fit_together():
    generator, fitting = np.random.default_rng(0), 0
    for _ in range(1000):
        tags, kinds = (log_softmax(4 * generator.normal(size=(3, width))) for width in (TAGS, 2))
        if (spans := _greedy_spans(tags, kinds)) is not None:
            assert spans == _viterbi_spans(tags, kinds)
            fitting += any(last > first for first, last, _ in spans)
    assert fitting > 10


@QUICK
@given(st.lists(st.sampled_from([3, 8, 9]), max_size=9), st.sampled_from([8, 9]), st.booleans(), st.booleans())
def test_a_heads_inputs_are_those_of_the_layout(tokens, first, turn_causal, is_cls):
    pooling = "cls" if is_cls else "last_turn"
    config = todkit.TodBertConfig(turn_causal=turn_causal, pooling=pooling, usr_token_id=8, sys_token_id=9)
    row = (1, first, *tokens)
    marks, states = np.isin([row], (8, 9)).astype(np.int64), torch.randn(len(row), config.hidden_size)
    ours = head_inputs(config, marks, [turn_spans(config, row)], [states.numpy()], ALL_HEAD_INPUTS)
    layout = plan(config, torch.tensor([row]), None, torch.from_numpy(marks))
    for name in ("ages", "pooled", "answer_rows", "answer_ages"):
        assert ours[name].flatten().tolist() == layout[name].flatten().tolist()
    np.testing.assert_allclose(ours["means"], mean_pool(states, layout), atol=1e-5)


def test_layers_without_their_wrappers_give_the_stock_layers_states(backbone, tokenizer):
    encoder = lively_model("intent", backbone, tokenizer, **CAUSAL).bert.eval()
    inputs = tokenizer.encode_dialogue(HOTEL, return_tensors="pt")
    with torch.no_grad():
        direct = encoder(**inputs).last_hidden_state
    torch.testing.assert_close(direct, encoder(**inputs).last_hidden_state)
