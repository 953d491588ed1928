"""The table of formats, and reading one file in one of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..dialogue import Record
from ..errors import DataError
from .contradictions import Contradictions
from .formats import (
    bot_builders,
    character_card,
    dialogflow,
    dialogflow_cx,
    intent_table,
    jsonl,
    labelling_tools,
    messengers,
    nlu_libraries,
    openai_responses,
    qa_table,
    rasa,
    reply_chain,
    tagged,
    templates,
    texts,
    transcript,
    transcript_table,
    turn_table,
    whatsapp,
    wit,
)
from .formats.items import each_value, having
from .io.files import DataFile, Drafts
from .io.nodes import WrongShape
from .options import BadRecord, UnlabelledRecord, UnlabelledTexts
from .published import chats, dstc2, intents, multiwoz, tasks
from .records import SPLIT_NAMES, to_record
from .split_names import split_of_file


class Format(NamedTuple):
    detect: Callable[[DataFile], bool]
    read: Callable[[DataFile], Drafts]
    split: Callable[[Path], str | None] | None = None  # in place of `split_of_file`


def _split_of_folder(path: Path) -> str | None:
    """For a file that a program named after a person or a channel, as in "Chat with Val"."""
    return SPLIT_NAMES.get(path.absolute().parent.name.lower())


def _split_of_export(path: Path) -> str | None:
    """For a file in a folder that a program named too."""
    return _split_of_folder(path.absolute().parent)


# The first format that recognises a file reads it.
FORMATS = {
    "bio": Format(tagged.is_bio, tagged.read_bio),
    "camrest": Format(tasks.is_camrest, tasks.read_camrest),
    "telegram": Format(having(*messengers.TELEGRAM), messengers.read_telegram, _split_of_folder),
    "discord": Format(having("guild channel messages/[]/author/name"), messengers.read_discord, _split_of_folder),
    "label-studio": Format(having(*labelling_tools.LABEL_STUDIO), labelling_tools.read_label_studio),
    "jsonl": Format(jsonl.detect, jsonl.read),
    "sgd": Format(having("dialogue_id services turns"), multiwoz.read_sgd),
    "woz": Format(having("dialogue_idx dialogue"), each_value(tasks.woz)),
    "multiwoz": Format(having("*/log/[]/text"), multiwoz.read_multiwoz),
    "dstc2": Format(dstc2.detect, dstc2.read),
    "gsim": Format(having("turns/[]/user_utterance turns/[]/dialogue_state"), each_value(tasks.gsim)),
    "clinc150": Format(intents.is_clinc150, intents.read_clinc150),
    "taskmaster": Format(
        having("conversation_id utterances/[]/index utterances/[]/speaker utterances/[]/text"), tasks.read_taskmaster
    ),
    "metalwoz": Format(having("id bot_id task_id turns"), each_value(tasks.metalwoz)),
    "kvret": Format(having("scenario dialogue/[]/turn dialogue/[]/data"), tasks.read_kvret),
    "frames": Format(having("wizard_id turns/[]/author turns/[]/text"), each_value(tasks.frames)),
    "convlab": Format(
        having("dataset data_split dialogue_id turns/[]/speaker turns/[]/utterance"), each_value(tasks.convlab)
    ),
    "msr-e2e": Format(tasks.is_msr_e2e, tasks.read_msr_e2e),
    "personaldialog": Format(having("dialog profile uid"), each_value(chats.personaldialog)),
    "convai2": Format(chats.is_convai2, chats.read_convai2),
    "synthetic-persona-chat": Format(chats.is_spc, chats.read_spc),
    "realpersonachat": Format(having(*chats.REALPERSONACHAT), chats.read_realpersonachat),
    "topical-chat": Format(having("*/content/[]/message */content/[]/agent"), chats.read_topical_chat),
    "dailydialog": Format(chats.is_dailydialog, chats.read_dailydialog),
    "xsid": Format(tagged.is_xsid, tagged.read_xsid),
    "restaurants8k": Format(having("userInput/text"), each_value(intents.restaurants8k)),
    "nlupp": Format(having("text slots/*/span"), each_value(intents.nlupp)),
    "multidogo": Format(intents.is_multidogo, intents.read_multidogo),
    "rasa": Format(rasa.detect, rasa.read),
    "dialogflow-cx": Format(dialogflow_cx.detect, dialogflow_cx.read, lambda path: None),
    "dialogflow": Format(dialogflow.detect, dialogflow.read, _split_of_export),
    "luis": Format(having("luis_schema_version utterances"), bot_builders.read_luis),
    "clu": Format(having(*bot_builders.CLU), bot_builders.read_clu),
    "watson": Format(having(*bot_builders.WATSON), bot_builders.read_watson),
    "alexa": Format(having("interactionModel/languageModel", "languageModel/intents"), templates.read_alexa),
    "lex": Format(templates.is_lex, templates.read_lex, lambda path: None),
    "wit": Format(wit.detect, wit.read, lambda path: None),
    "snips": Format(having(*nlu_libraries.SNIPS), nlu_libraries.read_snips),
    "nlpjs": Format(having(*nlu_libraries.NLPJS), nlu_libraries.read_nlpjs),
    "massive": Format(having("annot_utt intent", "sentence_annotation intent"), each_value(intents.massive)),
    "prodigy": Format(labelling_tools.is_prodigy, labelling_tools.read_prodigy),
    "doccano": Format(labelling_tools.is_doccano, labelling_tools.read_doccano),
    "spacy": Format(labelling_tools.is_spacy, labelling_tools.read_spacy),
    "intents-json": Format(having(*bot_builders.INTENTS_JSON), bot_builders.read_intents_json),
    "character-card": Format(having(*character_card.LAYOUTS), character_card.read),
    "openai-responses": Format(openai_responses.detect, openai_responses.read),
    "slack": Format(messengers.is_slack, messengers.read_slack, _split_of_export),
    "whatsapp": Format(whatsapp.detect, whatsapp.read, _split_of_folder),
    "turn-table": Format(turn_table.detect, turn_table.read),
    "reply-chain": Format(reply_chain.detect, reply_chain.read),
    "intent-table": Format(intent_table.detect, intent_table.read),
    "transcript-table": Format(transcript_table.detect, transcript_table.read),
    "qa-table": Format(qa_table.detect, qa_table.read),
    "transcript": Format(transcript.detect, transcript.read),
    "conll": Format(tagged.is_conll, tagged.read_conll),
    "multiwoz-text": Format(multiwoz.is_text, multiwoz.read_text),
    # Any file would do for this one, and a broken one of another format must stay an error.
    "texts": Format(lambda file: False, texts.read),
}
# Their readers look at other files too, such as lists of splits, so a cache cannot tell when their records change.
READ_WITH_NEIGHBOURS = {"sgd", "multiwoz", "dstc2", "taskmaster", "realpersonachat", "bio", "dialogflow", "slack"}
READ_WITH_NEIGHBOURS |= {"rasa", "lex", "dialogflow-cx", "wit"}


def detect_format(file: DataFile) -> str | None:
    return next((name for name, format in FORMATS.items() if format.detect(file)), None)


def _drafts(file: DataFile, format: str) -> Drafts:
    try:
        yield from FORMATS[format].read(file)
    except WrongShape as error:  # in what lies around the dialogues
        raise DataError(f"{file.path} is not a valid {format} file ({error}). Mend it, or export it again.") from None


def _split(file: DataFile, format: str) -> str | None:
    def look_ahead(own: DataFile, format: str) -> Iterator[Record]:
        for _, convert in _drafts(own, format):
            with suppress(DataError):  # reported when its turn comes
                yield to_record(convert())

    def look_beside() -> Iterator[Record]:
        for other in (file.other(path).quietly() for path in file.among if path != file.path):
            with suppress(DataError):
                yield from look_ahead(other, found) if (found := detect_format(other)) else ()

    if own_rule := FORMATS[format].split:
        return own_rule(file.path)
    if format == "rasa" and rasa.is_in_tests(file):
        return "test"
    return split_of_file(file.path, file.among, lambda: look_ahead(file.quietly(), format), look_beside)


def read_file(file: DataFile, format: str, contradictions: Contradictions | None = None) -> Iterator[Record]:
    """Yield a file's dialogues as checked records. Those that name no split take the one in the file's path."""
    split = _split(file, format)
    for place, convert in _drafts(file, format):
        try:
            record = to_record(convert())
        except BadRecord:
            raise
        except UnlabelledTexts as error:
            file.reject(place, str(error), UnlabelledRecord)
        except WrongShape as error:
            file.reject(place, f"not a valid {format} dialogue ({error}). Mend or remove it.")
        except DataError as error:
            file.reject(place, str(error))
        else:
            if contradictions:
                contradictions.check(file, place, record)
            yield {**record, "split": record["split"] or split}
