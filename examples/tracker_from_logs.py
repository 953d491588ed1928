"""Train a state tracker on chat logs, and follow a new conversation with it turn by turn."""

import argparse
import json
from pathlib import Path

from transformers import pipeline, set_seed

import todkit

recipe = todkit.get_recipe("dst", "fast")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default=Path(__file__).with_name("bike_hire.csv"), help="logs whose turns have a state")
parser.add_argument("--model", default=recipe.backbone, help="the backbone")
parser.add_argument("--output_dir", default="runs/tracker")
parser.add_argument("--max_steps", type=int, default=300, help="-1 for the recipe's epochs, which suit longer logs")
options = parser.parse_args()

set_seed(0)
logs = todkit.load_dialogues(options.data, split="train")  # `todkit inspect FILE` shows how a file is read
tokenizer = todkit.TodBertTokenizer.from_pretrained(options.model)
model = todkit.TodBertForDST.from_backbone(options.model, tokenizer, **recipe.config)
args = todkit.TodBertTaskArguments(options.output_dir, max_steps=options.max_steps, **recipe.arguments)
trainer = todkit.TodBertDSTTrainer(model, args, train_dataset=logs, processing_class=tokenizer)
trainer.train()  # the slots and their values come from the logs
trainer.save_model()
if trainer.eval_dataset:  # very short logs have no dialogues to spare
    print(f"Dev joint accuracy: {trainer.evaluate()['eval_joint_accuracy']:.1f}%")

# Keep one conversation for each customer. It encodes only the newest exchange.
live = pipeline("dialogue-state", model=options.output_dir).conversation()
for role, text in [
    ("user", "I'd like to hire an electric bike on Saturday."),
    ("assistant", "Where would you like to collect it?"),
    ("user", "At the harbour, please."),
    ("assistant", "That's booked. Anything else?"),
    ("user", "Sorry, make that Sunday."),
]:
    answer = live.add(role, text)
    print(f"{role}: {text}")
    if role == "user":
        print(f"  state: {json.dumps(answer['state'], ensure_ascii=False)}")
