"""Readers of the task-oriented corpora whose files each hold whole dialogues."""

import re
from functools import partial
from itertools import groupby

from ...dialogue import Dialogue, Message
from ...errors import DataError
from ..formats.items import each_value
from ..io.files import DataFile, Drafts
from ..io.json_text import BrokenJson, parse_json
from ..io.nodes import Node, WrongShape
from .layouts import act_names, alternating, missing_lists, named_split, role_of, said

_CAMREST_OPENING = re.compile(r'\s*\[\s*\{.*?"dial"\s*:\s*\[', re.DOTALL)
_MSR_COLUMNS = ["session.ID", "Message.ID", "Message.Timestamp", "Message.From", "Message.Text"]
# Only some texts are quoted as in CSV. In the others a quotation mark is a character like any other.
_MSR_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_MSR_ACT = re.compile(r'[\s"]*(\w+)\s*\(')


def woz(dialogue: Node) -> Dialogue:
    """WOZ 2.0, whose layout the cleaned DSTC2 shares."""
    messages: list[Message] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        if messages or turn["system_transcript"].text.strip():  # empty in the first turn when the user opens
            messages.append(said("assistant", turn["system_transcript"]))
        # Labels hold only this turn's changes. A request asks for a slot and does not set one.
        state = state | {slot: value for slot, value in turn["turn_label"].pairs() if slot not in ("", "request")}
        messages.append({**said("user", turn["transcript"]), "state": state})
    return {"id": dialogue["dialogue_idx"].value, "messages": messages}


def gsim(dialogue: Node) -> Dialogue:
    """Google's simulated dialogues, Sim-M and Sim-R: each turn is the system's utterance, if any, then the user's."""
    messages: list[Message] = []
    for turn in dialogue["turns"]:
        if system := turn.get("system_utterance"):
            acts = act_names(turn.get("system_acts", []), "type")
            messages.append({"role": "assistant", "content": system["text"].text, "acts": acts})
        state = {pair["slot"].text: pair["value"].value for pair in turn["dialogue_state"]}
        messages.append({"role": "user", "content": turn["user_utterance"]["text"].text, "state": state})
        if intents := turn.get("user_intents"):
            messages[-1]["intent"] = intents.texts()[0]
    return {"id": dialogue["dialogue_id"].value, "messages": messages}


def frames(dialogue: Node) -> Dialogue:
    """Frames: a user books a holiday with a wizard."""
    messages = []
    for turn in dialogue["turns"]:
        messages.append(message := said(role_of(turn["author"].text, "user", "wizard"), turn["text"]))
        if message["role"] == "assistant" and (acts := turn.get("labels", {}).get("acts")):
            message["acts"] = act_names(acts, "name")
    return {"id": dialogue["id"].value, "messages": messages}


def metalwoz(dialogue: Node) -> Dialogue:
    """MetaLWOZ: JSON Lines in `dialogues/*.txt`. Turns are bare strings that alternate, and the bot opens."""
    return {"id": dialogue["id"].value, "messages": alternating(dialogue["turns"].texts(), ("assistant", "user"))}


def convlab(dialogue: Node) -> Dialogue:
    """ConvLab-3's unified format: one JSON list for all the splits of a corpus."""
    messages = []
    for turn in dialogue["turns"]:
        messages.append(message := said(role_of(turn["speaker"].text, "user", "system"), turn["utterance"]))
        acts = act_names((act for _, kind in turn.get("dialogue_acts", {}).items() for act in kind), "intent")
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        if turn.get("state"):  # a corpus without states has no domains here
            # Slots get the names that the readers of SGD and MultiWOZ give them: `book day` becomes `hotel-bookday`.
            message["state"] = {
                f"{domain.lower()}-{slot.replace(' ', '')}": value
                for domain, slots in turn["state"].items()
                for slot, value in slots.fields.items()
                if value != ""
            }
    return {"id": dialogue["dialogue_id"].value, "split": dialogue["data_split"].value, "messages": messages}


def read_kvret(file: DataFile) -> Drafts:
    """KVRET, the Stanford Multi-Domain corpus (SMD): a driver talks to the car's assistant."""
    for place, dialogue in file.values():
        if isinstance(dialogue, dict) and dialogue.get("dialogue") == []:
            file.skip("dialogues with no turn", place)
        else:
            yield place, partial(_kvret, Node(dialogue))


