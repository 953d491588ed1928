"""Train PersonaSparse on small talk, and chat with it as a persona is turned up."""

import argparse

from transformers import pipeline, set_seed

import todkit

recipe = todkit.get_recipe("persona", "fast")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="dialogues with personas (default: the embedded sample)")
parser.add_argument("--model", default=recipe.backbone, help="a GPT-2 checkpoint")
parser.add_argument("--output_dir", default="runs/persona")
parser.add_argument("--max_steps", type=int, default=200)
options = parser.parse_args()

set_seed(0)
data = todkit.load_dialogues(options.data, split="train") if options.data else todkit.load_sample("train", "persona")
tokenizer = todkit.PersonaSparseTokenizer.from_pretrained(options.model)
model = todkit.PersonaSparseEncoderDecoder.from_backbone(options.model, tokenizer, **recipe.config)
model.generation_config.update(**recipe.generation)
args = todkit.PersonaSparseTrainingArguments(
    options.output_dir, max_steps=options.max_steps, **recipe.arguments | recipe.machine
)
trainer = todkit.PersonaSparseTrainer(model, args, train_dataset=data, processing_class=tokenizer)
trainer.train()
trainer.save_model()

chat = pipeline("persona-chat", model=options.output_dir)
persona = {"location": "Leeds", "tags": ["jazz", "hiking"], "facts": ["I have two cats."]}
for alpha in (0.0, 1.0, None):  # None leaves α to the model
    messages = []
    for text in ["Hi! Where do you live?", "Do you have any pets?"]:
        messages.append({"role": "user", "content": text})
        answer = chat(messages, persona=persona, alpha=alpha)
        messages.append({"role": "assistant", "content": answer["response"]})
        print(f"user: {text}\nbot (α {answer['alpha']:.2f}): {answer['response']}")
    print()
