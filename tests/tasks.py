"""Tiny labelled dialogues, and models for each task."""

import torch

import todkit
from todkit.dialogue import messages_of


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
    if fields.get("scorer") == "attention":  # only older checkpoints have one, so from_backbone starts none
        model = blank_model(task, backbone, tokenizer, **fields | {"scorer": "spans"})
        model.config.scorer = "attention"
        older = type(model)(model.config).eval()
        older.load_state_dict(model.state_dict(), strict=False)
        for name in ("slot_gates", "slot_pointers", "slot_biases", "age_bias", "mention_bias"):
            torch.nn.init.zeros_(getattr(older.head, name))
        return older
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


def encode_turns(tokenizer, dialogue):
    return tokenizer.turn_encoder.encode_turns(messages_of(dialogue))


def span_texts(model, tokenizer, text, kept):
    """The texts of a tracker's spans whose number `kept` accepts."""
    predictor, processor = model.predictor(tokenizer), model.processors["dst"]
    (window,) = processor.windows(predictor.encode_turns(messages_of(text)), [0], predictor.encoder, {})
    spans = processor.mentions.window_spans(window).flatten()
    return [processor.mentions.text(window, place) for place, number in enumerate(spans) if kept(number)]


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
