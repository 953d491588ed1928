import io
import json

import pytest
from transformers import AutoConfig, AutoTokenizer

from tests.dialogues import SMALL_TALK, write_lines
from todkit.cli.answering import parse_persona
from todkit.cli.main import main

TINY = ["--n_embd", "16", "--n_layer", "1", "--n_head", "2"]


@pytest.fixture
def todkit(capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def trained(gpt2_backbone, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("persona"))
    assert main(["train", "persona", "--output_dir", folder, "--model", gpt2_backbone, "--max_steps", "2"]) == 0
    return folder


def test_both_stages_run_from_plain_text_to_a_persona_model(todkit, tmp_path):
    (tmp_path / "book.txt").write_text("".join(f"第{number}句话。\n" for number in range(30)), encoding="utf-8")
    steps, data = ["--max_steps", 3], write_lines(tmp_path / "talk.jsonl", SMALL_TALK)
    report = json.loads(todkit("train", "lm", tmp_path / "book.txt", "--output_dir", tmp_path / "a", *TINY, *steps).out)
    assert report["dev"]["after"]["perplexity"] < report["dev"]["before"]["perplexity"]
    assert json.loads(todkit("evaluate", tmp_path / "a", tmp_path / "book.txt").out).keys() == {
        "loss",
        "lm_loss",
        "perplexity",
        "training_overlap",
    }
    todkit("train", "lm", data, "--model", tmp_path / "a", "--output_dir", tmp_path / "b", *steps)
    notes = todkit("train", "persona", data, "--model", tmp_path / "b", "--output_dir", tmp_path / "c", *steps).err
    assert "2 of 5 training replies (40.0%) are persona-related" in notes
    tokenizer, config = AutoTokenizer.from_pretrained(tmp_path / "c"), AutoConfig.from_pretrained(tmp_path / "c")
    assert tokenizer.tokenize("句话") == ["句", "话"]
    assert (config.n_embd, config.routing, config.attribute_vocab_size) == (16, "joint", 5)


def test_a_language_model_from_scratch_takes_a_given_tokenizer(todkit, gpt2_backbone, tmp_path):
    todkit("train", "lm", "--tokenizer", gpt2_backbone, "--output_dir", tmp_path, "--max_steps", 1, *TINY)
    assert AutoConfig.from_pretrained(tmp_path).vocab_size == 258


def test_the_paper_recipe_is_the_papers_from_a_fast_checkpoint_too(todkit, trained, tmp_path):
    todkit("train", "persona", "--recipe", "paper", "--model", trained, "--output_dir", tmp_path, "--max_steps", 1)
    config = AutoConfig.from_pretrained(tmp_path)
    assert (config.routing, config.lm_weight, config.label_alpha_share) == ("separate", 0.2, 0)


def test_evaluate_and_predict_take_alpha(todkit, trained, tmp_path):
    data = write_lines(tmp_path / "talk.jsonl", [record | {"id": n} for n, record in enumerate(SMALL_TALK)])
    metrics = json.loads(todkit("evaluate", trained, data, "--alpha", 1).out)
    assert (metrics["replies"], metrics["related_alpha"]) == (5, 1)
    assert {"perplexity", "bleu", "related_f1", "persona_rate"} <= metrics.keys()
    lines = [json.loads(line) for line in todkit("predict", trained, data, "--alpha", 0.5).out.splitlines()]
    assert [(line["id"], line["alpha"]) for line in lines] == [("0", 0.5), ("1", 0), ("2", 0.5)]
    asked = write_lines(tmp_path / "asked.jsonl", [SMALL_TALK[0] | {"messages": SMALL_TALK[0]["messages"][:-1]}])
    whole = write_lines(tmp_path / "whole.jsonl", SMALL_TALK[:1])
    assert todkit("predict", trained, whole).out == todkit("predict", trained, asked).out


def test_predict_embeds_with_an_encoder_and_refuses_alpha(todkit, make_model, tokenizer, tmp_path):
    data = write_lines(tmp_path / "talk.jsonl", SMALL_TALK)
    make_model().save_pretrained(tmp_path / "m")
    tokenizer.save_pretrained(tmp_path / "m")
    assert [
        len(json.loads(line)["embedding"]) for line in todkit("predict", tmp_path / "m", data).out.splitlines()
    ] == [32] * 3
    assert "--alpha does not apply" in todkit("predict", tmp_path / "m", data, "--alpha", 1, status=2).err


def test_chat_changes_alpha_and_persona_as_it_goes_and_survives_mistakes(todkit, trained, monkeypatch):
    typed = [
        "Hi",
        "/alpha 7",
        "/persona {oops",
        "/persona location=York",
        "/reset",
        "Hi",
        "/alpha 0",
        "/reset",
        "Hi",
        "/quit",
        "Hi",
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    printed = todkit("chat", trained, "--alpha", 1)
    first, second, third = printed.out.split("bot> ")[1:]
    assert (first[-9:], second[-9:]) == ("[α 0.00]\n", "[α 1.00]\n")
    assert third == first
    assert all(note in printed.err for note in ("between 0 and 1, not '7'", "broken JSON", '{"location": ["York"]}'))


def test_a_persona_can_be_typed_or_given_as_json_or_a_file(tmp_path):
    expected = {"tags": ["jazz", "chess"], "facts": ["I think 1 = 1, truly."]}
    (tmp_path / "me.txt").write_text("tags=jazz,chess\nI think 1 = 1, truly.\n")
    for text in ("tags = jazz, chess; I think 1 = 1, truly.", json.dumps(expected), str(tmp_path / "me.txt")):
        assert parse_persona(text) == expected
