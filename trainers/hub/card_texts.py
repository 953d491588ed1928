"""What a model card says about each kind of checkpoint."""

from typing import NamedTuple


class CardText(NamedTuple):
    summary: str
    snippet: str  # NAME stands for the repository
    limits: tuple[str, ...]


_LOAD = """\
from transformers import AutoModel, AutoTokenizer

model = AutoModel.from_pretrained(NAME, trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained(NAME, trust_remote_code=True)
messages = [{"role": "user", "content": "A cheap hotel in the north, please."}]
"""
_EMBED = _LOAD + 'print(model(**tokenizer.encode_dialogue(messages, return_tensors="pt")).pooler_output[0].tolist())\n'
ANSWER = _LOAD + "print(model.answer(tokenizer, [messages])[0])\n"
_RANK = _LOAD + (
    'index = model.build_index(tokenizer, ["For how many nights?", "Your taxi is booked."])\n'
    "print(model.answer(tokenizer, [messages], index=index)[0])\n"
)
_REPLY = _LOAD + (
    'inputs = tokenizer.encode_dialogue(messages, persona={"facts": ["I have two cats."]}, return_tensors="pt")\n'
    "print(repr(tokenizer.decode_reply(model.generate(**inputs, alpha=0.8)[0])))\n"
)

_TODBERT = "TOD-BERT (Wu et al. 2020, arXiv 2004.06871)"
_OWN_DATA = "Expect the metrics only on dialogues like the evaluation data, in its language and domains."
_WINDOW = "It reads the last `max_context_length` tokens of a dialogue."
_WRITES = "It can write false or offensive text, and can repeat its training data."

ENCODER = CardText(
    f"A {_TODBERT} encoder, pre-trained on dialogue. It gives a vector for a dialogue, and is a base for tasks.",
    _EMBED,
    (_OWN_DATA, _WINDOW),
)
INTENT = CardText(
    f"A {_TODBERT} model that names the intent of a user turn.",
    ANSWER,
    (_OWN_DATA, _WINDOW, "It gives one intent for a turn, and can take an out-of-scope request for a known one."),
)
DST = CardText(
    f"A {_TODBERT} model that tracks the value of each slot through a dialogue.",
    ANSWER,
    (_OWN_DATA, "A new slot needs training.", "`config.json` holds every slot value of the training data."),
)
ACTS = CardText(
    f"A {_TODBERT} model that names dialogue acts.",
    ANSWER,
    (_OWN_DATA, _WINDOW, "With `next_acts` they are those of the turn to come, else of a turn that was said."),
)
RESPONSE = CardText(
    f"A {_TODBERT} model that ranks candidate replies to a dialogue.",
    _RANK,
    (_OWN_DATA, _WINDOW, "It ranks replies even if none fits.", "`responses.index` holds replies word for word."),
)
PERSONA = CardText(
    "A PersonaSparse (Zheng et al. 2020, arXiv 1911.04700) model. It replies in a persona, and α, from 0 to 1, "
    "sets how much of that shows.",
    _REPLY,
    (_OWN_DATA, _WRITES, "The tokenizer holds the attribute values of the training personas."),
)
LANGUAGE_MODEL = PERSONA._replace(
    summary="A language model that is the first stage of PersonaSparse (Zheng et al. 2020, arXiv 1911.04700).",
    limits=(_OWN_DATA, _WRITES, "It has not been trained to read a persona."),
)