def _kvret(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    state: dict[str, str] = {}
    for turn in dialogue["dialogue"]:
        # The assistant's turn notes the slots that the driver has just given.
        if (slots := turn["data"].get("slots")).value is not None:
            state = state | {slot: value.text.strip() for slot, value in slots.items() if value and value.text.strip()}
            if messages and messages[-1]["role"] == "user":
                messages[-1]["state"] = state
        messages.append(said(role_of(turn["turn"].text, "driver", "assistant"), turn["data"]["utterance"]))
    # The intent is the whole dialogue's, so it goes on the opening request.
    request = next((message for message in messages if message["role"] == "user"), None)
    if request and (intent := dialogue["scenario"].get("task", {}).get("intent")):
        request["intent"] = intent.text
    return {"id": dialogue["scenario"].get("uuid").value, "messages": messages}


def read_taskmaster(file: DataFile) -> Drafts:
    """Taskmaster 1 to 4. Either side may open, and turns need not alternate."""
    # Only Taskmaster-1 has these lists, and they cover only its written dialogues.
    listed = {
        line.split(",")[0].strip(): split
        for split in ("train", "dev", "test")
        for path in file.path.parent.glob(f"train-dev-test/{split}.csv*")
        for line in DataFile(path).lines()
    }
    missing = [f"train-dev-test/{split}.csv" for split in ("dev", "test") if split not in listed.values()]
    if missing and file.path.name.startswith("self-dialogs.json") and not named_split(file):
        raise missing_lists(file, " and ".join(missing))
    return each_value(partial(_taskmaster, listed))(file)


def _taskmaster(listed: dict[str, str], dialogue: Node) -> Dialogue:
    identifier, turns = str(dialogue["conversation_id"].value), dialogue["utterances"]
    messages = [said(role_of(turn["speaker"].text, "user", "assistant"), turn["text"]) for turn in turns]
    return {"id": identifier, "split": listed.get(identifier), "messages": messages}


def is_camrest(file: DataFile) -> bool:
    if file.first_line.startswith("#"):
        return bool(_CAMREST_OPENING.match("".join(line for line in file.head if not line.startswith("#"))))
    return file.has("dial/[]/usr dial/[]/sys")


def read_camrest(file: DataFile) -> Drafts:
    """CamRest676: each turn is the user's utterance, then the system's. A banner of `#` lines may precede the JSON."""
    if not file.first_line.startswith("#"):
        return each_value(_camrest)(file)
    try:  # the banner is blanked and not dropped, so that an error has the right line number
        dialogues = list(Node(parse_json(re.sub("(?m)^#.*", "", file.text.read()))))
    except (BrokenJson, WrongShape) as error:
        raise DataError(f"{file.path}, {error.place if isinstance(error, BrokenJson) else 'line 1'}: {error}") from None
    return ((f"item {number}", partial(_camrest, dialogue)) for number, dialogue in enumerate(dialogues, 1))


def _camrest(dialogue: Node) -> Dialogue:
    messages: list[Message] = []
    for turn in dialogue["dial"]:
        # Each turn informs of the whole goal so far. The slot named "slot" is something asked for.
        informs = (act for act in turn["usr"].get("slu", []) if act["act"].text == "inform")
        state = {slot: value for act in informs for slot, value in act["slots"].pairs() if slot != "slot"}
        messages += [
            {**said("user", turn["usr"]["transcript"]), "state": state},
            said("assistant", turn["sys"]["sent"]),
        ]
    return {"id": dialogue.get("dialogue_id").value, "messages": messages}


def is_msr_e2e(file: DataFile) -> bool:
    return _is_msr_header(file.first_line)


def read_msr_e2e(file: DataFile) -> Drafts:
    """Microsoft's end-to-end dialogue challenge: a turn a line, in tab-separated columns, the last of them acts."""
    lines = enumerate(file.lines(), 1)
    rows = ((number, line.split("\t")) for number, line in lines if line.strip() and not _is_msr_header(line))
    for session, run in groupby(rows, key=lambda row: row[1][0].strip()):
        turns = list(run)
        yield f"line {turns[0][0]}", partial(_msr_e2e, session, turns)


def _is_msr_header(line: str) -> bool:
    return [cell.strip() for cell in line.split("\t")[: len(_MSR_COLUMNS)]] == _MSR_COLUMNS


def _msr_e2e(session: str, turns: list[tuple[int, list[str]]]) -> Dialogue:
    messages = []
    for number, cells in turns:
        if len(cells) < len(_MSR_COLUMNS):
            raise DataError(
                f"line {number} has {len(cells)} of the {len(_MSR_COLUMNS)} columns needed. Mend or remove it."
            )
        speaker, text, *labels = cells[3:]
        if quoted := _MSR_QUOTED.fullmatch(text):
            text = quoted[1].replace('""', '"')
        message: Message = {"role": role_of(speaker, "user", "agent"), "content": text.strip()}
        acts = sorted({act[1].lower() for label in labels if (act := _MSR_ACT.match(label))})
        if acts and message["role"] == "assistant":
            message["acts"] = acts
        messages.append(message)
    return {"id": session, "messages": messages}
