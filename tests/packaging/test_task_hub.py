from tests.hub import WITHOUT_TODKIT, run_against, serve
from tests.tasks import CAUSAL, HOTEL, TAXI, assert_same_answers, lively_model

PUSH = """
import todkit
from transformers import AutoModel, AutoTokenizer
for name in {names!r}:
    AutoModel.from_pretrained(name).push_to_hub(f"team/{{name}}")
    AutoTokenizer.from_pretrained(name).push_to_hub(f"team/{{name}}")
print("null")
"""
PULL = """
import json
from transformers import AutoModel, AutoTokenizer
answers = []
for name in {names!r}:
    model = AutoModel.from_pretrained(f"team/{{name}}", trust_remote_code=True)
    tokenizer = AutoTokenizer.from_pretrained(f"team/{{name}}", trust_remote_code=True)
    answers.append(model.answer(tokenizer, {dialogues!r}, every_turn=True))
print(json.dumps(answers))
"""


def test_task_models_answer_in_text_from_a_hub_without_todkit(backbone, tokenizer, tmp_path):
    names, expected = ["prototypes", "tracker", "acts", "cosine-response"], []
    for name in names:
        model = lively_model(name, backbone, tokenizer, **CAUSAL)
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / name)
        expected.append(model.answer(tokenizer, [HOTEL, TAXI], every_turn=True))
    with serve() as server:
        run_against(server, PUSH.format(names=names), tmp_path)
        pull = WITHOUT_TODKIT + PULL.format(names=names, dialogues=[HOTEL, TAXI])
        assert_same_answers(run_against(server, pull, tmp_path), expected)
