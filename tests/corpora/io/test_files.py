import gzip
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpora.formats.test_bot_builders import clu, luis, watson
from tests.corpora.formats.test_messengers import EXPORTS, ROLES
from tests.dialogues import chat
from tests.own_files import CONTAINERS, as_json_lines, as_xlsx, data_file, messages_of, records_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.formats.unknown import explain_unknown
from todkit.corpora.io import decoding, separated, sheets
from todkit.corpora.io.json_text import BrokenJson, parse_json

TAXI = {"messages": chat("A taxi to the café.", "Where?")}
LINE = json.dumps(TAXI, ensure_ascii=False).encode()
TURNS = [["conversation", "speaker", "text"], ["1", "user", "Café, please"], ["1", "agent", 'A "big" one?']]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, "Café 三 🙂") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le")),
        ("cp1252", "Très bien, I’d like the £5 crème brûlée"),
    ],
)
def test_any_usual_encoding_and_line_end_gives_the_same_lines(tmp_path, caplog, encoding, text, end):
    lines = ["plain"] * 2000 + [text]
    file = data_file(tmp_path, end.join(lines).encode(encoding))
    assert list(file.lines()) == list(file.lines()) == lines
    assert caplog.text.count("--encoding NAME") == (not encoding.startswith("utf"))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Здравствуйте! Мне нужно такси до вокзала"),
        ("cp932", "こんにちは、タクシーをお願いします"),
        ("gb18030", "你好，我想订一辆出租车去火车站"),
        ("cp1250", "Proszę zamówić taksówkę na dworzec. Będę czekać"),
        ("cp1254", "Siparişimi değiştirmek istiyorum. Ücreti nedir?"),
        ("cp1252", "I’d like a “big” one"),
        ("cp1252", "It costs £5"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("layout", ["text,label\n{},taxi", '[{{"text": "{}", "label": "taxi"}}]'])
def test_a_code_page_is_found(tmp_path, encoding, text, layout):
    [[message]] = messages_of(data_file(tmp_path, layout.format(text).encode(encoding)))
    assert message["content"] == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("utf-8", "café"), ("cp1252", "It’s late"), ("cp1250", "Proszę zamówić taksówkę na dworzec. Będę czekać")],
    ids=range(3),
)
def test_the_only_accents_may_lie_deep_in_a_large_file(tmp_path, encoding, text):
    plain = ["Where is my parcel?"] * 50_000
    assert text in data_file(tmp_path, "\n".join([*plain, text, *plain]).encode(encoding)).lines()


POLISH = "Proszę zamówić taksówkę na dworzec. Będę czekać"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "\n".join([*(f"It’s parcel {number}" for number in range(2000)), POLISH])),
        ("cp1250", json.dumps(["Where is my parcel?"] * 2000 + [POLISH], ensure_ascii=False)),
        ("cp1250", "\n".join(["A stray \x02 in a log", *["Where is my parcel?"] * 2000, POLISH])),
        ("cp1252", "text,label\nChe tempo fa oggi a Roma?,meteo\nè freddo?,meteo\nImposta una sveglia,sveglia"),
        *((name, "[ 1, " + '"こんにちは、タクシーをお願いします",' * 40_000) for name in ("utf-8", "cp932")),
    ],
    ids=["repeated sign", "one long line", "control character", "one accent", "cut utf-8", "cut cp932"],
)
def test_the_letters_that_tell_the_encoding_are_found_wherever_they_are(tmp_path, encoding, text):
    assert list(data_file(tmp_path, text.encode(encoding)).lines()) == text.split("\n")


def test_exports_joined_from_two_encodings_are_refused_at_the_line(tmp_path):
    content = "text,label\nUn café,order\n".encode() + "Un thé,order\nTrès bien,thank\n".encode("cp1252")
    with pytest.raises(DataError, match="line 3: not UTF-8"):
        records_of(data_file(tmp_path, content))


def test_a_named_encoding_is_obeyed(tmp_path):
    assert list(data_file(tmp_path, "Łódź".encode("cp1250"), encoding="cp1250").lines()) == ["Łódź"]
    with pytest.raises(DataError, match="line 1: not UTF-8"):
        list(data_file(tmp_path, b"caf\xe9", encoding="utf-8").lines())
    with pytest.raises(DataError, match="encoding 'rot13' is unknown"):
        list(data_file(tmp_path, "text", encoding="rot13").lines())


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(
    "broken",
    [LINE[:-4], LINE[: LINE.index(b"\xa9")], LINE.replace(b"\xc3", b"\xff"), b"oops", b'{"messages": 5}', b"[" * 5000],
    ids=range(6),
)
def test_a_broken_line_stops_the_run_or_is_counted_once(tmp_path, number, broken):
    # A `system` role makes the reader pass over the file a second time.
    good = LINE.replace(b'"assistant"', b'"system"')
    content = b"\n".join([good] * (number - 1) + [broken] + [good] * (3 - number))
    with pytest.raises(DataError, match=f"data, line {number}"):
        records_of(data_file(tmp_path, content))
    file = data_file(tmp_path, content, skip_bad=True)
    assert messages_of(file) == [TAXI["messages"]] * 2
    assert file.findings.counts == {"broken records": 1}


