"""Pin a release: save toy models and exports with its code, and record their answers.

    git worktree add ../release REVISION
    python tools/pin_release.py ../release

That writes `files.tar.xz` and `answers.json` into `tests/releases/VERSION`. The tables below list the kinds of file
that 0.2.0 added. The tests call `ask` and `build_trainer` with the current code, so the dialogues and settings must
stay as they are, and this file may use only names that the manual shows.
"""

import contextlib
import json
import shutil
import string
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import cast

if __name__ == "__main__":
    sys.path.insert(0, str(Path(sys.argv[1]).resolve(strict=True)))

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoTokenizer, Trainer, set_seed

import todkit


def user(content: str, intent: str, state: dict[str, str], **entities: str) -> dict:
    spans = [(kind, content.index(text), len(text)) for kind, text in entities.items()]
    marked = [{"entity": kind, "start": start, "end": start + size} for kind, start, size in spans]
    return {"role": "user", "content": content, "intent": intent, "state": state, "entities": marked}


def assistant(content: str, *acts: str) -> dict:
    return {"role": "assistant", "content": content, "acts": list(acts)}


PERSONA = {"location": "York", "tags": ["jazz", "chess"], "facts": ["I keep bees."]}
MESSAGES = [
    [
        user("a cheap hotel please", "hotel", {"price": "cheap"}, price="cheap"),
        assistant("where", "request"),
        user("north, in York", "inform", {"price": "cheap", "area": "north"}, area="north", city="York"),
        assistant("yes book, in York", "book", "inform"),
        user("thanks bye", "bye", {"price": "cheap", "area": "north"}),
    ],
    [
        user("a taxi please", "taxi", {}),
        assistant("where to", "request"),
        user("to the station in NYC", "inform", {"to": "station"}, city="NYC"),
        assistant("bye", "bye"),
    ],
    [
        user("a hotel in the south", "hotel", {"area": "south"}, area="south"),
        assistant("the old inn", "inform"),
        user("yes, a taxi to the old inn", "taxi", {"area": "south", "to": "old inn"}),
    ],
    [user("Thanks!", "bye", {}), assistant("I keep bees, bye", "bye"), user("bye", "bye", {})],
]
DIALOGUES = [{"personas": {"assistant": PERSONA, "user": {"location": "Bath"}}, "messages": each} for each in MESSAGES]
# What the models are asked, besides those dialogues.
TEXTS = ["a taxi 🚕 to NYC please", "A cheap hotel in the South, in York", "👍", "mdqth", "a taxi [SYS] 你好"]
REPLIES = ["where to", "for how many nights", "thanks", "the north"]
WORDS = "a cheap hotel please where north south in york nyc yes book thanks bye taxi to the station old inn keep bees"
SCHEMA = {
    "area": {"description": "where", "values": ["north", "south"]},
    "price": {"description": "cheap", "values": ["cheap"]},
    "to": {"description": "where to"},
}
OTHER_SCHEMA = {"part": {"description": "where", "values": ["south", "north", "old"]}, "to": "where to", "city": "in"}

