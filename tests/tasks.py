"""Tiny labelled dialogues, and models for each task."""

import torch

import todkit


def turn(role, content, **labels):
    return {"role": role, "content": content, **labels}


def marked(content, **texts):
    """A user turn whose entities are the first places of these texts."""
    spans = [(kind, content.index(text), len(text)) for kind, text in texts.items()]
    return turn("user", content, entities=[{"entity": kind, "start": at, "end": at + size} for kind, at, size in spans])


HOTEL = [
    marked("a cheap hotel please", price="cheap") | {"intent": "hotel", "state": {"price": "cheap"}},
    turn("assistant", "where", acts=["request"]),
    marked("north", area="north") | {"intent": "inform", "state": {"price": "cheap", "area": "north"}},
    turn("assistant", "for how many nights", acts=["request"]),
    turn("user", "two", intent="inform", state={"price": "cheap", "area": "north", "nights": "2"}),
    turn("assistant", "yes book", acts=["book", "inform"]),
    turn("user", "thanks bye", intent="bye", state={"price": "cheap", "area": "north", "nights": "2"}),
    turn("assistant", "bye", acts=["bye"]),
]
TAXI = [
    turn("assistant", "yes", acts=[]),
    turn("user", "a taxi", intent="taxi", state={}),
    marked("to the station", to="the station") | {"intent": "inform", "state": {"to": "station"}},
    turn("assistant", "a taxi to the station", acts=["inform"]),
    turn("assistant", "book", acts=["book"]),
    turn("user", "yes thanks", intent="bye", state={"to": "station"}),
]
ONTOLOGY = {"area": ["north"], "nights": ["2"], "price": ["cheap"], "to": ["the station", "cheap hotel"]}
SCHEMA = {
    "area": {"description": "where", "values": ["north", "south"]},
    "nights": {"description": "how many nights"},
    "price": {"description": "", "values": ["cheap"]},
    "to": {"description": "where to"},
}
INTENTS, ACTS = ["bye", "hotel", "inform", "oos", "taxi"], ["book", "bye", "inform", "request"]
REPLIES = ["where to", "for how many nights", "bye", "yes"]

# name -> the model's class, its Trainer, its pipeline, and config fields
TASKS = {
    "intent": ("TodBertForIntentRecognition", "TodBertIntentTrainer", "dialogue-intent", {}),
    "prototypes": ("TodBertForIntentRecognition", "TodBertIntentTrainer", "dialogue-intent", {"head": "prototypes"}),
    "dst": ("TodBertForDST", "TodBertDSTTrainer", "dialogue-state", {}),
    "tracker": ("TodBertForDST", "TodBertDSTTrainer", "dialogue-state", {"head": "tracker", "scorer": "spans"}),
    "schema": ("TodBertForDST", "TodBertDSTTrainer", "dialogue-state", {"head": "schema"}),
    "entities": ("TodBertForEntities", "TodBertEntityTrainer", "dialogue-entities", {}),
    "acts": ("TodBertForDialogueActs", "TodBertActTrainer", "dialogue-acts", {}),
    "next-acts": ("TodBertForDialogueActs", "TodBertActTrainer", "dialogue-acts", {"next_acts": True}),
    "response": ("TodBertForResponseSelection", "TodBertResponseTrainer", "response-selection", {}),
    "cosine-response": (
        "TodBertForResponseSelection",
        "TodBertResponseTrainer",
        "response-selection",
        {"similarity": "cosine"},
    ),
}
CAUSAL = {"turn_causal": True, "pooling": "last_turn"}
_LABELS = {
    "dialogue-intent": {"labels": INTENTS},
    "dialogue-acts": {"labels": ACTS},
    "dialogue-entities": {"labels": ["area", "price", "to"]},
    "dialogue-state": {"ontology": ONTOLOGY},
}


def blank_model(task, backbone, tokenizer, **fields):
    model_class, _, _, own = TASKS[task]
    return getattr(todkit, model_class).from_backbone(backbone, tokenizer, **own | fields)


@torch.no_grad()
def lively_model(task, backbone, tokenizer, **fields):
    """An untrained model whose head is random enough for its answers to differ from turn to turn."""
    labels = {"schema": SCHEMA} if task == "schema" else _LABELS.get(TASKS[task][2], {})
    model = blank_model(task, backbone, tokenizer, **labels | fields)
    for parameter in model.head.parameters():
        parameter += torch.randn_like(parameter) / 3
    if hasattr(model.head, "gate"):
        model.head.gate.bias += 3
    if hasattr(model.head, "scorer"):
        model.head.scorer.probes.weight /= 4
        model.head.scorer.biases.weight /= 4
        model.head.scorer.biases.bias += 0.8
        model.head.scorer.rivalry.fill_(0.05)
    if "response" in model.tasks:
        model.index = model.build_index(tokenizer, REPLIES)
    return model


def trainer_for(task, model, tokenizer, folder, train=None, dev=None, **arguments):
    args = todkit.TodBertTaskArguments(str(folder), **{"disable_tqdm": True, "save_strategy": "no"} | arguments)
    return getattr(todkit, TASKS[task][1])(
        model, args, train_dataset=train, eval_dataset=dev, processing_class=tokenizer
    )


def assert_same_answers(first, second):
    """Equal, but for rounding in scores."""
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same_answers(*pair)
    else:
        assert abs(first - second) < 1e-4 if isinstance(first, float) else first == second
