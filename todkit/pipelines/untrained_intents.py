"""Give an encoder a head for intents that needs no training."""

import torch
from transformers import PreTrainedModel

from ..configuration.checks import own_fields
from ..configuration.tasks import TodBertIntentConfig
from ..configuration.todbert import TodBertConfig
from ..dialogue import OUT_OF_SCOPE, Json
from ..errors import UsageError
from ..modeling_tod.heads.labels import PrototypeHead
from ..modeling_tod.intent import TodBertForIntentRecognition
from ..tokenization.todbert import TodBertTokenizer

_FIELDS: dict[str, Json] = {
    "head": "prototypes",
    "labels": [OUT_OF_SCOPE],
    "reads_history": False,
    "nearest_examples": 32,
    "correct_typos": True,
    "read_refusals": True,
    "oos_margin": 0.35,
}


def with_intent_head(model: PreTrainedModel, tokenizer: TodBertTokenizer) -> PreTrainedModel:
    """Add the head to a multi-task model, or return an intent model that shares a bare encoder's weights."""
    if hasattr(model, "add_heads"):
        vars(model.config.head_config("intent")).update(_FIELDS)
        model.add_heads(tokenizer, ["intent"])
        return model
    if hasattr(model, "tasks"):
        raise UsageError(f"This model has no intent head. It has: {', '.join(model.tasks)}.")
    shared = {name: getattr(model.config, name) for name in own_fields(TodBertConfig)}
    with torch.device("meta"):
        classifier = TodBertForIntentRecognition(TodBertIntentConfig(**shared, **_FIELDS))
    classifier.bert = model.base_model
    classifier.head = PrototypeHead(classifier.config).to(model.device, model.dtype)
    classifier.head.init_own_weights()
    return classifier.eval()