CAUSAL = {"turn_causal": True, "pooling": "last_turn", "similarity": "cosine"}
INTENT = {"head": "prototypes", "refuse_gibberish": True, "reads_history": False}
ENTITIES = {"synonyms": {"city": {"NYC": "New York"}}}
TRACKER, SCHEMA_HEAD = {"head": "tracker", "scorer": "spans"}, {"head": "schema", "schema": SCHEMA}
HEADS = {"intent": INTENT, "entities": ENTITIES}
# job -> its model's class and its Trainer
JOBS = {
    "intent": ("TodBertForIntentRecognition", "TodBertIntentTrainer"),
    "entities": ("TodBertForEntities", "TodBertEntityTrainer"),
    "dst": ("TodBertForDST", "TodBertDSTTrainer"),
    "acts": ("TodBertForDialogueActs", "TodBertActTrainer"),
    "response": ("TodBertForResponseSelection", "TodBertResponseTrainer"),
    "all": ("TodBertForMultiTask", "TodBertMultiTaskTrainer"),
    "persona": ("PersonaSparseEncoderDecoder", "PersonaSparseTrainer"),
}
# folder -> the job, the backbone, and config fields
CHECKPOINTS: dict[str, tuple[str, str, dict]] = {
    "intent": ("intent", "bert", CAUSAL | INTENT),
    "roberta-intent": ("intent", "roberta", {}),
    "entities": ("entities", "bert", CAUSAL | ENTITIES),
    "tracker": ("dst", "bert", CAUSAL | TRACKER),
    "schema": ("dst", "bert", CAUSAL | SCHEMA_HEAD),
    "acts": ("acts", "bert", CAUSAL),
    "response": ("response", "bert", CAUSAL),
    "all-tracker": ("all", "bert", CAUSAL | {"head_defaults": HEADS | {"dst": TRACKER}}),
    "all-schema": ("all", "bert", CAUSAL | {"head_defaults": {"entities": ENTITIES, "dst": SCHEMA_HEAD}}),
    "persona": ("persona", "llama", {"routing": "joint", "predictor": "match", "alpha_power": 1.5}),
}
# folder -> the checkpoint that it is an ONNX export of
EXPORTS = {f"{name}-onnx": name for name in CHECKPOINTS if name != "persona"} | {"intent-int8": "intent"}
# checkpoint -> the options of each call, besides a plain one
OPTIONS: dict[str, list[dict]] = {
    "intent": [{"top_k": 3}, {"oos_threshold": 0.9}],
    "roberta-intent": [{"top_k": 2}],
    "tracker": [{"details": True}],
    "schema": [{"details": True}, {"schema": OTHER_SCHEMA, "details": True}],
    "response": [{"top_k": 2}, {"candidates": "replies.index"}, {"candidates": REPLIES[:2]}],
    "all-tracker": [{"top_k": 2, "details": True}],
    "all-schema": [{"top_k": 1, "schema": OTHER_SCHEMA}],
    "persona": [{"alpha": 1.0, "num_beams": 2}, {"alpha": 0.0}, {"persona": {"location": "Bath"}}],
}
# A run of the multi-task model, in two epochs. With this epsilon, Adam does not blow up rounding errors.
RUN = {"max_steps": 4, "save_steps": 3, "learning_rate": 0.02, "adam_epsilon": 1e-4}


def save_backbones() -> None:
    """Save random stock models without dropout, whose weights are large enough for attention and biases to matter."""
    letters = string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *letters, *"[],!你"]
    pieces += [f"##{each}" for each in letters]
    symbols = sorted(ByteLevel.alphabet())

    def number(tokens: list[str]) -> dict[str, int]:
        return {token: place for place, token in enumerate(dict.fromkeys(tokens))}

    roberta_tokens = number(["<s>", "<pad>", "</s>", "<unk>", *symbols, "<mask>"])
    chat = transformers.GPT2Tokenizer(vocab=number([*symbols, "<|endoftext|>"]), merges=[])
    chat.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    chat.chat_template = (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    encoder = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "max_position_embeddings": 98}
    decoder = {"num_key_value_heads": 1, "bos_token_id": 256, "eos_token_id": 258, "tie_word_embeddings": True}
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    for kind, tokenizer, fields in (
        ("bert", transformers.BertTokenizer(vocab=number(pieces)), encoder),
        ("roberta", transformers.RobertaTokenizer(vocab=roberta_tokens, merges=[]), encoder | {"type_vocab_size": 1}),
        ("llama", chat, decoder),
    ):
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **shape, **fields)
        auto = transformers.AutoModelForCausalLM if kind == "llama" else transformers.AutoModelForMaskedLM
        model = auto.from_config(config)
        for key, weight in model.named_parameters():
            weight.data += torch.randn_like(weight) / (4 if weight.ndim == 2 and "position" not in key else 20)
        model.save_pretrained(kind)
        tokenizer.save_pretrained(kind)


