"""A table with a question and its answer in each row, as in an FAQ or a bot's log."""

from functools import partial

from ...dialogue import Json, Message, Skip
from ...errors import DataError
from ..io.columns import SPLIT, Names
from ..io.files import DataFile, Drafts
from ..io.tables import Table, cell_text, find_tables, read_tables
from .conversations import ORDER, Conversation, conversation_names, conversation_of
from .label_columns import intent_names

_QUESTION = (
    "question questions",
    "prompt instruction query user_message user_input user_query user_text user_utterance customer_message",
    "text utterance message input",
    "context q",
)
ANSWER = (
    "answer answers",
    "response responses reply completion bot_response bot_message bot_reply agent_response assistant_response",
    "output",
)


def _names(table: Table) -> Names:
    names: dict[str, tuple[str, ...] | list[str]] = {"text": _QUESTION, "answer": ANSWER}
    if not table.candidates(names):  # beside a column of texts, these would hold names or flags
        names = {"text": ("user human",), "answer": ("assistant bot",)}
    elif table.candidates({"q": ("q",)}):
        names["answer"] = (*ANSWER, "a")
    if table.candidates({"task": ("instruction",)}):  # Alpaca and Dolly keep what it is about apart
        names["subject"] = ("input", "context")
    if table.candidates(grouping := {"conversation": conversation_names(table)}):
        names |= {**grouping, "order": ORDER}
    return names | {"intent": ("intent", "label"), "split": SPLIT}


def _fits(table: Table) -> bool:
    return {"text", "answer"} <= table.candidates(_names(table)).keys()


def detect(file: DataFile) -> bool:
    return "speaker" not in file.columns and bool(find_tables(file, _fits))


def read(file: DataFile) -> Drafts:
    problem = "has no columns of questions and answers. Give --columns text=NAME,answer=NAME."
    for table in read_tables(file, _fits, problem):
        gathered: dict[str, Conversation] = {}
        for place, row in table.fields(intent_names(table, _names(table))):
            key = conversation_of(row)
            conversation = gathered.setdefault(key, Conversation(key, place)) if key else Conversation(None, place)
            with file.rejecting(place):
                if key == "":
                    raise DataError("the conversation is empty. Fill it in, or remove that row.")
                conversation.add(row, *_messages(row, partial(file.skip, place=place)))
            if key is None:
                yield from conversation.finished(table)
        for conversation in gathered.values():
            if any(order is not None for order, _ in conversation.turns):
                conversation.put_in_order(file)
            yield from conversation.finished(table)


def _messages(row: dict[str, Json], skip: Skip) -> list[Message]:
    question, answer = cell_text(row["text"]), cell_text(row["answer"])
    if subject := cell_text(row.get("subject")).strip():
        question += f"\n\n{subject}"
    messages: list[Message] = []
    if question.strip():
        messages.append({"role": "user", "content": question})
        if intent := cell_text(row.get("intent")).strip():
            messages[0]["intent"] = intent
    elif "conversation" not in row:  # in a log, the bot may speak unasked
        raise DataError("the question is empty. Fill it in, or remove that row.")
    if answer.strip():
        messages.append({"role": "assistant", "content": answer})
    else:
        skip("empty answers")
    return messages
