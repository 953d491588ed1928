"""Train an intent model on a CSV with the columns `text` and `label`, and ask it about new texts."""

import argparse
from pathlib import Path

from transformers import pipeline, set_seed

import todkit

recipe = todkit.get_recipe("intent", "fast")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default=Path(__file__).with_name("intents.csv"))
parser.add_argument("--model", default=recipe.backbone, help="the backbone")
parser.add_argument("--output_dir", default="runs/intent")
parser.add_argument("--max_steps", type=int, default=-1, help="default: the recipe's epochs")
options = parser.parse_args()

set_seed(0)
rows = todkit.load_dialogues(options.data, split="train")
tokenizer = todkit.TodBertTokenizer.from_pretrained(options.model)
model = todkit.TodBertForIntentRecognition.from_backbone(options.model, tokenizer, **recipe.config)
# The held-out rows choose the threshold below which a text is out of scope: the label "oos".
args = todkit.TodBertTaskArguments(options.output_dir, max_steps=options.max_steps, dev_share=0.25, **recipe.arguments)
trainer = todkit.TodBertIntentTrainer(model, args, train_dataset=rows, processing_class=tokenizer)
trainer.train()
trainer.save_model()
if trainer.eval_dataset:  # a very small file has no rows to spare
    print(f"Dev accuracy: {trainer.evaluate()['eval_accuracy']:.1f}%")

classify = pipeline("dialogue-intent", model=options.output_dir)
texts = ["Has my parcel left the warehouse?", "I can't get into my account.", "Who painted the Mona Lisa?"]
for text, answer in zip(texts, classify(texts), strict=True):
    print(f"{text} -> {answer['intent']} ({answer['score']:.2f})")
