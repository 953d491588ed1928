import numpy as np

from todkit.pipelines.discovery.coverage import Verdict, by_usefulness, existing_intent


def test_the_lazy_order_is_the_plain_greedy_one():
    generator = np.random.default_rng(0)
    vectors, scores, uses = generator.normal(size=(30, 4)), generator.random(30), generator.integers(1, 4, 30)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines, nearest, plain = vectors @ vectors.T, np.full(30, 0.4), []
    for _ in range(30):
        plain.append(int(((cosines - nearest).clip(0) @ (uses * (1 - scores))).argmax()))
        nearest = np.maximum(nearest, cosines[plain[-1]])
    assert by_usefulness([Verdict("a", score, False) for score in scores], uses, vectors) == plain


def test_a_group_has_an_existing_intent_only_if_the_model_mostly_gives_it():
    taxi, refused = Verdict("taxi", 0.6, False), Verdict("oos", 0.6, True)
    assert existing_intent([taxi, taxi, refused]) == "taxi"
    assert existing_intent([taxi, refused, refused]) is None
