"""How much the server takes."""

from dataclasses import dataclass, field

HEADER_SECONDS, BODY_SECONDS = 10, 30
SLOTS_PER_TOKEN = 25  # reading a token for so many of a request's slots costs as much as encoding it
SCORES_PER_TOKEN = 256  # the same for a tracker's scores, of which it has one for each user turn, slot and token
MAX_CANDIDATES = 1000
MAX_SLOTS, MAX_VALUES = 500, 5000  # of a request's schema, which becomes a table of one by the other
MAX_BEAMS = 8


@dataclass(frozen=True)
class Limits:
    """Each field is a flag of `todkit serve`."""

    max_body_bytes: int = field(default=262_144, metadata={"help": "a larger request gets 413"})
    max_turns: int = field(default=200, metadata={"help": "a request with more messages gets 413"})
    max_tokens: int = field(default=8192, metadata={"help": "a request that costs more tokens gets 413"})
    max_waiting: int = field(default=256, metadata={"help": "unanswered requests for a model; the next gets 503"})
    batch_tokens: int = field(default=2048, metadata={"help": "the most tokens in a batch, with their history"})
    cache_mb: int = field(default=256, metadata={"help": "each model's cache of conversations; 0 for none"})
