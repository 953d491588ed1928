import json
import shutil
import zipfile
from collections import Counter

import pytest

from tests.dialogues import chat
from tests.speed import slow
from todkit import DataError
from todkit.corpora.format_table import FORMATS, detect_format, read_file
from todkit.corpora.io.files import DataFile
from todkit.corpora.loading import read_source
from todkit.corpora.options import ReadOptions
from todkit.corpora.published.other_files import is_side_file, refuse_unsupported

# An agent who opens, two turns by one speaker, an empty utterance and a last turn with no answer.
UNEVEN = [("assistant", "Hello"), ("user", "A boat"), ("user", ""), ("assistant", "When?"), ("user", "Noon")]
BANNER = "########\n# Ours #\n########\n\n"
MSR_HEADER = "session.ID\tMessage.ID\tMessage.Timestamp\tMessage.From\tMessage.Text\tDialog-Acts\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content, indent=1)).encode())
    return path


def named(user, assistant):
    return [(user if role == "user" else assistant, text) for role, text in UNEVEN]


def taskmaster(identifier="d", user="USER"):
    turns = enumerate(named(user, "ASSISTANT"))
    return {
        "conversation_id": identifier,
        "utterances": [{"index": index, "speaker": who, "text": text} for index, (who, text) in turns],
    }


def kvret():
    turns = [{"turn": who, "data": {"utterance": text}} for who, text in named("driver", "assistant")]
    return {"dialogue": turns, "scenario": {"uuid": "d", "task": {"intent": "navigate"}}}


def frames():
    turns = [{"author": who, "text": text} for who, text in named("user", "wizard")]
    return {"id": "d", "user_id": "U", "wizard_id": "W", "turns": turns}


def convlab():
    turns = [{"speaker": who, "utterance": text} for who, text in named("user", "system")]
    return {"dataset": "boats", "data_split": "validation", "dialogue_id": "d", "turns": turns}


def msr_rows(session, user="user"):
    return "".join(f"{session}\t1\t0\t{who}\t{text}\n" for who, text in named(user, "agent"))


def metalwoz():
    return {"id": "d", "user_id": "u", "bot_id": "b", "domain": "BOATS", "task_id": "t", "turns": ["a", "b", "c"]}


def camrest():
    slu = [{"act": "inform", "slots": [["food", "thai"]]}, {"act": "request", "slots": [["slot", "phone"]]}]
    return {"dial": [{"usr": {"transcript": "a", "slu": slu}, "sys": {"sent": "b", "DA": ["area"]}}], "dialogue_id": 0}


def multiwoz(**inline):
    return {"log": [{"text": "a"}, {"text": "b", **inline}, {"text": "c"}, {"text": "d"}]}


def sgd():
    turns = [{"speaker": who, "utterance": "a", "frames": []} for who in ("USER", "SYSTEM", "USER", "SYSTEM")]
    return {"dialogue_id": "A.json", "services": [], "turns": turns}


def labels(record, key):
    return [message.get(key) for message in record["messages"]]


# A good dialogue, a broken one and a good one.
WITH_ONE_BROKEN = {
    "taskmaster": ([taskmaster(), taskmaster(user="SYSTEM"), taskmaster()], "item 2: the speaker 'SYSTEM' is neither"),
    "kvret": ([kvret(), None, kvret()], "item 2: not a valid kvret"),
    "frames": ([frames(), frames() | {"turns": [{"author": "user"}]}, frames()], "item 2: .* lacks the field 'text'"),
    "convlab": ([convlab(), convlab() | {"data_split": "spare"}, convlab()], "item 2: the split 'spare'"),
    "metalwoz": ([metalwoz(), metalwoz() | {"turns": "abc"}, metalwoz()], "item 2: .*'turns' must be a list"),
    "camrest": (BANNER + json.dumps([camrest(), {}, camrest()], indent=1), "item 2: .* lacks the field 'dial'"),
    "msr-e2e": (MSR_HEADER + msr_rows(1) + msr_rows(2) + "2\t6\n" + msr_rows(3), "line 7: line 12 has 2 of the 5"),
    "multiwoz": ({"A": multiwoz(), "B": {"log": [3]}, "C": multiwoz()}, "dialogue B: not a valid multiwoz"),
    "sgd": ([sgd(), {}, sgd()], "item 2: .* lacks the field"),
    "convai2": ("1 your persona: i row.\n2 a\tb\n1 a\tb\n2 no tab\n1 c\td\n", "line 4: expected a number"),
}


