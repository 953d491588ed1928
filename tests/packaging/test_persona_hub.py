from pathlib import Path

from tests.dialogues import SMALL_TALK
from tests.hub import WITHOUT_TODKIT, run_against, serve

REPLY = f"""
inputs = tokenizer.encode_dialogues({SMALL_TALK!r}, return_tensors="pt")
replies = model.eval().generate(**inputs, num_beams=2, no_repeat_ngram_size=1, max_new_tokens=8)
answers.append([replies.tolist(), inputs["attribute_ids"].tolist()])
"""
PUSH = """
import json, todkit
tokenizer, answers = todkit.PersonaSparseTokenizer.from_pretrained({backbone!r}), []
model = todkit.PersonaSparseEncoderDecoder.from_backbone({backbone!r}, tokenizer, routing="joint")
args = todkit.PersonaSparseTrainingArguments("out", max_steps=2, hub_model_id="team/persona")
trainer = todkit.PersonaSparseTrainer(model, args, train_dataset={data!r}, processing_class=tokenizer)
trainer.train()
trainer.push_to_hub()
"""
PULL = """
from transformers import AutoTokenizer, {auto}
tokenizer, model = (auto.from_pretrained({name!r}, trust_remote_code=True) for auto in (AutoTokenizer, {auto}))
"""
SHOW = "print(json.dumps(answers))"
LORA = f"""
import todkit, torch
from transformers.dynamic_module_utils import get_class_from_dynamic_module
tokenizer = todkit.PersonaSparseTokenizer.from_pretrained("team/base")
model = todkit.PersonaSparseEncoderDecoder.from_backbone("team/base", tokenizer, routing="joint")
args = todkit.PersonaSparseTrainingArguments("out", max_steps=2, learning_rate=0.01, lora_rank=1, hub_model_id="team/a")
trainer = todkit.PersonaSparseTrainer(model, args, train_dataset={SMALL_TALK!r}, processing_class=tokenizer)
trainer.train()
trainer.push_to_hub()
trainer.hub_model_id = "team/base"
trainer.push_to_hub()
shipped = get_class_from_dynamic_module(model.config.auto_map["AutoModel"], "team/a")
for pulled in (todkit.load("team/a").model, shipped.from_pretrained("team/a", cache_dir="empty")):
    torch.testing.assert_close(pulled.state_dict(), model.state_dict())
print(0)
"""


def test_a_persona_model_answers_the_same_where_todkit_is_absent(gpt2_backbone, tmp_path):
    with serve() as server:
        pushed = run_against(
            server, PUSH.format(backbone=gpt2_backbone, data=SMALL_TALK) + REPLY + SHOW, tmp_path / "a"
        )
        sources = {"AutoModel": str(tmp_path / "a/out"), "AutoModelForSeq2SeqLM": "team/persona"}
        pulls = "".join(PULL.format(auto=auto, name=name) + REPLY for auto, name in sources.items())
        assert (
            run_against(server, f"{WITHOUT_TODKIT}import json; answers = []{pulls}{SHOW}", tmp_path / "b") == pushed * 2
        )


def test_a_lora_run_is_pushed_as_a_difference_that_outlives_a_change_of_its_base(gpt2_backbone, tmp_path):
    with serve() as server:
        base = {file.name: file.read_bytes() for file in Path(gpt2_backbone).iterdir()}
        server.commits |= {"team/base": [base], "team/a": [{"model.safetensors": b"of an earlier run"}]}
        run_against(server, LORA, tmp_path)
    names = {"model.safetensors", "difference.safetensors"}
    assert server.commits["team/a"][-1].keys() & names == {"difference.safetensors"}
    assert server.commits["team/base"][-1].keys() & names == {"model.safetensors"}  # not a difference from itself
