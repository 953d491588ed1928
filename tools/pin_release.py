"""Pin a release: save tiny random files of every kind with its code, and record their answers and its public surface.

    git worktree add ../release REVISION
    PYTHONPATH=../release python tools/pin_release.py tests/releases/VERSION

That writes `files.tar.xz`, `answers.json` and `surface.json`. The tests in `tests/releases` find each such folder, put
the questions below to the same files with the current code, and compare. A later release may add to the tables here.
The dialogues and the training settings must stay, as every pinned answer depends on them.
"""

import argparse
import contextlib
import dataclasses
import inspect
import json
import shutil
import string
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn
from unittest import mock

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer, PreTrainedModel, Trainer, pipeline, set_seed

import todkit
from todkit.cli.main import main
from todkit.corpora.ontology import read_ontology

PERSONA = {"location": "York", "tags": ["jazz", "chess"], "facts": ["I keep bees."]}
TURNS: list[list[tuple[str, dict]]] = [
    [
        ("a cheap hotel please", {"intent": "hotel", "state": {"price": "cheap"}}),
        ("where", {"acts": ["request"]}),
        ("north, in York", {"intent": "inform", "state": {"price": "cheap", "area": "north"}}),
        ("for how many nights", {"acts": ["request"]}),
        ("two", {"intent": "inform", "state": {"price": "cheap", "area": "north", "nights": "2"}}),
        ("yes book", {"acts": ["book", "inform"]}),
        ("thanks bye", {"intent": "bye", "state": {"price": "cheap", "area": "north", "nights": "2"}}),
    ],
    [
        ("a taxi [SYS] _SPE 你好", {"intent": "taxi", "state": {}}),
        ("where to", {"acts": ["request"]}),
        ("to the station", {"intent": "inform", "state": {"to": "station"}}),
    ],
    [("Thanks!", {"intent": "bye", "state": {}}), ("jazz, bye", {"acts": ["bye"]}), ("bye", {"intent": "bye"})],
    [("a hotel", {"intent": "hotel", "state": {}}), ("bees", {"acts": ["inform"]}), ("yes", {"intent": "inform"})],
]
DIALOGUES = [
    {
        "personas": {"assistant": PERSONA, "user": {"location": "Bath"}} if number != 1 else None,
        "messages": [
            {"role": "assistant" if place % 2 else "user", "content": text, **labels}
            for place, (text, labels) in enumerate(turns)
        ],
    }
    for number, turns in enumerate(TURNS)
]
REPLIES = ["where to", "for how many nights", "bye", "yes"]
WORDS = "user system a taxi please where to the station hotel cheap north for how many nights two book yes thanks bye"