@pytest.mark.parametrize("format", WITH_ONE_BROKEN)
def test_a_broken_dialogue_stops_reading_or_is_skipped_alone(tmp_path, format):
    content, message = WITH_ONE_BROKEN[format]
    path = write(tmp_path / "file", content)
    with pytest.raises(DataError, match=message):
        read_source(path)
    file = DataFile(path, options=ReadOptions(skip_bad=True))
    assert len(list(read_file(file, format))) == 2
    assert file.findings.counts == {"broken records": 1}


@pytest.mark.parametrize("format", WITH_ONE_BROKEN)
def test_no_other_corpus_reader_claims_the_file(tmp_path, format):
    file = DataFile(write(tmp_path / "file", WITH_ONE_BROKEN[format][0]))
    assert detect_format(file) == format
    assert [name for name in WITH_ONE_BROKEN if FORMATS[name].detect(file)] == [format]
    refuse_unsupported(file)  # would raise


@pytest.mark.parametrize(
    "content",
    [[taskmaster()], taskmaster(user="user"), [kvret()], [frames()], [convlab()], MSR_HEADER + msr_rows("d")],
    ids=["taskmaster", "taskmaster sample", "kvret", "frames", "convlab", "msr-e2e"],
)
def test_speakers_come_from_the_data_and_every_turn_is_kept(tmp_path, content):
    (record,) = read_source(write(tmp_path / "file", content))
    assert record["id"] == "d"
    assert [(message["role"], message["content"]) for message in record["messages"]] == UNEVEN


def test_taskmaster_id_lists_give_the_splits_packed_or_not(tmp_path):
    write(tmp_path / "TM/self-dialogs.json", [taskmaster(name) for name in "abcd"])
    for split, name in {"train": "a", "dev": "b", "test": "c"}.items():
        write(tmp_path / f"TM/train-dev-test/{split}.csv", f"{name},\n")
    for source in (tmp_path / "TM", shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, "TM")):
        assert [record["split"] for record in read_source(source)] == ["train", "dev", "test", None]


def test_the_metalwoz_bot_opens_and_tasks_are_no_dialogues(tmp_path):
    write(tmp_path / "dialogues/BOATS.txt", 2 * (json.dumps(metalwoz()) + "\n"))
    write(tmp_path / "tasks.txt", 2 * '{"task_id": "t", "domain": "BOATS", "bot_prompt": "a", "user_prompt": "b"}\n')
    assert [record["messages"] for record in read_source(tmp_path)] == 2 * [chat(*"abc", first="assistant")]


def test_kvret_slots_add_up_on_the_driver_turn_and_an_empty_dialogue_is_counted(tmp_path):
    turns = []
    for slots in ({"poi": "cafe "}, {"distance": "near", "date": ""}):
        turns += [
            {"turn": "driver", "data": {"utterance": "a"}},
            {"turn": "assistant", "data": {"utterance": "b", "slots": slots}},
        ]
    file = DataFile(write(tmp_path / "file", [kvret() | {"dialogue": []}, kvret() | {"dialogue": turns}]))
    (record,) = read_file(file, "kvret")
    assert labels(record, "state") == [{"poi": "cafe"}, None, {"poi": "cafe", "distance": "near"}, None]
    assert labels(record, "intent") == ["navigate", None, None, None]
    assert file.findings.counts == {"dialogues with no turn": 1}


def test_frames_keeps_the_acts_of_the_wizard(tmp_path):
    dialogue = frames()
    for turn in dialogue["turns"][:2]:
        turn["labels"] = {"acts": [{"name": "request"}, {"name": "greeting"}, {"name": "request"}]}
    (record,) = read_source(write(tmp_path / "frames.json", [dialogue]))
    assert labels(record, "acts")[:2] == [["greeting", "request"], None]