def build_trainer(name: str, output_dir: str, **arguments: object) -> Trainer:
    """Build a Trainer for a new model of one of `CHECKPOINTS`."""
    job, backbone, fields = CHECKPOINTS[name]
    model_class, trainer_class = (getattr(todkit, each) for each in JOBS[job])
    tokenizer_class = todkit.PersonaSparseTokenizer if job == "persona" else todkit.TodBertTokenizer
    arguments_class = getattr(todkit, "PersonaSparseTrainingArguments" if job == "persona" else "TodBertTaskArguments")
    set_seed(0)
    tokenizer = tokenizer_class.from_pretrained(backbone)
    model = model_class.from_backbone(backbone, tokenizer, **fields)
    arguments |= {"per_device_train_batch_size": 2, "use_cpu": True, "disable_tqdm": True}
    arguments |= {} if job == "persona" else {"dev_share": 0}
    args = arguments_class(output_dir, **arguments)
    return trainer_class(model, args, train_dataset=DIALOGUES, processing_class=tokenizer)


def load(name: str) -> "todkit.DialogueUnderstandingPipeline":
    """Open a model on the CPU, typed as the pipeline that has every task's methods."""
    return cast("todkit.DialogueUnderstandingPipeline", todkit.load(name, device="cpu"))


def save_files() -> None:
    """Fill the working directory. Every path is relative, so that no file names a folder of the machine."""
    set_seed(0)
    save_backbones()
    for name in CHECKPOINTS:
        trainer = build_trainer(name, name, max_steps=80, learning_rate=0.02, save_strategy="no")
        trainer.train()
        for weight in trainer.model.parameters():  # rounded weights take half the room in the archive
            weight.data = weight.data.bfloat16().float()
        if hasattr(trainer.model, "build_index"):
            replies = [each["content"] for messages in MESSAGES for each in messages if each["role"] == "assistant"]
            trainer.model.index = trainer.model.build_index(trainer.processing_class, replies)
        trainer.save_model()
    load("response").index(REPLIES).save("replies.index")
    for name, checkpoint in EXPORTS.items():
        todkit.export_model(checkpoint, name, "onnx", int8=name.endswith("int8"))
    trainer = build_trainer("all-schema", "run", **RUN)
    trainer.train()
    trainer.model.save_pretrained("finished-run")
    for folder in ("run/checkpoint-4", "roberta", "llama"):
        shutil.rmtree(folder)
    Path("logs.json").write_text(json.dumps(DIALOGUES))
    convert = [sys.executable, "-m", "todkit", "convert", str(Path("logs.json").resolve()), "--output"]
    subprocess.run([*convert, str(Path("records.jsonl").resolve())], cwd=Path(todkit.__file__).parents[1], check=True)


def ask(name: str) -> dict:
    """Collect the answers of a checkpoint or an export: with each of its options, for every turn, and live."""
    checkpoint, answer = EXPORTS.get(name, name), load(name)
    inputs: list = [*DIALOGUES, *TEXTS]
    calls = [{}, *OPTIONS.get(checkpoint, [])]
    if checkpoint == "persona":
        ids = AutoTokenizer.from_pretrained(name).encode_dialogues(DIALOGUES[:1], return_tensors="pt")["input_ids"]
        replies = {json.dumps(each): answer(inputs[:5], max_new_tokens=6, **each) for each in calls}
        return replies | {"ids": ids.tolist()}
    answers = {json.dumps(each): answer(inputs, **each) for each in [*calls, {"every_turn": True}]}
    live = answer.conversation()
    return {**answers, "live": [live.add(each["role"], each["content"]) for each in MESSAGES[0]]}


def pin(folder: Path) -> None:
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        save_files()
        with tarfile.open(folder / "files.tar.xz", "w:xz", preset=9) as archive:
            for path in sorted(each for each in Path().rglob("*") if each.is_file()):
                entry = tarfile.TarInfo(str(path))  # without an owner or a time
                entry.size = path.stat().st_size
                with path.open("rb") as file:
                    archive.addfile(entry, file)
        answers: dict[str, object] = {name: ask(name) for name in [*CHECKPOINTS, *EXPORTS]}
        answers["records.jsonl"] = list(todkit.load_dialogues("records.jsonl"))
        live = load("all-tracker").conversation()
        for message in MESSAGES[0]:
            live.add(message["role"], message["content"])
        answers["stored conversation"] = live.state_dict()
    rounded = json.loads(json.dumps(answers), parse_float=lambda text: round(float(text), 6))
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in rounded.items()]
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    pin(Path(__file__).resolve().parents[1] / "tests/releases" / todkit.__version__)
