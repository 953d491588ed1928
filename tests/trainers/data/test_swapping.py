import numpy as np

from tests.tasks import blank_model, marked, trainer_for
from todkit.corpora.records import to_record


def test_swapped_entities_move_the_later_offsets(backbone, tokenizer, tmp_path):
    model, data = (
        blank_model("entities", backbone, tokenizer),
        [[marked("King's Lynn, Y", start="King's Lynn", end="Y")]],
    )
    task = trainer_for("entities", model, tokenizer, tmp_path, data, swap_probability=1).task("entities")
    messages = to_record([marked("🚕 from Ely to Rye at 9", start="Ely", end="Rye", hour="9")])["messages"]
    (message,), labels = task.augment(messages, {0: messages[0]["entities"]}, np.random.default_rng(0))
    assert message["content"] == "🚕 from King's Lynn to Y at 9" != messages[0]["content"]
    assert [message["content"][each["start"] : each["end"]] for each in labels[0]] == ["King's Lynn", "Y", "9"]
