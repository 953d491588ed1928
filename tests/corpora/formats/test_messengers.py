"""Each export holds the same model-written chat."""

import json
import shutil

import pytest

from tests.dialogues import chat
from tests.own_files import data_file, messages_of
from todkit import DataError
from todkit.corpora.format_table import detect_format
from todkit.corpora.loading import read_source

ROLES = {"Ida": "user", "*": "assistant"}
ASKED, ANSWERED = "Two things:\nOars: lost", "Come at 10:30 - dock: 4"
CHAT = chat(ASKED, ANSWERED)
IPHONE = (
    "[{0}] Boats: \u200eMessages and calls are end-to-end encrypted.\r\n"
    f"[{{0}}] Ida: {ASKED}\r\n"
    "\u200e[{0}] Ida: \u200eBild weggelassen\r\n"
    f"\u200e[{{0}}] ~\u202fBo: {ANSWERED} \u200e<attached: 1-PHOTO.jpg>\r\n"
)
ANDROID = (
    '{0} - Bo changed the subject to "Boats: help"\n'
    f"{{0}} - Ida: IMG-1.jpg (file attached)\n{ASKED}\n"
    "{0} - Bo: <Medien ausgeschlossen>\n"
    "{0} - Bo: This message was deleted\n"
    f"{{0}} - Bo: {ANSWERED} <This message was edited>\n"
)
TELEGRAM = {
    "id": 1,
    "messages": [
        {"id": 1, "type": "service", "date": "2025", "actor": "Ida", "text": ""},
        {"id": 2, "type": "message", "date": "2025", "from": "Ida", "from_id": "user1", "text": ASKED},
        {"id": 3, "type": "message", "date": "2025", "from": "Ida", "from_id": "user1", "text": "", "photo": "a.jpg"},
        {
            "id": 4,
            "type": "message",
            "date": "2025",
            "from": None,
            "from_id": "user2",
            "text": [ANSWERED[:8], {"type": "bold", "text": ANSWERED[8:]}],
        },
    ],
}
IDA, BOT = {"id": "1", "name": "ida_77", "nickname": "Ida"}, {"id": "2", "name": "Bo", "isBot": True}
DISCORD = {
    "guild": {"id": "1"},
    "channel": {"id": "2"},
    "messages": [
        {"id": "1", "type": "GuildMemberJoin", "content": "Joined the server.", "author": IDA},
        {"id": "2", "type": "Default", "content": ASKED, "author": IDA},
        {"id": "3", "type": "Reply", "content": ANSWERED, "author": BOT},
    ],
}
EXPORTS = {
    "iphone": IPHONE.format("01/06/2025, 09:00:00"),
    "android": ANDROID.format("6/1/25, 9:00\u202fAM"),
    "telegram": json.dumps(TELEGRAM),
    "telegram account": json.dumps({"about": "", "chats": {"list": [TELEGRAM, {"id": 2, "messages": []}]}}),
    "discord": json.dumps(DISCORD),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_only_what_people_typed_is_a_turn(tmp_path, name):
    (record,) = read_source(data_file(tmp_path, EXPORTS[name], "Chat with Val").path, roles=ROLES)
    assert (record["split"], record["messages"]) == (None, CHAT)


def test_a_name_in_whatsapp_may_hold_quotes(tmp_path):
    file = data_file(tmp_path, EXPORTS["android"].replace("Bo:", 'Bo "Boats":'), roles=ROLES)
    assert messages_of(file) == [CHAT]


@pytest.mark.parametrize("name", EXPORTS)
def test_without_roles_the_speakers_are_named_and_a_name_that_matches_nobody_is_told(tmp_path, caplog, name):
    with pytest.raises(DataError, match=r"among the speakers Ida.*--roles Ida=user"):
        messages_of(data_file(tmp_path, EXPORTS[name]))
    messages_of(data_file(tmp_path, EXPORTS[name], roles={"Iad": "user", "*": "assistant"}))
    assert "only speakers that were read as the assistant: Ida" in caplog.text


@pytest.mark.parametrize("layout", [IPHONE, ANDROID], ids=["iphone", "android"])
@pytest.mark.parametrize(
    "stamp",
    ["01.06.25, 09:00", "01/06/2025 09.00.00", "2025-06-01, 9:00 a.m.", "1/6/25, 9:00 p.\xa0m.", "2025/6/1 上午9:00"],
)
def test_whatsapps_time_stamps_may_be_in_any_locale(tmp_path, layout, stamp):
    assert messages_of(data_file(tmp_path, layout.format(stamp), roles=ROLES)) == [CHAT]


def test_a_group_keeps_its_peoples_names(tmp_path):
    text = "".join(f"1/6/25, 09:00 - {name}: Hi\n" for name in ("Ida", "Bo", "+44 7700 900123"))
    (messages,) = messages_of(data_file(tmp_path, text, roles=ROLES))
    assert [message["speaker"] for message in messages] == ["Ida", "Bo", "+44 7700 900123"]


@pytest.mark.parametrize("text", ["{0} User: a\n{0} Agent: b\n", "{0} Ida: a\n{0} Bo: b\n\n{0} Ida: c\n{0} Bo: d\n"])
def test_a_transcript_with_such_time_stamps_stays_one(tmp_path, text):
    assert detect_format(data_file(tmp_path, text.format("[01/06/2025, 09:00:00]"), roles=ROLES)) == "transcript"


def test_a_slack_channel_runs_over_its_days_and_each_thread_stands_alone(tmp_path, caplog):
    def post(user, text, **more):
        return {"type": "message", "user": user, "text": text, "ts": "1.0", **more}

    files = {
        "users.json": [{"id": "U1", "name": "ida.k", "profile": {"display_name": "Ida"}}, {"id": "U2", "name": "bo"}],
        "dev/2025-06-01.json": [
            post("U1", "joined", subtype="channel_join"),
            post("U1", "<@U2> oars &amp; &lt;map&gt;?"),
        ],
        "dev/2025-06-02.json": [post("U1", "Open?", thread_ts="5.0"), post("U2", "See <https://a.example|the map>")],
        "dev/2025-06-03.json": [post("U2", "Yes", thread_ts="5.0")],
    }
    (tmp_path / "export/dev").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "export" / name).write_text(json.dumps(content))
    for source in (tmp_path / "export", shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "export")):
        assert [(each["id"], each["split"], each["messages"]) for each in read_source(source, roles=ROLES)] == [
            ("dev", None, chat("@bo oars & <map>?", "See the map")),
            ("dev/5.0", None, chat("Open?", "Yes")),
        ]
    assert "found no dialogues" not in caplog.text
    (record,) = read_source(tmp_path / "export/dev/2025-06-03.json", roles={"bo": "user"})
    assert record["messages"] == chat("Yes")
