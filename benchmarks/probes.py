"""What a frozen encoder knows: linear probes on its vectors, and a map of its replies."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from tasks import Benchmark, Records
from transformers import pipeline, set_seed

import todkit
from todkit.corpora.records import reply_positions
from todkit.corpora.splits import draw, draw_shots
from todkit.evaluation.labels import act_metrics, intent_metrics
from todkit.evaluation.ranking import k_of_100

Labelled = list[tuple[list[Any], list[str]]]  # a dialogue up to a turn, and that turn's labels

SHOTS, DIALOGUES, MAPPED_REPLIES, MAPPED_ACTS = 10, 84, 600, 6
_INVERSE_PENALTY = 100  # vectors have unit length, so scikit-learn's default would underfit


class Encoder:
    """Unit vectors as a pre-training recipe pools them. Each input is encoded once."""

    def __init__(self, name: str, recipe: str) -> None:
        set_seed(0)
        tokenizer, config = todkit.TodBertTokenizer.from_pretrained(name), todkit.get_recipe("pretrain", recipe).config
        model = todkit.TodBertModel.from_backbone(name, tokenizer, **config | {"similarity": "cosine"})
        self.embed = pipeline("dialogue-embedding", model=model, tokenizer=tokenizer, batch_size=32)
        self.known: dict[str, list[float]] = {}

    def __call__(self, dialogues: Sequence[Any]) -> np.ndarray:
        new = {key: each for each in dialogues if (key := repr(each)) not in self.known}
        self.known.update(zip(new, (each["embedding"] for each in self.embed(list(new.values()))), strict=True))
        return np.array([self.known[repr(each)] for each in dialogues])


def intents(records: Records) -> Labelled:
    return [(each["messages"], [each["messages"][0]["intent"]]) for each in records]


def acts(records: Records) -> Labelled:
    turns = ((each["messages"], end) for each in records for end in reply_positions(each["messages"]))
    return [(messages[: end + 1], messages[end]["acts"]) for messages, end in turns if "acts" in messages[end]]


def changed_slots(records: Records) -> Labelled:
    found = []
    for messages in (each["messages"] for each in records):
        before: dict[str, Any] = {}
        for end, message in enumerate(messages):
            if (state := message.get("state")) is not None:
                found.append((messages[: end + 1], [slot for slot in state if state[slot] != before.get(slot)]))
                before = dict(state)
    return found


def _fit(encoder: Encoder, train: Labelled, test: Labelled, several: bool) -> list[Any]:
    """The labels that a logistic regression gives the test turns: any number of them, or one."""
    features, asked = (encoder([dialogue for dialogue, _ in each]) for each in (train, test))
    labels, linear = [names for _, names in train], LogisticRegression(C=_INVERSE_PENALTY, max_iter=300)
    if not several:
        return list(linear.fit(features, np.ravel(labels)).predict(asked))
    coding = MultiLabelBinarizer()
    fitted = OneVsRestClassifier(linear).fit(features, coding.fit_transform(labels))
    return coding.inverse_transform(fitted.predict(asked))


def probe(encoder: Encoder, clinc: Benchmark, multiwoz: Benchmark, seed: int) -> dict[str, float]:
    test = intents(clinc.test)
    shots = intents(draw_shots(clinc.train, SHOTS, seed, lambda record: [record["messages"][0]["intent"]]))
    answers = _fit(encoder, shots, test, several=False)
    scores = {"intent": intent_metrics([label for _, (label,) in test], answers)["accuracy"]}
    few = draw(multiwoz.train, DIALOGUES, seed)[0]
    for name, labelled in (("dst", changed_slots), ("acts", acts)):
        test = labelled(multiwoz.test)
        answers = _fit(encoder, labelled(few), test, several=True)
        scores[name] = act_metrics([labels for _, labels in test], answers)["micro_f1"]
    pairs = [each["messages"][: end + 1] for each in multiwoz.test for end in reply_positions(each["messages"])]
    vectors = encoder([each[:-1] for each in pairs]), encoder([each[-1:] for each in pairs])
    scores["response"] = k_of_100(*vectors, seed=seed)["1_of_100"]
    return {name: round(value, 2) for name, value in scores.items()}


def reply_map(encoder: Encoder, records: Records, seed: int) -> dict[str, Any]:
    """t-SNE places of replies that have one act, by act, and how often a reply's nearest other one shares its act."""
    single = {messages[-1]["content"]: labels[0] for messages, labels in acts(records) if len(labels) == 1}
    common = dict(Counter(single.values()).most_common(MAPPED_ACTS))
    replies = [(text, act) for text, act in single.items() if act in common][:MAPPED_REPLIES]
    vectors = encoder([[{"role": "assistant", "content": text}] for text, _ in replies])
    names = np.array([act for _, act in replies])
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(1)
    places = TSNE(metric="cosine", random_state=seed).fit_transform(vectors)
    return {
        "same_act_as_nearest": round(100 * float((names[nearest] == names).mean()), 1),
        "places": {act: " ".join(f"{x:.1f},{y:.1f}" for x, y in places[names == act]) for act in common},
    }