def test_a_stray_quote_costs_only_its_own_row(tmp_path):
    file = data_file(tmp_path, 'text,label\n"a,x\nb,y\nc,d,z\ne,z\n', skip_bad=True)
    assert [messages[0]["content"] for messages in messages_of(file)] == ["b", "e"]
    assert file.findings.counts == {"broken records": 2}


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", bytes(range(256)) * 9, bytes(999), b"PK\3\4\0"])
def test_a_binary_file_has_no_format(tmp_path, content):
    file = data_file(tmp_path, content)
    assert (file.text.is_binary, detect_format(file), explain_unknown(file)) == (True, None, None)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("RECORD", b"\n".join([LINE, LINE, LINE * 20]), "line 3: the line is longer than the limit"),
        ("RECORD", b'text,label\n"' + b"a\n" * 600 + b'",x', "line 2: the row is longer than the limit"),
        ("DOCUMENT", json.dumps([TAXI] * 20).encode(), "the limit for a file that is parsed whole"),
        ("DOCUMENT", gzip.compress(json.dumps([TAXI] * 20).encode()), "the limit for a file that is parsed whole"),
        ("DOCUMENT", as_xlsx([*TURNS, *TURNS[1:] * 9]), "the limit for a file that is parsed whole"),
        ("UNPACKED", gzip.compress(as_json_lines([TAXI] * 20)), "unpacks to more than the limit"),
    ],
    ids=range(6),
)
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, content, message):
    assert records_of(data_file(tmp_path, content.replace(LINE * 20, LINE)))
    for module in (decoding, separated, sheets):
        monkeypatch.setattr(module, f"MAX_{limit}_BYTES", 1000, raising=False)
    with pytest.raises(DataError, match=message):
        records_of(data_file(tmp_path, content))


def test_a_document_on_one_line_may_be_longer_than_a_record(tmp_path):
    dialogues = [{"messages": chat("a" * 2**20)}] * 17
    assert len(records_of(data_file(tmp_path, json.dumps(dialogues)))) == 17


@given(st.integers(60, 68), st.text('[]{}"\\a', max_size=9))
def test_nesting_counts_brackets_outside_strings_only(depth, text):
    value = text
    for level in range(depth):
        value = [text, value] if level % 2 else {text: value}
    if depth <= 64:
        assert parse_json(json.dumps(value)) == value
    else:
        with pytest.raises(BrokenJson, match="too deep"):
            parse_json(json.dumps(value))


EXAMPLES = re.findall(
    r"```\w+\n(.*?)```", (Path(__file__).parents[3] / "docs/formats.md").read_text("utf-8"), re.DOTALL
)


def test_each_example_in_the_docs_loads(tmp_path):
    formats = []
    for example in EXAMPLES:
        file = data_file(tmp_path, example)
        formats.append(detect_format(file))
        turns = [{"role": each["role"], "content": each["content"]} for each in messages_of(file)[0]]
        assert turns in (chat("A taxi, please."), chat("A taxi, please.", "Where to?"))
    assert formats == [
        *["jsonl"] * 3,
        "turn-table",
        "reply-chain",
        "qa-table",
        "intent-table",
        "rasa",
        "conll",
        "transcript",
    ]


SAMPLES = {
    **{name: write(TURNS) for name, write in CONTAINERS.items()},
    **{f"example{number}": example.encode() for number, example in enumerate(EXAMPLES)},
    **{name: export.encode() for name, export in EXPORTS.items()},
    **{make.__name__: json.dumps(make()).encode() for make in (luis, clu, watson)},
    "utf16": CONTAINERS["csv"](TURNS).decode().encode("utf-16"),
    "gzip": gzip.compress(as_json_lines([TAXI] * 3), mtime=0),
}


@pytest.mark.parametrize("name", SAMPLES)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0, 1), st.sampled_from([0, 1, 7, 10**6]), st.binary(max_size=3), st.booleans())
def test_a_cut_or_damaged_file_gives_records_or_a_data_error(tmp_path_factory, name, share, lost, added, skip_bad):
    start = int(share * len(SAMPLES[name]))
    content = SAMPLES[name][:start] + added + SAMPLES[name][start + lost :]
    file = data_file(
        tmp_path_factory.getbasetemp(),
        content,
        f"damaged.{name}",
        skip_bad=skip_bad,
        roles=ROLES if name in EXPORTS else {},
    )
    try:
        said = records_of(file) if detect_format(file) else str(explain_unknown(file))
    except DataError as error:
        said = str(error)
    assert not re.search("[\ud800-\udfff]", json.dumps([said, vars(file.findings)], ensure_ascii=False))


def test_messages_escape_the_undecoded_bytes_of_a_header(tmp_path, caplog):
    file = data_file(tmp_path, b"text,caf\xc3\xa9,th\xc3\xa9,ta\xffxi\nA coffee,1,0,0\nA tea,0,1,0\nA cab,0,0,1\n")
    with pytest.raises(DataError, match="line 4"):
        records_of(file)
    assert "café, thé, ta\\udcffxi." in caplog.text
