"""Train an intent model on a CSV with the columns `text` and `label`, and ask it about new texts."""

import argparse
from pathlib import Path

import todkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default=Path(__file__).with_name("intents.csv"))
parser.add_argument("--model", help="the backbone (default: the recipe's)")
parser.add_argument("--output_dir", default="runs/intent")
parser.add_argument("--max_steps", type=int, default=-1, help="default: the recipe's epochs")
options = parser.parse_args()

# The held-out rows choose the threshold below which a text is out of scope: the label "oos".
classify = todkit.train(
    "intent", options.data, options.output_dir, model=options.model, max_steps=options.max_steps, dev_share=0.25
)
if dev := classify.report.get("dev"):  # a very small file has no rows to spare
    print(f"Dev accuracy: {dev['after']['accuracy']:.1f}%")

texts = ["When will my order arrive?", "I can't get into my account.", "Who painted the Mona Lisa?"]
for text, answer in zip(texts, classify(texts), strict=True):
    print(f"{text} -> {answer['intent']} ({answer['score']:.2f})")