CAUSAL = {"turn_causal": True, "pooling": "last_turn"}
INTENTS, ACTS = {"labels": ["bye", "hotel", "inform", "oos", "taxi"]}, {"labels": ["book", "bye", "inform", "request"]}
SLOTS = {"ontology": {"area": ["north"], "nights": ["2"], "price": ["cheap"], "to": ["the station", "cheap hotel"]}}
# folder -> the model's class, its pipeline, and config fields
CHECKPOINTS: dict[str, tuple[str, str, dict]] = {
    "pretrain": ("TodBertForPreTraining", "dialogue-embedding", {}),
    "causal-pretrain": ("TodBertForPreTraining", "dialogue-embedding", {"similarity": "cosine"} | CAUSAL),
    "intent": ("TodBertForIntentRecognition", "dialogue-intent", INTENTS),
    "prototypes": ("TodBertForIntentRecognition", "dialogue-intent", {"head": "prototypes"} | INTENTS | CAUSAL),
    "dst": ("TodBertForDST", "dialogue-state", SLOTS),
    "tracker": ("TodBertForDST", "dialogue-state", {"head": "tracker"} | SLOTS),
    "causal-tracker": ("TodBertForDST", "dialogue-state", {"head": "tracker"} | SLOTS | CAUSAL),
    "acts": ("TodBertForDialogueActs", "dialogue-acts", ACTS),
    "next-acts": ("TodBertForDialogueActs", "dialogue-acts", {"next_acts": True} | ACTS | CAUSAL),
    "response": ("TodBertForResponseSelection", "response-selection", {}),
    "cosine-response": (
        "TodBertForResponseSelection",
        "response-selection",
        {"similarity": "cosine", "pooling": "last_turn"},
    ),
    "separate": ("PersonaSparseEncoderDecoder", "persona-chat", {}),
    "joint": ("PersonaSparseEncoderDecoder", "persona-chat", {"routing": "joint", "persona_layer_share": 0.5}),
}
# the checkpoint that a run starts from -> its Trainer, its arguments' class, and arguments
RUNS: dict[str, tuple[str, str, dict]] = {
    "pretrain": ("TodBertPreTrainer", "TodBertTrainingArguments", {}),
    "acts": ("TodBertActTrainer", "TodBertTaskArguments", {"lora_rank": 2}),
    "joint": ("PersonaSparseTrainer", "PersonaSparseTrainingArguments", {}),
}
# folder -> the checkpoint, the format, and int8
EXPORTS = {
    "export-bert": ("pretrain", "bert", False),
    "export-sentence-transformers": ("cosine-response", "sentence-transformers", False),
    "export-onnx": ("prototypes", "onnx", False),
    "export-onnx-int8": ("cosine-response", "onnx", True),
}
# Those that a user calls. The other methods of public classes are hooks between todkit's own parts.
METHODS = """__init__ __call__ add add_labels add_values answer assistant build_index choose_oos_threshold compute_loss
conversation create_model_card decode_reply embed encode_dialogue encode_dialogues evaluate fit_tokenizer forward
from_backbone from_characters from_pretrained from_scratch from_tokenizer get_encoder get_eval_dataloader
get_input_embeddings get_output_embeddings get_test_dataloader get_train_dataloader index learn_attributes load predict
push_to_hub reset save save_model save_pretrained search set_input_embeddings set_output_embeddings train user"""
COMMANDS = [
    "pretrain --output_dir DIR",
    *(f"train {job} --output_dir DIR" for job in ("intent", "dst", "acts", "next-acts", "response", "persona", "lm")),
    *("evaluate MODEL DATA", "predict MODEL DATA", "chat MODEL", "export MODEL DIR --format bert", "demo MODEL"),
    *("inspect DATA", "convert DATA"),
]


def save_backbones() -> None:
    """Stock models without dropout, whose weights are large enough for attention and biases to matter."""
    characters = string.ascii_lowercase + string.digits
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *characters, *"[],!_你"]
    words = list(dict.fromkeys([*words, *(f"##{each}" for each in string.ascii_lowercase)]))
    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 48}
    rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    bert = transformers.BertConfig(vocab_size=len(words), intermediate_size=12, **shape, **rates)
    symbols = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    rates = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    shape |= {"max_position_embeddings": 128, "bos_token_id": 256, "eos_token_id": 256}
    gpt2 = transformers.GPT2Config(vocab_size=len(symbols), n_inner=12, **shape, **rates)
    for name, model in (("bert", transformers.BertForMaskedLM(bert)), ("gpt2", transformers.GPT2LMHeadModel(gpt2))):
        for key, weight in model.named_parameters():
            weight.data += torch.randn_like(weight) / (2 if weight.ndim == 2 and "position" not in key else 10)
        model.save_pretrained(name)
    transformers.BertTokenizer(vocab={each: place for place, each in enumerate(words)}).save_pretrained("bert")
    vocabulary = {each: place for place, each in enumerate(symbols)}
    transformers.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained("gpt2")


@torch.no_grad()
def save_checkpoint(name: str) -> None:
    class_name, task, fields = CHECKPOINTS[name]
    backbone, kind = ("gpt2", "PersonaSparse") if task == "persona-chat" else ("bert", "TodBert")
    tokenizer = getattr(todkit, f"{kind}Tokenizer").from_pretrained(backbone)
    if task == "persona-chat":
        tokenizer.learn_attributes([PERSONA, {"location": "Bath"}])
    model = getattr(todkit, class_name).from_backbone(backbone, tokenizer, **fields)
    for key, weight in model.named_parameters():
        if key.startswith(("head.", "transformer.attributes", "transformer.predictor")):
            weight += torch.randn_like(weight) / 2 + 2 * (key == "head.gate.bias")
    if task == "dialogue-acts":  # centre the logits, so that the acts differ from turn to turn
        (bias,) = (weight for key, weight in model.head.named_parameters() if key.endswith("bias"))
        bias -= model(**tokenizer.encode_dialogues(DIALOGUES, return_tensors="pt")).logits.mean(0)
    if task == "response-selection":
        model.index = model.build_index(tokenizer, REPLIES)
    model.save_pretrained(name)
    tokenizer.save_pretrained(name)


