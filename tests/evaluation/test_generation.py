import pytest

from todkit.evaluation.generation import bleu, convai2_f1, distinct, overlap_f1, persona_rates, words


def test_words_are_lower_case_and_each_chinese_character_is_one():
    assert words("I live in北京, OK?") == ["i", "live", "in", "北", "京", "ok"]


def test_f1_counts_a_repeated_word_as_often_as_both_have_it():
    assert overlap_f1("the the cat", "The dog, the cat; a bird") == pytest.approx(100 * 2 * 1 * 0.5 / 1.5)
    assert overlap_f1("", "...") == 0


def test_distinct_n_does_not_join_replies():
    assert distinct(["a b a", "a b"], 1) == pytest.approx(100 * 2 / 5)
    assert distinct(["a b a", "a b"], 2) == pytest.approx(100 * 2 / 3)


def test_bleu_is_the_geometric_mean_of_four_precisions():
    assert bleu(["a b c d x"], ["A b c d e."]) == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def test_chance_is_measured_against_the_other_personas():
    personas = [{"pet": "cat"}, {"pet": "dog"}, {"pet": "eel"}, {}]
    rates = persona_rates(["cat dog", "dog", "no", "cat"], personas, lambda reply, persona: persona["pet"] in reply)
    assert rates == pytest.approx({"persona_rate": 100 * 2 / 3, "chance_persona_rate": 100 / 6})


def test_convai2s_f1_drops_articles_and_punctuation():
    assert convai2_f1("I'm the cat.", "i ' m a cat , an old one") == pytest.approx(100 * 2 * 1 * 0.6 / 1.6)
