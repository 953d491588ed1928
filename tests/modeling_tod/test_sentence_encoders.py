"""Backbones that the sentence-transformers library wrote, compared with that library's own vectors."""

import json
import os
from pathlib import Path

import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModel, AutoTokenizer

import todkit
from tests.exports import exported, saved
from tests.fresh import printed_by
from tests.tasks import HOTEL, TAXI, assert_same_answers, encode_turns
from todkit.cli.main import main
from todkit.configuration.ontology import Ontology
from todkit.inference.mentions import NO_SPAN, Mentions
from todkit.pipelines.discovery.requests import embed
from todkit.tokenization.units import units_in

PROMPTS = {"query": "book: ", "document": "yes thanks: "}
TEXT = "a cheap hotel please"


def build(backbone, folder, pooling="mean", after=(), include_prompt=True, **options):
    steps = [modules.Transformer(backbone, max_seq_length=40), modules.Pooling(32, pooling, include_prompt), *after]
    library = SentenceTransformer(modules=steps, device="cpu", **options)
    library.save(str(folder), create_model_card=False)
    return library


@pytest.fixture(scope="module")
def declared(backbone, tmp_path_factory):
    """The folder of a backbone that declares everything, and the library's model."""
    torch.manual_seed(0)
    after = [modules.Dense(32, 48), modules.Dense(48, 16, bias=False, activation_function=None), modules.Normalize()]
    folder = tmp_path_factory.mktemp("declared")
    return str(folder), build(backbone, folder, "cls", after, prompts=PROMPTS)


def start(name, job="intent", recipe="fast", **fields):
    tokenizer = todkit.TodBertTokenizer.from_pretrained(name)
    config = todkit.get_recipe(job, recipe).config | fields
    return todkit.jobs.JOBS[job].model().from_backbone(name, tokenizer, **config), tokenizer


def followed(model):
    config = model.config
    return config.pooling, config.user_prompt, config.assistant_prompt, config.vector_size


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_the_same_tokens_get_the_library_s_vector(pooling, backbone, tmp_path):
    library = build(backbone, tmp_path, pooling, [modules.Dense(32, 16)], similarity_fn_name="dot")
    pipe = todkit.load(tmp_path)
    ours = pipe.model.embed(pipe.tokenizer(TEXT, return_tensors="pt")["input_ids"])[0]
    torch.testing.assert_close(ours[:16], library.encode(TEXT, convert_to_tensor=True))
    assert not ours[16:].any() and pipe.model.config.similarity == "dot"
    assert len(pipe(TEXT)["embedding"]) == 16


def test_an_encoder_that_is_used_as_it_is_reads_its_prompts_and_the_start_of_a_long_text(declared):
    pipe = todkit.load(declared[0])
    tokens = pipe.tokenizer.convert_ids_to_tokens(pipe.tokenizer.dialogue_ids(HOTEL[:2]))
    assert " ".join(tokens) == f"[CLS] [SYS] [USR] book : {TEXT} [SYS] yes thanks : where"
    assert pipe.tokenizer.apply_chat_template(HOTEL[:2])["input_ids"] == pipe.tokenizer.dialogue_ids(HOTEL[:2])

    long, fitting = (TEXT + " north" * count for count in (90, 32))
    assert len(pipe.tokenizer.dialogue_ids(long)) == 40
    assert pipe(long)["embedding"] == pipe(fitting)["embedding"] != pipe(long, max_length=50)["embedding"]
    assert [each.get("truncated") for each in pipe([long, fitting], batch_size=2)] == [True, None]
    assert embed(pipe, [TEXT])[0, :16].tolist() == pytest.approx(pipe(TEXT)["embedding"], abs=1e-6)


def test_files_of_older_library_versions_are_read(backbone, tmp_path):
    library = build(backbone, tmp_path, "cls", [modules.Dense(32, 32)])
    library.save(str(tmp_path), create_model_card=False, safe_serialization=False)
    (tmp_path / "2_Dense/model.safetensors").unlink()
    (tmp_path / "config_sentence_transformers.json").unlink()
    flags = {"word_embedding_dimension": 32, "pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(flags))
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 24, "do_lower_case": true}')
    pipe = todkit.load(tmp_path)
    ours = pipe.model.embed(pipe.tokenizer(TEXT, return_tensors="pt")["input_ids"])[0]
    torch.testing.assert_close(ours, library.encode(TEXT, convert_to_tensor=True))
    assert pipe.model.config.window == 24