def trainer_of(name: str) -> Trainer:
    """A run of four steps in two epochs, which saves after the third."""
    trainer, arguments, own = RUNS[name]
    set_seed(0)
    model = getattr(todkit, CHECKPOINTS[name][0]).from_pretrained(name)
    # With this epsilon, Adam does not blow up the rounding errors in gradients that should be 0.
    steps = {"max_steps": 4, "save_steps": 3, "learning_rate": 0.02, "adam_epsilon": 1e-4}
    args = getattr(todkit, arguments)(
        f"run-{name}", per_device_train_batch_size=2, use_cpu=True, disable_tqdm=True, **steps, **own
    )
    return getattr(todkit, trainer)(
        model, args, train_dataset=DIALOGUES, processing_class=AutoTokenizer.from_pretrained(name)
    )


def save_files() -> None:
    """Fill the working directory. Every path is relative, so that no file names a folder of this machine."""
    set_seed(0)
    save_backbones()
    for name in CHECKPOINTS:
        save_checkpoint(name)
    pipeline("response-selection", model="response").index(["a taxi", "the north", "thanks"]).save("replies.index")
    for name, (checkpoint, format, int8) in EXPORTS.items():
        todkit.export_model(checkpoint, name, format, int8)
    for name in RUNS:
        trainer = trainer_of(name)
        trainer.train()
        trainer.model.save_pretrained(f"finished-{name}")
        shutil.rmtree(f"run-{name}/checkpoint-4")
    Path("logs.json").write_text(json.dumps(DIALOGUES))
    main(["convert", "logs.json", "--output", "records.jsonl"])


@torch.no_grad()
def checkpoint_answers(name: str) -> dict:
    class_name, task, fields = CHECKPOINTS[name]
    answer, tokenizer = pipeline(task, model=name, device="cpu"), AutoTokenizer.from_pretrained(name)
    model: PreTrainedModel = getattr(todkit, class_name).from_pretrained(name)
    inputs = tokenizer.encode_dialogues(DIALOGUES, return_tensors="pt")
    found: dict = {"ids": {key: value.tolist() for key, value in inputs.items() if key.endswith("input_ids")}}
    if task == "persona-chat":
        labels = inputs["input_ids"][:, 1:4]
        scored = model(**inputs, labels=labels, lm_labels=inputs["input_ids"], persona_related=torch.arange(4) % 2)
        replies = [answer(DIALOGUES, max_new_tokens=5, **each) for each in ({}, {"alpha": 1.0, "num_beams": 2})]
        return found | {"answers": replies, "logits": scored.logits[..., :4].tolist(), "loss": scored.loss.item()}
    if task == "dialogue-embedding":
        logits = AutoModelForMaskedLM.from_pretrained(name)(**inputs).logits[:, :5, :4]
        vectors = AutoModel.from_pretrained(name)(**inputs).pooler_output
        return found | {"answers": answer(DIALOGUES), "logits": logits.tolist(), "vectors": vectors.tolist()}
    if "labels" in fields:
        found["logits"] = model(**inputs).logits.tolist()
    return found | {"answers": answer(DIALOGUES, every_turn=True)}


@torch.no_grad()
def export_answers(name: str) -> list:
    if EXPORTS[name][1] == "onnx":
        return todkit.onnx_pipeline(name, threads=1)(DIALOGUES)
    if EXPORTS[name][1] == "bert":
        ids = AutoTokenizer.from_pretrained(name).apply_chat_template(DIALOGUES[0]["messages"], return_tensors="pt")
        return AutoModelForMaskedLM.from_pretrained(name)(**ids).logits[0, :, :4].tolist()
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu").encode(REPLIES, prompt_name="assistant").tolist()


def file_answers(name: str) -> list:
    if name == "records.jsonl":
        return list(todkit.load_dialogues(name))
    return pipeline("response-selection", model="response", device="cpu")(DIALOGUES, candidates=name)


