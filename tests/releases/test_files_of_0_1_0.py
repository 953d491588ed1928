"""What 0.1.0 saved opens whole, and answers as it did. The pinned answers depend on these dialogues and settings."""

import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer, pipeline, set_seed

import todkit
from tests.tasks import assert_same_answers

RELEASE = "0.1.0"
INT8 = "export-onnx-int8"
PERSONA = {"location": "York", "tags": ["jazz", "chess"], "facts": ["I keep bees."]}
TURNS = [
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

CAUSAL = {"turn_causal": True, "pooling": "last_turn"}
INTENTS, ACTS = {"labels": ["bye", "hotel", "inform", "oos", "taxi"]}, {"labels": ["book", "bye", "inform", "request"]}
SLOTS = {"ontology": {"area": ["north"], "nights": ["2"], "price": ["cheap"], "to": ["the station", "cheap hotel"]}}
# folder -> the model's class, its pipeline, and config fields
CHECKPOINTS = {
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
RUNS = {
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


def trainer_of(name):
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


@torch.no_grad()
def checkpoint_answers(name):
    class_name, task, fields = CHECKPOINTS[name]
    answer, tokenizer = pipeline(task, model=name, device="cpu"), AutoTokenizer.from_pretrained(name)
    model = getattr(todkit, class_name).from_pretrained(name)
    inputs = tokenizer.encode_dialogues(DIALOGUES, return_tensors="pt")
    found = {"ids": {key: value.tolist() for key, value in inputs.items() if key.endswith("input_ids")}}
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
def export_answers(name):
    if EXPORTS[name][1] == "onnx":
        return todkit.onnx_pipeline(name, threads=1)(DIALOGUES)
    if EXPORTS[name][1] == "bert":
        ids = AutoTokenizer.from_pretrained(name).apply_chat_template(DIALOGUES[0]["messages"], return_tensors="pt")
        return AutoModelForMaskedLM.from_pretrained(name)(**ids).logits[0, :, :4].tolist()
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu").encode(REPLIES, prompt_name="assistant").tolist()


def file_answers(name):
    if name == "records.jsonl":
        return list(todkit.load_dialogues(name))
    return pipeline("response-selection", model="response", device="cpu")(DIALOGUES, candidates=name)


QUESTIONS = {
    **dict.fromkeys(CHECKPOINTS, checkpoint_answers),
    **dict.fromkeys(EXPORTS, export_answers),
    **dict.fromkeys(["replies.index", "records.jsonl"], file_answers),
}


def class_of(name):
    return getattr(todkit, CHECKPOINTS[name][0])


@pytest.mark.parametrize("name", [name for name in QUESTIONS if name != INT8])
def test_ids_and_answers_are_the_same(pinned, name):
    assert_same_answers(QUESTIONS[name](name), pinned[name])


def test_an_int8_export_gives_a_text_the_same_vector_in_any_batch(pinned):
    pipe, texts = todkit.load(INT8), ["yes", "a taxi to the station please", "for how many nights"]
    embed = pipe.model.predictor(pipe.tokenizer).embed_texts
    assert embed(texts).tolist() == [embed([text])[0].tolist() for text in texts]


def test_int8_scores_are_the_same_but_for_each_processor_s_rounding(pinned):
    for answers in zip(QUESTIONS[INT8](INT8), pinned[INT8], strict=True):
        actual, expected = ({each["text"]: each["score"] for each in answer["responses"]} for answer in answers)
        assert actual == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("name", "folder"),
    [*((name, name) for name in CHECKPOINTS), *((name, f"run-{name}/checkpoint-3") for name in RUNS)],
)
def test_every_weight_is_read_and_none_is_missing(pinned, name, folder):
    _, report = class_of(name).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_to_the_weights_that_it_ended_with(pinned, name):
    trainer = trainer_of(name)
    assert trainer.train(resume_from_checkpoint=True).global_step == 4
    finished = class_of(name).from_pretrained(f"finished-{name}").state_dict()
    torch.testing.assert_close(trainer.model.state_dict(), finished, atol=2e-5, rtol=0)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_a_checkpoint_is_a_backbone_that_gives_all_its_weights(pinned, name):
    built = class_of(name).from_backbone(name, AutoTokenizer.from_pretrained(name))
    torch.testing.assert_close(built.state_dict(), class_of(name).from_pretrained(name).state_dict())


@pytest.mark.parametrize("name", ["pretrain", "causal-pretrain", "causal-tracker", "export-bert"])
def test_a_checkpoint_is_a_backbone_for_another_task(pinned, name):
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    model = todkit.TodBertForResponseSelection.from_backbone(name, tokenizer)
    inputs = tokenizer.encode_dialogues(DIALOGUES, return_tensors="pt")
    source = "causal-pretrain" if "causal" in name else "pretrain"  # all have one encoder
    vectors = torch.tensor(pinned[source]["vectors"])
    expected = torch.nn.functional.normalize(vectors) if model.config.similarity == "cosine" else vectors
    torch.testing.assert_close(model.eval()(**inputs).context_vectors, expected, atol=1e-4, rtol=0)
