import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import todkit
from tests.dialogues import chat, write_lines
from todkit.cli.main import main
from todkit.corpora import sources


@pytest.fixture
def run(capsys):
    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return run


def test_inspect_counts_what_was_read_and_what_was_not(run, tmp_path):
    asked = [{"role": "user", "content": "a cheap hotel", "intent": "hotel", "state": {"price": "cheap"}}]
    write_lines(tmp_path / "logs/a.jsonl", [asked, asked, chat("Hi!", "", "bye now"), {"messages": 3}])
    (tmp_path / "logs/README.md").write_text("Our logs.")
    other = write_lines(tmp_path / "b.jsonl", [chat("A cheap hotel.")])
    status, _, error = run("inspect", tmp_path / "logs")
    assert status == 2 and "a.jsonl, line 4" in error and "--skip_bad" in error

    report = json.loads(run("inspect", tmp_path / "logs", other, "--skip_bad")[1])
    (skipped,) = report.pop("skipped")
    assert (skipped["what"], skipped["count"]) == ("broken records", 1)
    assert report == {
        "format": "jsonl",
        "files": 2,
        "dialogues": 4,
        "splits": {"none": 4},
        "messages": 6,
        "roles": {"user": 5, "assistant": 1},
        "empty_messages": 1,
        "messages_per_dialogue": {"min": 1, "median": 1, "mean": 1.5, "max": 3},
        "words_per_message": {"min": 0, "median": 2, "mean": 2.0, "max": 3},
        "labels": {
            "intents": {"distinct": 1, "counts": {"hotel": 2}},
            "slots": {"distinct": 1, "counts": {"price": 2}},
        },
        "dialogues_with_personas": 0,
        "duplicates": 1,
        "overlap": [
            {"of": str(tmp_path / "logs"), "also_in": other, "dialogues": 2},
            {"of": other, "also_in": str(tmp_path / "logs"), "dialogues": 1},
        ],
        "files_without_dialogues": ["README.md"],
        "notes": [],
    }


text = st.text(max_size=12)
label = st.from_regex(r"[a-zé北][a-z_.-]{0,8}", fullmatch=True)  # reading tidies the spaces and marks of a label
message = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": text},
    optional={"intent": label, "acts": st.lists(label, max_size=2), "state": st.dictionaries(label, text, max_size=2)},
)
record = st.fixed_dictionaries(
    {"messages": st.lists(message, min_size=1, max_size=3)},
    optional={"id": text, "split": st.sampled_from(["dev", "test"]), "personas": st.just({"user": {"tags": ["a"]}})},
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(record, min_size=1, max_size=3))
def test_converted_records_load_as_they_were_written(run, tmp_path, records):
    source, output = tmp_path / "in.json", tmp_path / "out.jsonl"
    source.write_text(json.dumps(records, indent=1))
    output.unlink(missing_ok=True)
    assert run("convert", source, "--output", output)[0] == 0
    assert list(todkit.load_dialogues(output)) == [
        dict.fromkeys(["id", "split", "personas"]) | each for each in records
    ]


def test_convert_takes_the_options_that_an_error_names(run, tmp_path):
    (tmp_path / "a.csv").write_text("Case;Who;Said\n1;Anna;007\n1;Ben;NA\n")
    status, _, error = run("convert", tmp_path / "a.csv")
    assert status == 2 and "--columns" in error
    columns = ["--columns", "conversation=Case,speaker=Who,text=Said"]
    assert "--roles" in run("convert", tmp_path / "a.csv", *columns)[2]
    converted = json.loads(run("convert", tmp_path / "a.csv", *columns, "--roles", "Anna=user,*=assistant")[1])
    assert [(each["role"], each["content"]) for each in converted["messages"]] == [("user", "007"), ("assistant", "NA")]


def test_convert_never_overwrites_and_leaves_no_half_file(run, tmp_path):
    source = write_lines(tmp_path / "a.jsonl", [chat("a"), {"messages": 3}])
    assert "exists" in run("convert", source, "-o", source)[2]
    assert run("convert", source, "-o", tmp_path / "b.jsonl")[0] == 2
    assert [file.name for file in tmp_path.iterdir()] == ["a.jsonl"]


def test_a_name_is_fetched_unless_a_path_has_it(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "fetch", lambda each: write_lines(tmp_path / f"{each.name}.jsonl", [chat("fetched")]))
    assert "fetched" in run("convert", "sgd")[1]
    write_lines(tmp_path / "sgd/a.jsonl", [chat("mine")])
    assert "mine" in run("convert", "sgd")[1]


def test_data_commands_import_neither_torch_nor_datasets(tmp_path):
    source = write_lines(tmp_path / "a.jsonl", [chat("a")])
    script = f"""
import sys
from todkit.cli.main import main
assert [main([command, {source!r}]) for command in ("inspect", "convert")] == [0, 0]
assert not {{"torch", "transformers", "datasets"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
