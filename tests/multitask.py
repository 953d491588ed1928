"""A tiny model with every head."""

import torch

import todkit
from tests.tasks import ACTS, CAUSAL, INTENTS, ONTOLOGY, REPLIES, lively_model

# job -> the name in `TASKS`, and the fields of its head
HEADS = {
    "intent": ("prototypes", {"head": "prototypes", "labels": INTENTS, "reads_history": False}),
    "entities": ("entities", {"labels": ["area", "price", "to"]}),
    "dst": ("tracker", {"head": "tracker", "scorer": "spans", "ontology": ONTOLOGY}),
    "acts": ("acts", {"labels": ACTS}),
    "response": ("response", {}),
}


@torch.no_grad()
def all_and_singles(backbone, tokenizer, jobs=tuple(HEADS), **fields):
    """A model with these heads, and for each a model of its own with the same weights."""
    fields = CAUSAL | fields
    singles = {job: lively_model(HEADS[job][0], backbone, tokenizer, **fields, **HEADS[job][1]) for job in jobs}
    heads = {job: HEADS[job][1] for job in jobs}
    model = todkit.TodBertForMultiTask.from_backbone(backbone, tokenizer, heads=heads, **fields)
    for job, single in singles.items():
        model.part(job).head.load_state_dict(single.head.state_dict())
    if "response" in jobs:
        model.index = model.build_index(tokenizer, REPLIES)
    return model, singles