@pytest.mark.parametrize("banner", ["", BANNER])
def test_camrest_is_read_with_or_without_a_banner(tmp_path, banner):
    write(tmp_path / "CamRest676.json", (banner + json.dumps([camrest()], indent=4)).replace("\n", "\r\n"))
    write(tmp_path / "CamRestDB.json", banner + json.dumps([{"name": "The Oar", "food": "thai"}], indent=4))
    write(tmp_path / "README.json", BANNER + 'The list "dial": [...] holds the turns.\n')
    (record,) = read_source(tmp_path)
    assert record["messages"] == [
        {"role": "user", "content": "a", "state": {"food": "thai"}},
        {"role": "assistant", "content": "b"},
    ]


def test_broken_json_after_a_banner_is_refused_with_its_line(tmp_path):
    with pytest.raises(DataError, match=r"broken JSON.*line 6|line 6.*broken JSON"):
        read_source(write(tmp_path / "file", BANNER + "[" + json.dumps(camrest()) + ",\n oops]"))


def test_convlab_keeps_its_split_state_and_acts(tmp_path):
    dialogue = convlab()
    acts = {"binary": [{"intent": "Request"}], "categorical": [{"intent": "inform"}], "non-categorical": []}
    dialogue["turns"][0]["dialogue_acts"] = acts
    dialogue["turns"][1] |= {"dialogue_acts": acts, "state": {"Hotel": {"book day": "friday", "area": ""}}}
    dialogue["turns"][2]["state"] = {}
    (record,) = read_source(write(tmp_path / "test/dialogues.json", [dialogue]))
    assert record["split"] == "dev"
    assert labels(record, "acts")[:2] == [["inform", "request"], None]
    assert labels(record, "state")[:3] == [None, {"hotel-bookday": "friday"}, None]


def test_msr_e2e_rows_are_ragged_and_only_whole_quoting_is_undone(tmp_path):
    rows = '1\t1\t0\tuser\t"Up is on\trequest(ticket)\n1\t2\t0\tagent\t"Yes, ""Up"""\trequest(date)\tinform(a=b)\t\t\n'
    rows += '1\t3\t0\tuser\t"Up" or "Jaws"\n'
    (record,) = read_source(write(tmp_path / "movie_all.tsv", "\ufeff" + (MSR_HEADER + rows).replace("\n", "\r\n")))
    assert labels(record, "content") == ['"Up is on', 'Yes, "Up"', '"Up" or "Jaws"']
    assert labels(record, "acts") == [None, ["inform", "request"], None]


@pytest.mark.parametrize(
    ("acts", "suffix", "listed"),
    [
        ("MW/dialogue_acts.json", "json", "{}\n"),
        ("MW/system_acts.json", "txt", "{}\r\n"),
        ("dialogue_acts.json", "json", '["{}"]'),
    ],
)
def test_multiwoz_takes_splits_and_acts_from_the_files_near_it(tmp_path, acts, suffix, listed):
    corrected = multiwoz(dialog_act={"general-bye": []})
    write(tmp_path / "MW/data.json", {"A.json": multiwoz(), "B.json": corrected, "C.json": multiwoz()})
    write(tmp_path / f"MW/valListFile.{suffix}", listed.format("B.json"))
    write(tmp_path / f"MW/testListFile.{suffix}", listed.format("C.json"))
    write(tmp_path / acts, {name: {"1": "No Annotation", "2": {"Hotel-Request": [["Area", "?"]]}} for name in "AB"})
    assert [(record["split"], labels(record, "acts")) for record in read_source(tmp_path)] == [
        ("train", [None, None, None, ["request"]]),
        ("dev", [None, ["bye"], None, None]),
        ("test", [None] * 4),
    ]


def test_multiwoz_without_its_lists_needs_a_name_that_tells_its_split(tmp_path):
    dialogues = {"MUL0001.json": multiwoz()}
    with pytest.raises(DataError, match=r"needs valListFile\.txt and testListFile\.txt"):
        read_source(write(tmp_path / "data.json", dialogues))
    for name, split in (("dev/data.json", "dev"), ("mwoz_test.json", "test")):
        assert read_source(write(tmp_path / name, dialogues))[0]["split"] == split
    (tmp_path / "valListFile.txt").write_text("MUL0002.json")
    with pytest.raises(DataError, match=r"needs testListFile\.txt"):
        read_source(write(tmp_path / "renamed.json", dialogues), skip_bad=True)


