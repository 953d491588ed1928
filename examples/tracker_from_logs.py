"""Train a state tracker on chat logs, and follow a new conversation with it turn by turn."""

import argparse
import json
from pathlib import Path

import todkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default=Path(__file__).with_name("bike_hire.csv"), help="logs whose turns have a state")
parser.add_argument("--model", help="the backbone (default: the recipe's)")
parser.add_argument("--output_dir", default="runs/tracker")
parser.add_argument("--max_steps", type=int, default=300, help="-1 for the recipe's epochs, which suit longer logs")
options = parser.parse_args()

# The slots and their values come from the logs. `todkit inspect FILE` shows how a file is read.
track = todkit.train("dst", options.data, options.output_dir, model=options.model, max_steps=options.max_steps)
if dev := track.report.get("dev"):  # very short logs have no dialogues to spare
    print(f"Dev joint accuracy: {dev['after']['joint_accuracy']:.1f}%")

live = track.conversation()  # keep one for each customer; it encodes only the newest exchange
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
