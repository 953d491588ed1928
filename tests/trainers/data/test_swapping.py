import numpy as np

from tests.tasks import marked
from todkit.corpora.records import to_record
from todkit.trainers.data.swapping import with_other_entities


def test_swapped_entities_move_the_later_offsets():
    messages = to_record([marked("🚕 from Ely to Rye at 9", start="Ely", end="Rye", hour="9")])["messages"]
    texts, generator = {"start": ["King's Lynn"], "end": ["Y"]}, np.random.default_rng(0)
    (message,), labels = with_other_entities(messages, {0: messages[0]["entities"]}, texts, 1, generator)
    assert message["content"] == "🚕 from King's Lynn to Y at 9" != messages[0]["content"]
    assert [message["content"][each["start"] : each["end"]] for each in labels[0]] == ["King's Lynn", "Y", "9"]
