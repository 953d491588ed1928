"""Train PersonaSparse on small talk, and chat with it as a persona is turned up."""

import argparse

import todkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="dialogues with personas (default: the embedded sample)")
parser.add_argument("--model", help="the backbone (default: the recipe's)")
parser.add_argument("--output_dir", default="runs/persona")
parser.add_argument("--max_steps", type=int, default=200)
options = parser.parse_args()

chat = todkit.train("persona", options.data, options.output_dir, model=options.model, max_steps=options.max_steps)

persona = {"location": "Leeds", "tags": ["jazz", "hiking"], "facts": ["I have two cats."]}
for alpha in (0.0, 1.0, None):  # None leaves α to the model
    messages = []
    for text in ["Hi! Where do you live?", "Do you have any pets?"]:
        messages.append({"role": "user", "content": text})
        answer = chat(messages, persona=persona, alpha=alpha)
        messages.append({"role": "assistant", "content": answer["response"]})
        print(f"user: {text}\nbot (α {answer['alpha']:.2f}): {answer['response']}")
    print()