def test_fast_follows_the_backbone_and_paper_and_flags_do_not(declared, backbone, tmp_path):
    everything, nothing = ("cls", "book: ", "yes thanks: ", 16), ("cls", "", "", 32)
    model, tokenizer = start(declared[0], "pretrain")
    assert followed(model) == everything and model.config.window == 64
    for name in (declared[0], saved(model, tokenizer, tmp_path)):
        assert followed(start(name)[0]) == everything
        paper, its_tokenizer = start(name, recipe="paper")
        assert followed(paper) == nothing and len(its_tokenizer.dialogue_ids("yes")) == 4
        chosen = start(name, pooling="last_turn", user_prompt="", dense_layers=[])[0]
        assert followed(chosen) == ("last_turn", "", "yes thanks: ", 32)
    assert followed(todkit.TodBertModel.from_backbone(declared[0], tokenizer)) == nothing
    for name in (backbone, saved(paper, its_tokenizer, tmp_path / "paper")):
        assert followed(start(name, replace_head=True)[0]) == ("last_turn", "", "", 32)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"pooling": "max"}, "max pooling"),
        ({"pooling": ("cls", "mean")}, "cls and mean pooling"),
        ({"after": [modules.LayerNorm(32)]}, "LayerNorm"),
        ({"after": [modules.Normalize(), modules.Dense(32, 8)]}, "Normalize Dense"),
        ({"after": [modules.Dense(32, 8, use_residual=True)]}, "use_residual"),
        ({"after": [modules.Dense(32, 8, activation_function=torch.nn.ELU())]}, "ELU"),
        ({"after": [modules.Dense(32, 64)]}, "Dense layer gives 64"),
        ({"include_prompt": False, "prompts": PROMPTS}, "include_prompt"),
        ({"similarity_fn_name": "manhattan"}, "manhattan"),
        ({"truncate_dim": 8}, "truncate_dim"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(options, named, backbone, tmp_path):
    build(backbone, tmp_path, **options)
    with pytest.raises(todkit.UsageError, match=named):
        todkit.load(tmp_path)
    assert followed(start(tmp_path, follow_backbone=False, pooling="last_turn")[0]) == ("last_turn", "", "", 32)


def test_no_entity_or_slot_value_can_hold_a_prompt_s_token(declared):
    plain, prompted = (start(declared[0], "entities", **fields)[1] for fields in ({"user_prompt": ""}, {}))
    before, after = (encode_turns(each, "book a taxi")[1] for each in (plain, prompted))
    assert units_in(after).tolist() == (units_in(before) + [0, 0, 2, 2, 0]).tolist()  # noqa: RUF005
    mentions = Mentions(Ontology({"act": ["book"]}).indices, 3)
    assert (mentions.spans(after)[:3] == NO_SPAN).all()
    assert mentions.spans(after)[3:].tolist() == mentions.spans(before)[1:].tolist()


@pytest.fixture(scope="module")
def trained(declared, tmp_path_factory):
    """The folder of a model with every head, which the command line trained from `declared`."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "data.jsonl").write_text("".join(json.dumps({"messages": each}) + "\n" for each in (HOTEL, TAXI) * 2))
    flags = ["--model", declared[0], "--output_dir", str(folder / "run"), "--max_steps", "3"]
    assert not main(["train", "all", str(folder / "data.jsonl"), *flags])
    return folder / "run"


@pytest.mark.slow
def test_training_moves_the_dense_layers_and_they_load_without_todkit(trained, declared, tmp_path):
    model, tokenizer = AutoModel.from_pretrained(trained), AutoTokenizer.from_pretrained(trained)
    assert followed(model) == ("cls", "book: ", "yes thanks: ", 16) and model.config.format_version == 5
    moved = (model.bert.dense_layers[0].linear.weight - declared[1][2].linear.weight).abs().max()
    assert 0 < moved < 0.02
    code = f"""
import sys
sys.modules["todkit"] = None
from transformers import AutoModel, AutoTokenizer
model, tokenizer = (auto.from_pretrained(".", trust_remote_code=True) for auto in (AutoModel, AutoTokenizer))
print(model.bert.embed(**tokenizer.encode_dialogue({TEXT!r}, None, "pt"))[0].tolist())
"""
    printed = printed_by(code, trained, {**os.environ, "HF_MODULES_CACHE": str(tmp_path)})
    expected = model.bert.embed(**tokenizer.encode_dialogue(TEXT, None, "pt"))[0].tolist()
    assert json.loads(printed.splitlines()[-1]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_an_onnx_export_gives_the_same_answers(trained, tmp_path):
    assert todkit.export_model(trained, tmp_path, "onnx")["dropped"] == []
    assert_same_answers(todkit.load(tmp_path)([HOTEL, TAXI]), todkit.load(trained)([HOTEL, TAXI]))


def test_stock_exports_keep_or_name_what_was_followed(declared, tmp_path):
    pipe = todkit.load(declared[0])
    assert exported(pipe.model, pipe.tokenizer, tmp_path, "transformers")["dropped"] == [
        "the dense layers after pooling"
    ]
    report = todkit.export_model(tmp_path / "checkpoint", tmp_path / "library", "sentence-transformers")
    assert report["dropped"][0] == "the backbone's prompt, so start each user text with 'book: '"
    theirs = SentenceTransformer(report["output_dir"], device="cpu").encode(f"book: {TEXT}")
    assert theirs.tolist() == pytest.approx(pipe(TEXT)["embedding"], abs=1e-5)
    again = todkit.load(Path(report["output_dir"]))  # its prompts are the markers, which must not come twice
    assert again(f"book: {TEXT}")["embedding"] == pytest.approx(theirs.tolist(), abs=1e-5)


@pytest.mark.slow
def test_e5_gets_the_prompts_of_its_model_card():
    assert followed(start("intfloat/e5-small-v2")[0]) == ("last_turn", "query: ", "passage: ", 384)