QUESTIONS: dict[str, Callable[[str], dict | list]] = {
    **dict.fromkeys(CHECKPOINTS, checkpoint_answers),
    **dict.fromkeys(EXPORTS, export_answers),
    **dict.fromkeys(["replies.index", "records.jsonl"], file_answers),
}


def _is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("todkit.")


def _default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, str | int | float | tuple | list | dict | None) else "optional"


def parameters(definitions: list[Callable]) -> dict:
    """What a function takes. `definitions` are it and those that it overrides, which get its `*` and `**` arguments."""
    positional: list[str] = []
    keywords: dict[str, str] = {}
    more_positional = more_keywords = True
    for function in definitions:
        own = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
        named = [each for each in own if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        if more_positional:
            positional += [each.name for each in named if each.kind != each.KEYWORD_ONLY][len(positional) :]
        if more_keywords:
            defaults = {each.name: _default(each.default) if _is_ours(function) else "stock" for each in named}
            keywords = defaults | keywords
        more_positional &= any(each.kind == each.VAR_POSITIONAL for each in own)
        more_keywords &= any(each.kind == each.VAR_KEYWORD for each in own)
    return {"positional": positional, "keywords": keywords, "takes_others": more_keywords}


def definitions_of(owner: type, method: str) -> list[Callable]:
    found = [vars(each).get(method) for each in owner.__mro__[:-1]]
    return [getattr(each, "__func__", each) for each in found if inspect.isroutine(each)]


def fields_of(owner: type) -> dict[str, str]:
    return {
        field.name: _default(field.default if field.default_factory is dataclasses.MISSING else field.default_factory())
        for field in dataclasses.fields(owner)
        if field.init
    }


def flags_of(command: str) -> dict:
    """Each argument's `nargs` and choices. Some are added as a command runs, so it is run with an unknown flag."""
    parsers = []

    def complain(parser: argparse.ArgumentParser, message: str) -> NoReturn:
        parsers.append(parser)
        raise SystemExit(message)

    with mock.patch.object(argparse.ArgumentParser, "error", complain), contextlib.suppress(SystemExit):
        main([*command.split(), "--no_such_flag"])
    actions = sorted(parsers[0]._actions, key=lambda action: bool(action.option_strings))  # positionals first
    return {
        name: [action.nargs, *sorted(action.choices or ())]
        for place, action in enumerate(actions)
        for name in action.option_strings or [f"positional {place}"]
    }


def surface() -> Iterator[tuple[str, dict]]:
    """Each public function, method, set of fields and command, with what it takes."""
    yield "names", {name: [each.__name__ for each in _stock_bases(getattr(todkit, name))] for name in todkit.__all__}
    yield "call corpora.ontology.read_ontology", parameters([read_ontology])
    for name in todkit.__all__:
        public = getattr(todkit, name)
        if not inspect.isclass(public):
            yield f"call {name}", parameters([public])
        elif dataclasses.is_dataclass(public):
            stock = fields_of(next(each for each in public.__mro__ if not _is_ours(each)))
            yield f"fields {name}", dict(sorted(fields_of(public).items() - stock.items()))
        else:
            for method in METHODS.split():
                if any(_is_ours(each) for each in definitions_of(public, method)):
                    yield f"call {name}.{method}", parameters(definitions_of(public, method))
    for command in COMMANDS:
        yield f"todkit {command}", flags_of(command)


def _stock_bases(public: object) -> list[type]:
    kinds = [ValueError, Trainer, PreTrainedModel, transformers.Pipeline, transformers.TrainingArguments]
    kinds += [transformers.PreTrainedConfig, transformers.PreTrainedTokenizerBase]
    return [kind for kind in kinds if inspect.isclass(public) and issubclass(public, kind)]


def write_json(path: Path, entries: Iterator[tuple[str, dict | list]]) -> None:
    """One entry a line, with numbers to six places."""
    rounded = json.loads(json.dumps(dict(entries)), parse_float=lambda text: round(float(text), 6))
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in rounded.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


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
        write_json(folder / "answers.json", ((name, ask(name)) for name, ask in QUESTIONS.items()))
        write_json(folder / "surface.json", surface())


if __name__ == "__main__":
    pin(Path(sys.argv[1]).resolve())
