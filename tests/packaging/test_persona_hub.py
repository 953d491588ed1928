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
