import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForMaskedLM

from tests.hub import TOKEN, WITHOUT_TODKIT, run_against, serve

PUSH = """
import todkit
tokenizer = todkit.TodBertTokenizer.from_pretrained({backbone!r})
model = todkit.TodBertForPreTraining.from_backbone({backbone!r}, tokenizer, pooling="last_turn")
args = todkit.TodBertTrainingArguments(
    "out", max_steps=2, save_steps=1, push_to_hub=True, hub_model_id="team/trained", hub_token={token!r}
)
trainer = todkit.TodBertPreTrainer(model, args, train_dataset=todkit.load_sample(), processing_class=tokenizer)
trainer.train()
trainer.push_to_hub()
for part in (model, tokenizer):
    part.push_to_hub("team/parts")
    part.save_pretrained("saved", push_to_hub=True, repo_id="team/saved")
print("null")
"""
PULL = """
import json
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer
answers = []
for name in {names!r}:
    tokenizer, encoder, model = (
        auto.from_pretrained(name, **{options!r}) for auto in (AutoTokenizer, AutoModel, AutoModelForMaskedLM)
    )
    inputs = tokenizer.encode_dialogue("a [SYS] taxi", return_tensors="pt")
    answers.append(encoder(**inputs).pooler_output[0].tolist() + model(**inputs).logits[0, -1].tolist())
    encoder.save_pretrained("again")
    model.save_pretrained("again")
    tokenizer.save_pretrained("again")
print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def pushed(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("push")
    with serve() as server:
        run_against(server, PUSH.format(backbone=backbone, token=TOKEN), folder)
        yield server, folder / "out"


@pytest.mark.parametrize(
    ("prelude", "options"),
    [
        (WITHOUT_TODKIT, {"trust_remote_code": True}),
        ("import todkit", {}),
        ("import transformers, todkit", {"trust_remote_code": True}),
    ],
)
def test_checkpoints_load_from_a_folder_and_a_hub_with_or_without_todkit(pushed, tokenizer, tmp_path, prelude, options):
    server, folder = pushed
    names = [str(folder), "team/trained", "team/parts", "team/saved", "again"]
    answers = run_against(server, prelude + PULL.format(names=names, options=options), tmp_path)
    model = AutoModelForMaskedLM.from_pretrained(folder)
    inputs = tokenizer.encode_dialogue("a [SYS] taxi", return_tensors="pt")
    expected = torch.cat([model.bert(**inputs).pooler_output[0], model(**inputs).logits[0, -1]])
    assert_close(torch.tensor(answers), expected.expand(len(names), -1))


def test_every_push_holds_the_code_and_no_file_holds_the_token(pushed):
    server, folder = pushed
    _, first, *_, last = server.commits["team/trained"]
    assert {name for name in last if name.endswith(".py")} == {name for name in first if name.endswith(".py")} != set()
    assert "training_args.bin" in last
    saved = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in [*first.values(), *last.values(), *saved])
