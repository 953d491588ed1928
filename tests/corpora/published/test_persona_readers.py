import json
import shutil
from collections import Counter

import pytest

from tests.dialogues import chat, write_lines
from tests.speed import slow
from todkit import DataError, load_dialogues
from todkit.corpora.format_table import detect_format, read_file
from todkit.corpora.io.files import DataFile, find_files
from todkit.corpora.loading import read_source

HEADER = "user 1 personas,user 2 personas,Best Generated Conversation\n"
NOBODY = {"tag": [""], "loc": "", "gender": ""}
SAILOR = {"tag": ["帆船;围棋"], "loc": "山东 青岛", "gender": "female"}


def read(tmp_path, content, format=None):
    (tmp_path / "data").write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_source(tmp_path / "data", format)


def skipped(tmp_path, format):
    file = DataFile(tmp_path / "data")
    list(read_file(file, format))
    return file.findings.counts


def turns(record):
    return [(message["role"], message["speaker"], message["content"]) for message in record["messages"]]


@pytest.mark.parametrize(
    ("wrap", "key", "tag"),
    [
        (lambda text: [text], "response_profile", ["帆船;围棋"]),
        (lambda text: [text], "responder_profile", "帆船;围棋"),
        (str, "responder_profile", ["帆船", "围棋"]),
    ],
)
def test_personaldialog_layouts_give_one_record(tmp_path, wrap, key, tag):
    sailor = SAILOR | {"tag": tag}
    dialog = [wrap("到 家\u00a0 了"), wrap("在 看 Star Trek 2 吗 ?")]
    dialogue = {"dialog": dialog, "uid": [0, 1], "profile": [sailor, NOBODY], "golden_response": wrap("在 看")}
    (record,) = read(tmp_path, dialogue | {key: sailor})
    assert record["personas"] == {"0": {"gender": "female", "location": "山东 青岛", "tags": ["帆船", "围棋"]}}
    assert turns(record) == [
        ("assistant", "0", "到家了"),
        ("user", "1", "在看Star Trek 2吗?"),
        ("assistant", "0", "在看"),
    ]


@pytest.mark.parametrize(
    ("responder", "response", "speakers"),
    [(None, None, "u0 a1"), (SAILOR, "三", "u0 u1 a2"), (NOBODY, "三", "a0 u1 a0")],
    ids=["no response", "a newcomer", "equal profiles"],
)
def test_personaldialog_last_speaker_is_the_assistant(tmp_path, responder, response, speakers):
    dialogue = {"dialog": ["一", "二"], "uid": [0, 1], "profile": [NOBODY, NOBODY]}
    (record,) = read(tmp_path, dialogue | {"responder_profile": responder, "golden_response": response})
    assert [role[0] + speaker for role, speaker, _ in turns(record)] == speakers.split()
    assert list(record["personas"] or []) == (["2"] if responder is SAILOR else [])


def test_convai2_you_are_the_assistant_and_silence_is_no_turn(tmp_path):
    first, second = read(
        tmp_path,
        "1 your persona: i row.\n2 your persona: i nap.\n3 partner's persona: i sew.\n4 a\tb\t\tx|b\n5 c\td\n"
        "1 your persona: i ski.\n2 __SILENCE__\te\n3 f\tg\n\n",
    )
    assert first["personas"] == {"assistant": {"facts": ["i row.", "i nap."]}, "user": {"facts": ["i sew."]}}
    assert first["messages"][1].pop("candidates") == ["x", "b"]
    assert first["messages"] == chat(*"abcd")
    assert second["personas"] == {"assistant": {"facts": ["i ski."]}}
    assert second["messages"] == chat(*"efg", first="assistant")
    assert skipped(tmp_path, "convai2") == {"silent turns": 1}


def test_convai2_without_personas_is_read_when_named(tmp_path):
    assert [record["messages"] for record in read(tmp_path, "1 a\tb\n1 c\td\n", "convai2")] == [
        chat(*"ab"),
        chat(*"cd"),
    ]


def test_synthetic_persona_chat_counts_what_is_not_a_turn(tmp_path):
    rows = '"I row.\nI nap.",I sew.,"User 1: a, ""b""\n\n[Later]\nUser 2: c\nUser 1: I am [user 1\'s name]."\n'
    rows += 'x,y,Nothing\n,I ski.,"User 2: d\nUser 1: e"\n'
    first, second = read(tmp_path, HEADER + rows)
    assert first["personas"] == {"user": {"facts": ["I row.", "I nap."]}, "assistant": {"facts": ["I sew."]}}
    assert first["messages"] == chat('a, "b"', "c")
    assert (second["personas"], second["messages"]) == ({"user": {"facts": ["I ski."]}}, chat("d", "e"))
    assert skipped(tmp_path, "synthetic-persona-chat") == {
        'lines that do not start with "User 1: " or "User 2: "': 2,
        "dialogues with no turn": 1,
        "turns with a placeholder such as [user 1's name]": 1,
    }


