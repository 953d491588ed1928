"""The configurations of TOD-BERT's tasks, except state tracking. The defaults are the paper's heads."""

from ..errors import UsageError
from .checks import check_choice, check_range, check_type
from .synonyms import tidy_synonyms
from .todbert import TodBertConfig


class TodBertLabelConfig(TodBertConfig):
    """The base of tasks with a list of labels. `id2label` follows `labels`, which a Trainer fills from its data."""

    labels: list[str] | None = None

    def check(self) -> None:
        super().check()
        check_type("labels", labels := self.labels or [], list[str] | tuple[str, ...], "must be a list of strings")
        if len(set(labels)) < len(labels):
            raise UsageError(f"labels holds {next(label for label in labels if labels.count(label) > 1)!r} twice.")
        if labels:
            self.id2label = dict(enumerate(labels))
            self.label2id = {label: index for index, label in enumerate(labels)}


class TodBertIntentConfig(TodBertLabelConfig):
    """Intent recognition.

    Args:
        head: `"linear"` is a softmax in which out-of-scope is one more class. `"prototypes"` scores each intent by its
            similarity to the text, and is out of scope when none reaches `oos_threshold`. The fields from
            `nearest_examples` on need this head.
        oos_label: The intent that means out of scope. A Trainer sets it if the data has a usual name for that.
        oos_threshold: The Trainer chooses it on dev data when training ends. -1 turns out-of-scope answers off.
        oos_margin: The threshold during training, and until `oos_threshold` has been chosen.
        refuse_gibberish: With prototypes, a text that is nearer to empty text and random keys than to any intent, by
            `gibberish_margin`, has 1 taken from its cosines, which puts it out of scope. One with no letter or
            digit is out of scope too. The Trainer sets that vector at the end.
        gibberish_margin: In cosine. A request in a language that training lacked often lies a little nearer to
            gibberish than to its intent. The Trainer raises the margin until its shortest examples pass.
        sign_intents: With prototypes, the intents that training gave to texts with no letter or digit, such as "👍" or
            "?". They outrank the gibberish rule and the threshold. A Trainer and `add_intents` fill this in.
        reads_history: If false, each turn is read alone. Left unset, a Trainer makes it false for a new head if under
            a fifth of its examples have a history, since one would then sway it.
        nearest_examples: How many examples of each intent a Trainer stores, as vectors and hashed character n-grams.
            An intent's similarity then mixes its prototype's cosine with those of its nearest example.
        correct_typos: Read an unknown word as the word of the training texts that lies one slip away.
        read_refusals: In English, "don't X" does not get the intent of X, unless the examples say so.
        score_temperature: Turns similarities into probabilities. A Trainer fits it. By default it is `temperature`.
        prototype_offset: `logits` come from the prototypes alone, so their threshold is `oos_threshold` plus this.
        multi_intent: A turn may have several intents, and answers have `"intents"`. A Trainer turns this on if its
            data has such turns, and makes more of them by joining examples.
        multi_intent_threshold: The cosine from which an intent is one of several. A Trainer chooses it.
        joint_intents: The names that the data has for several intents together, as in `{"a+b": ["a", "b"]}`.
        intent_contexts: The contexts that each follow-up intent needs. A Trainer takes them from its data.
    """

    model_type = "todbert_intent"

    head: str = "linear"
    oos_label: str = "oos"
    oos_threshold: float | None = None
    oos_margin: float = 0.4
    refuse_gibberish: bool = False
    gibberish_margin: float = 0.1
    sign_intents: dict[str, list[str]] | None = None
    reads_history: bool | None = None
    nearest_examples: int = 0
    correct_typos: bool = False
    read_refusals: bool = False
    score_temperature: float | None = None
    prototype_offset: float = 0.0
    multi_intent: bool = False
    multi_intent_threshold: float = 0.35
    joint_intents: dict[str, list[str]] | None = None
    intent_contexts: dict[str, list[str]] | None = None

    def check(self) -> None:
        super().check()
        check_choice(self, "head", "linear", "prototypes")
        check_range(self, "oos_margin", "oos_threshold", "multi_intent_threshold", at_least=-1, at_most=1)
        check_type("oos_label", self.oos_label, str, "must be the name of an intent")
        check_range(self, "nearest_examples")
        check_range(self, "score_temperature", at_least=1e-6)
        if self.multi_intent and self.head != "prototypes":
            raise UsageError('multi_intent needs head="prototypes", which the fast recipe has.')


class TodBertActsConfig(TodBertLabelConfig):
    """Dialogue acts.

    Args:
        next_acts: Predict the acts of the system turn to come. Otherwise tag a turn that has been said.
        tagged_roles: Whose turns are tagged. A Trainer sets it to those that have acts in its data.
        act_threshold: The probability from which an act is given.
    """

    model_type = "todbert_acts"

    next_acts: bool = False
    tagged_roles: list[str] | None = None
    act_threshold: float = 0.5

    def check(self) -> None:
        super().check()
        check_range(self, "act_threshold", below=1)
        if not set(self.tagged_roles or []) <= {"user", "assistant"}:
            raise UsageError(f'tagged_roles may hold "user" and "assistant", not {self.tagged_roles!r}.')


class TodBertEntitiesConfig(TodBertLabelConfig):
    """Entities. `labels` are their kinds.

    Args:
        synonyms: For each kind, the values that some spellings stand for, as in `{"city": {"NYC": "New York"}}`. Those
            under `"*"` hold for every kind. A Trainer adds those of its data.
        symbols_in_entities: An emoji or the like can be in an entity. A Trainer turns this on if its data has such
            an entity. A model that has seen none would take any emoji for a rare name.
        reads_history: If false, each turn is read without those before it. See `TodBertIntentConfig`.
        roles: The labels that stand for a kind in a role, as in `{"city:to": ["city", "to"]}`. A Trainer adds those
            of its data.
        value_features: The head also sees which words look like a date, a number or the like, or have a capital.
        min_span_probability: If set, an entity's score is its probability among all readings of the turn, and one
            below this is left out. Otherwise the score is that of its least sure word.
    """

    model_type = "todbert_entities"

    synonyms: dict[str, dict[str, str]] | None = None
    symbols_in_entities: bool = False
    reads_history: bool | None = None
    roles: dict[str, list[str]] | None = None
    value_features: bool = False
    min_span_probability: float | None = None

    def check(self) -> None:
        super().check()
        check_range(self, "min_span_probability", below=1)
        self.synonyms = tidy_synonyms(self.synonyms or {})


class TodBertResponseConfig(TodBertConfig):
    """Response selection. `similarity`, `symmetric_loss` and `mask_equal_responses` set how it learns to rank."""

    model_type = "todbert_response"
