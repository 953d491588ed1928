import numpy as np
import pytest

from tests.dialogues import chat
from todkit.corpora.records import reply_positions
from todkit.trainers.data.masking import Masker
from todkit.trainers.data.pretraining_examples import NegativePool, PreTrainingExamples
from todkit.trainers.data.sampling import EpochBatches


def test_masks_cover_15_percent_of_words_as_80_10_10_and_never_a_marker(tokenizer):
    ids = np.array(tokenizer.dialogue_ids(chat(*["a cheap hotel"] * 40_000), 10**6))
    corrupted, labels = Masker(tokenizer, 0.15)(ids.tolist(), np.random.default_rng(0))
    special, chosen = np.isin(ids, tokenizer.all_special_ids), labels != -100
    assert special.sum() == 40_002
    assert not chosen[special].any()
    assert chosen[~special].mean() == pytest.approx(0.15, abs=0.004)
    assert (labels[chosen] == ids[chosen]).all()
    assert (corrupted[~chosen] == ids[~chosen]).all()
    masked, kept = corrupted[chosen] == tokenizer.mask_token_id, corrupted[chosen] == ids[chosen]
    assert [masked.mean(), kept.mean(), (~masked & ~kept).mean()] == pytest.approx([0.8, 0.1, 0.1], abs=0.01)
    assert not np.isin(corrupted[chosen][~masked], tokenizer.all_special_ids).any()


def test_masks_differ_by_epoch_item_and_seed_and_by_nothing_else(tokenizer, make_model):
    twins = [chat("a cheap hotel " * 15, "bye")] * 2

    def labels(seed, epoch, index):
        return tuple(PreTrainingExamples(twins, tokenizer, config, seed)[epoch, index].labels)

    config = make_model().config
    assert labels(0, 0, 0) == labels(0, 0, 0)
    assert len({labels(0, 0, 0), labels(0, 1, 0), labels(0, 0, 1), labels(1, 0, 0)}) == 4


def test_over_epochs_a_dialogue_is_cut_at_every_answer_and_nowhere_else(tokenizer, make_model):
    messages = chat("yes", "taxi", "where", "station", "bye", first="assistant") + chat("thanks", first="assistant")
    examples = PreTrainingExamples([messages], tokenizer, make_model(mlm_weight=0).config)
    drawn = (examples[epoch, 0] for epoch in range(30))
    assert {(tokenizer.decode(each.context), tokenizer.decode(each.responses[0])) for each in drawn} == {
        ("[CLS] [SYS] yes [USR] taxi", "[CLS] [SYS] where"),
        ("[CLS] [SYS] yes [USR] taxi [SYS] where [USR] station", "[CLS] [SYS] bye"),
    }


@pytest.mark.parametrize(("window", "endings"), [(64, {"two"}), (6, {"hotel", "north", "two"})])
def test_mlm_alone_reads_a_whole_dialogue_or_any_full_window(tokenizer, make_model, window, endings):
    config = make_model(rcl_weight=0, max_context_length=window).config
    examples = PreTrainingExamples([chat("taxi", "hotel", "north", "two")], tokenizer, config, mlm_probability=1e-6)
    assert {tokenizer.decode(examples[epoch, 0].context[-1]) for epoch in range(30)} == endings


def test_each_epoch_visits_every_item_once_in_a_new_order():
    (first,), (second,) = (EpochBatches(20, 20, 0, lambda epoch=epoch: epoch) for epoch in (0, 1))
    assert sorted(second) == [(1, index) for index in range(20)]
    assert [index for _, index in first] != [index for _, index in second]


def test_negatives_come_from_the_responses_cluster_and_are_never_the_response():
    pool, generator = NegativePool("aabcxyz"), np.random.default_rng(0)
    assert {text for _ in range(50) for text in pool.draw("a", 2, generator)} == set("bcxyz")
    pool.cluster(np.array([[0.0], [0.1], [0.2], [9.0], [9.1], [9.2]]), 2, seed=0)
    assert {text for _ in range(50) for text in pool.draw("a", 1, generator)} == set("bc")
    assert len(set(pool.draw("a", 4, generator)) - {"a"}) == 4


def test_a_reply_with_weight_0_is_no_response():
    messages = chat("a", "b", "c", "d")
    assert reply_positions([messages[0], messages[1] | {"weight": 0}, messages[2], messages[3] | {"weight": 1}]) == [3]