def test_realpersonachat_joins_dialogues_to_personas_packed_or_not(tmp_path, caplog):
    folder = tmp_path / "corpus"
    utterances = [{"interlocutor_id": speaker, "text": text} for speaker, text in zip("QPP", "あいう", strict=True)]
    write_lines(
        folder / "dialogues/1.json", [{"dialogue_id": 1, "interlocutors": ["P", "Q"], "utterances": utterances}]
    )
    with pytest.raises(DataError, match=r"1\.json: the personas are missing"):
        read_source(folder)

    people = {
        "P": {
            "interlocutor_id": "P",
            "persona": ["猫派です。"],
            "demographic_information": {"age": "30-39", "gender": ""},
        },
        "Q": {"interlocutor_id": "Q", "persona": [], "demographic_information": {"age": None}},
    }
    write_lines(folder / "interlocutors.json", [people])
    for source in (folder, folder / "dialogues", shutil.make_archive(tmp_path / "packed", "xztar", tmp_path, "corpus")):
        (record,) = load_dialogues(source)
        assert (record["id"], record["personas"]) == ("1", {"P": {"age": "30-39", "facts": ["猫派です。"]}})
        assert turns(record) == [("user", "Q", "あ"), ("assistant", "P", "い"), ("assistant", "P", "う")]
    assert not caplog.messages


def test_topical_chat_second_speaker_is_the_assistant(tmp_path):
    content = [{"message": "a ", "agent": "agent_2"}, {"message": "b", "agent": "agent_1"}]
    (record,) = read(tmp_path, {"t_1": {"config": "A", "content": content}})
    assert (record["id"], record["personas"], record["messages"]) == ("t_1", None, chat("a", "b"))


def test_dailydialog_is_read_with_or_without_label_columns(tmp_path):
    records = read(tmp_path, "a . __eou__ b __eou__ c __eou__\t1\t1 2 1\t0 0 0\n\nd __eou__ e __eou__\n")
    assert [record["messages"] for record in records] == [chat("a .", "b", "c"), chat("d", "e")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"dialog": ["一"], "uid": [3], "profile": [NOBODY]}, 'line 1: "uid" must give a position'),
        ({"dialog": [[5]], "uid": [0], "profile": [NOBODY]}, "line 1: not a valid personaldialog dialogue"),
        ("1 your persona: i row.\n2 a\tb\n3 no tab\n", "line 3: expected a number, then"),
        (HEADER + 'a,b,"User 1: c\nUser 2: d"\na,b\n', r"line 4: broken CSV \(expected 3 cells"),
        (HEADER + 'a,b,"User 1: cut short', "line 2: broken CSV"),
        ({"t": {"content": [{"message": "", "agent": name} for name in "abc"]}}, "conversation t: expected two"),
        ("a __eou__\nb __eou__ c\nd __eou__\n", "line 2: each turn must end in __eou__"),
        ("1 male young\n2 hello\tgood day\n3 <SILENCE>\twhere to\n\n1 female young\n", "no dialogues|bAbI"),
        ("# Notes\nTurns look like this:\nhi __eou__\n1 your persona: i row.\n" + HEADER, "no dialogues in a known"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("source", "dialogues", "utterances"),
    [
        ("personaldialog/dialogues_train*", {"train": 100}, 279),
        ("personaldialog/test*", {"test": 110}, 640),
        ("convai2/valid_both*", {"dev": 1000}, 2 * 7801),
        ("convai2", {"dev": 3000, "train": 9, None: 67}, 2 * (3 * 7801 + 66 + 524)),
        ("spc", {"dev": 997, "test": 965}, 27_704 + 26_517 - 716 - 701),
        *slow(("realpersonachat", {None: 4515}, 135_828)),
        ("topicalchat", {"dev": 2 * 539}, 11_681 + 11_692),
        ("dailydialog", {"dev": 995}, 8025),
    ],
)
def test_real_corpora_have_their_known_counts(real_data, source, dialogues, utterances):
    records = read_source(real_data / f"persona-{source}")
    assert Counter(record["split"] for record in records) == dialogues
    assert sum(len(record["messages"]) for record in records) == utterances


def test_real_responders_outside_the_profile_list_keep_their_persona(real_data):
    records = read_source(real_data / "persona-personaldialog/test_data_biased.json.xz")
    speakers = [[message["speaker"] for message in record["messages"]] for record in records]
    assert all(spoke[-1] in record["personas"] for spoke, record in zip(speakers, records, strict=True))
    assert sum(spoke[-1] not in spoke[:-1] for spoke in speakers) == 13


def test_no_other_real_file_is_taken_for_a_persona_corpus(real_data):
    homes = {
        "personaldialog": "persona-personaldialog",
        "convai2": "persona-convai2",
        "synthetic-persona-chat": "persona-spc",
        "realpersonachat": "persona-realpersonachat",
        "topical-chat": "persona-topicalchat",
        "dailydialog": "persona-dailydialog",
    }
    # Numbered files share a layout, so one of each series will do.
    series = {"".join(c for c in str(path) if not c.isdigit()): path for path in find_files(str(real_data))}
    for path in series.values():
        if "KvPI" not in path.name:  # opens with a brace, and is refused as broken JSON
            found = detect_format(DataFile(path))
            assert found not in homes or (path.parent.name, path.suffix) == (homes[found], ".xz"), path
            assert found is None or path.parent.name != "persona-babi"