def test_taskmaster_1_without_its_lists_is_refused(tmp_path):
    dialogue = {"conversation_id": "a", "utterances": [{"index": 0, "speaker": "USER", "text": "hi"}]}
    with pytest.raises(DataError, match=r"needs train-dev-test/dev\.csv"):
        read_source(write(tmp_path / "self-dialogs.json", [dialogue]))


def test_multiwoz22_takes_its_acts_from_the_folder_above(tmp_path):
    write(tmp_path / "MW/dev/dialogues_001.json", [sgd()])
    acts = [{"Hotel-Inform": []}, {"Hotel-Request": []}, {}, {"general-bye": []}]
    turns = {str(number): {"dialog_act": act, "span_info": []} for number, act in enumerate(acts)}
    write(tmp_path / "MW/dialog_acts.json", {"A.json": turns})
    for source in (tmp_path / "MW/dev", shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, "MW")):
        (record,) = read_source(source)
        assert (record["split"], labels(record, "acts")) == ("dev", [None, ["request"], None, ["bye"]])


def test_an_acts_file_in_another_layout_is_refused(tmp_path):
    write(tmp_path / "dialogue_acts.json", {"A": ["inform"]})
    with pytest.raises(DataError, match=r"dialogue_acts\.json must map dialogue ids"):
        read_source(write(tmp_path / "data.json", {"A.json": multiwoz()}))


def test_side_files_are_known_by_their_whole_name(tmp_path):
    side = ["taxi_db.json", "README.json", "LICENSE.txt", "valListFile.json", "dialog_acts.json.gz", "CamRestDB.json"]
    data = ["data.json", "chat_db.json", "readme_chats.jsonl", "train.csv", "my_schema.json"]
    assert [name for name in side + data if is_side_file(tmp_path / name)] == side


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("1 female young\n2 hello\tgood day\n3 <SILENCE>\twhere to\n\n1 male young\n", "bAbI"),
        ("{'constellation': 白羊座, 'loc': 山东, 'gender': male} <SEP> 在家\t0\t1\t属性\t0\t在 家\t0 1\n", "KvPI"),
    ],
    ids=["babi", "kvpi"],
)
def test_unsupported_corpora_are_refused_by_name(tmp_path, content, name):
    file = DataFile(write(tmp_path / "file", content))
    with pytest.raises(DataError, match=f"{name} .*is not supported"):
        refuse_unsupported(file)


@pytest.mark.parametrize(
    ("source", "dialogues", "utterances"),
    [
        ("sgd/test", {"test": 2739}, 46_378),
        ("multiwoz22/original_examples.json.gz", {None: 5}, None),
        ("taskmaster/TM-1-2019/original_examples.json.gz", {"dev": 5}, 118),
        ("taskmaster/TM-4-2024", {None: 3500}, 13_129),
        ("camrest676", {None: 676}, 5488),
        ("kvret", {"train": 40, "dev": 40, "test": 40}, 213 + 206 + 224),
        ("metalwoz_format", {None: 407}, 3143),
        ("convlab3_unified/*/dummy_data.json.gz", {"train": 20}, None),
        *slow(("dstc2/traindev_no_batch_asr.tar.xz", {"train": 1612, "dev": 506}, 2 * (11_677 + 3934))),
        ("dstc2/dstc2-clean", {"train": 1612, "dev": 506, "test": 1117}, 2 * (11_677 + 3934 + 9890)),
    ],
)
def test_real_corpora_have_their_known_counts(real_data, source, dialogues, utterances):
    records = read_source(real_data / source)
    assert Counter(record["split"] for record in records) == dialogues
    assert utterances in (None, sum(len(record["messages"]) for record in records))


def test_real_unified_camrest_has_its_known_counts(real_data, tmp_path):
    with zipfile.ZipFile(real_data / "convlab3_unified/camrest/data.zip") as archive:
        archive.extractall(tmp_path)
    unified = read_source(tmp_path)
    assert Counter(record["split"] for record in unified) == {"train": 406, "dev": 135, "test": 135}
    assert sum(len(record["messages"]) for record in unified) == 5488
