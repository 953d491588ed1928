"""The bert and sentence-transformers formats, read by a process that cannot import todkit."""

import json
import os

import pytest
import torch
from transformers import AutoModel, pipeline

import todkit
from tests.exports import exported
from tests.fresh import printed_by
from tests.hub import WITHOUT_TODKIT
from tests.multitask import all_and_singles
from tests.tasks import HOTEL, TAXI, lively_model, turn

TEXTS = ["A cheap hotel, please", "two", "你好 taxi!", ""]
FAST = {"pooling": "last_turn", "similarity": "cosine", "max_context_length": 48}
READ = """
import json, os
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

folders, dialogues, texts = json.loads(os.environ["PLAN"])
seen = {}
for name, loader in (("mlm", AutoModelForMaskedLM), ("untied", AutoModelForMaskedLM), ("intent", AutoModel)):
    model, report = loader.from_pretrained(folders[name], output_loading_info=True)
    tokenizer = AutoTokenizer.from_pretrained(folders[name])
    inputs = tokenizer.apply_chat_template(dialogues, padding=True, return_tensors="pt")
    typed = tokenizer("[SYS] [USR] a taxi")["input_ids"]
    seen[name] = {
        "class": type(model).__name__,
        "complaints": sum(map(len, report.values())),
        "outputs": model(**inputs)[0].tolist(),
        "typed": typed,
        "decoded": tokenizer.decode(typed, skip_special_tokens=True),
    }
later = [
    ("[SYS] [USR] a cheap hotel please [SYS] where [USR] ", "north"),
    ("[SYS] yes [USR] a taxi [USR] ", "to the station"),
]
for name in ("paper", "fast", "response"):
    model = SentenceTransformer(folders[name])
    seen[name] = {
        "user": model.encode(texts).tolist(),
        "assistant": model.encode(texts, prompt_name="assistant").tolist(),
        "scores": model.similarity(model.encode_query(texts), model.encode_document(texts)).tolist(),
        "later": [model.encode(text, prompt=history).tolist() for history, text in later],
        "long": model.preprocess(["a " * 99 + "taxi"])["input_ids"][0].tolist(),
    }
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def exports(backbone, tmp_path_factory):
    """For each name: our model, the export's report, and what the other process got from the export."""
    torch.manual_seed(0)
    tokenizer = todkit.TodBertTokenizer.from_pretrained(backbone)

    def pretrained(**fields):
        return todkit.TodBertForPreTraining.from_backbone(backbone, tokenizer, **fields)

    untied = pretrained(tie_word_embeddings=False)
    untied.cls.predictions.decoder.weight.data.normal_()
    models = {
        "mlm": ("transformers", pretrained(**FAST)),
        "untied": ("transformers", untied),
        "intent": ("transformers", lively_model("intent", backbone, tokenizer)),
        "paper": ("sentence-transformers", pretrained()),
        "fast": ("sentence-transformers", pretrained(**FAST)),
        "response": ("sentence-transformers", lively_model("response", backbone, tokenizer, pooling="last_turn")),
    }
    reports = {
        name: exported(model, tokenizer, tmp_path_factory.mktemp(name), format)
        for name, (format, model) in models.items()
    }
    plan = json.dumps([{name: each["output_dir"] for name, each in reports.items()}, [HOTEL, TAXI], TEXTS])
    printed = printed_by(WITHOUT_TODKIT + READ, ".", os.environ | {"HF_HUB_OFFLINE": "1", "PLAN": plan})
    seen = json.loads(printed.splitlines()[-1])
    return {name: (models[name][1], reports[name], seen[name]) for name in models}


def assert_within_tolerance(theirs, ours):
    theirs = torch.as_tensor(theirs)
    assert theirs.shape == ours.shape
    assert ((theirs - ours).norm(dim=-1) <= 1e-4 * ours.norm(dim=-1)).all()


@pytest.mark.parametrize(
    ("name", "stock_class", "dropped"),
    [("mlm", "BertForMaskedLM", []), ("untied", "BertForMaskedLM", []), ("intent", "BertModel", ["the task head"])],
)
def test_stock_bert_gives_our_logits_or_states(name, stock_class, dropped, exports, tokenizer):
    model, report, seen = exports[name]
    assert (seen["class"], seen["complaints"], report["dropped"]) == (stock_class, 0, dropped)
    inputs = tokenizer.encode_dialogues([HOTEL, TAXI], return_tensors="pt")
    real = inputs["attention_mask"].bool()
    ours = (model.bert if dropped else model)(**inputs)[0]
    assert_within_tolerance(torch.tensor(seen["outputs"])[real], ours[real])
    assert not [file for file in os.listdir(report["output_dir"]) if file.endswith(".py")]


def test_the_stock_tokenizer_keeps_markers_special_and_adds_no_sep(exports, tokenizer):
    seen = exports["mlm"][2]
    assert seen["typed"] == tokenizer.dialogue_ids("a taxi")
    assert seen["decoded"] == "a taxi"


@pytest.mark.parametrize("name", ["paper", "fast", "response"])
def test_sentence_transformers_gives_our_vectors_and_scores(name, exports, tokenizer):
    model, _, seen = exports[name]
    embed = pipeline("dialogue-embedding", model=model, tokenizer=tokenizer)
    dialogues = {
        "user": TEXTS,
        "assistant": [[turn("assistant", text)] for text in TEXTS],
        "later": [HOTEL[:3], TAXI[:3]],
    }
    ours = {key: torch.tensor([answer["embedding"] for answer in embed(each)]) for key, each in dialogues.items()}
    for key, vectors in ours.items():
        assert_within_tolerance(seen[key], vectors)
    assert_within_tolerance(seen["scores"], ours["user"] @ ours["assistant"].T)


def test_sentence_transformers_keeps_the_end_of_a_long_text(exports, tokenizer):
    assert tokenizer.convert_ids_to_tokens(exports["fast"][2]["long"]) == ["[CLS]", *["a"] * 46, "taxi"]


def test_sentence_transformers_names_what_it_drops(exports):
    assert [exports[name][1]["dropped"] for name in ("fast", "response")] == [["the MLM head"], ["the response index"]]


@pytest.mark.parametrize("format", ["transformers", "sentence-transformers"])
def test_a_turn_causal_model_gives_its_encoder_and_says_what_is_lost(format, backbone, tokenizer, tmp_path):
    model, _ = all_and_singles(backbone, tokenizer, ["intent", "dst"])
    *heads, attention = exported(model, tokenizer, tmp_path, format)["dropped"]
    assert heads == ["the intent head", "the dst head"]
    assert attention.startswith("turn-causal attention")
    inputs = tokenizer.encode_dialogue("a taxi please", return_tensors="pt")  # one exchange loses nothing
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "export")(**inputs)[0], model.bert(**inputs)[0])
