"""Pre-train TOD-BERT on dialogues, push it to the Hub, and rank replies with the pushed model."""

import argparse

import numpy as np
from transformers import pipeline, set_seed

import todkit

recipe = todkit.get_recipe("pretrain", "fast")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="a file, folder or corpus name (default: the embedded sample)")
parser.add_argument("--model", default=recipe.backbone, help="the backbone")
parser.add_argument("--output_dir", default="runs/encoder")
parser.add_argument("--max_steps", type=int, default=100)
parser.add_argument("--hub_model_id", help="a repository to push to, private if it is new (default: no push)")
options = parser.parse_args()

set_seed(0)
dialogues = todkit.load_dialogues(options.data, split="train") if options.data else todkit.load_sample("train")
tokenizer = todkit.TodBertTokenizer.from_pretrained(options.model)
model = todkit.TodBertForPreTraining.from_backbone(options.model, tokenizer, **recipe.config)
args = todkit.TodBertTrainingArguments(
    options.output_dir, max_steps=options.max_steps, hub_model_id=options.hub_model_id, **recipe.arguments
)
trainer = todkit.TodBertPreTrainer(model, args, train_dataset=dialogues, processing_class=tokenizer)
trainer.train()
trainer.save_model()
if options.hub_model_id:
    trainer.push_to_hub()  # after `hf auth login`, or with HF_TOKEN set

embed = pipeline("dialogue-embedding", model=options.hub_model_id or options.output_dir)
context = embed("I need a taxi to the station.")["embedding"]
for reply in ["What time would you like to leave?", "For how many nights?", "Enjoy your meal!"]:
    vector = embed([{"role": "assistant", "content": reply}])["embedding"]
    print(f"{np.dot(context, vector):.3f}  {reply}")
