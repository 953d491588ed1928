"""Find the turn of a dialogue that makes the request, and embed it."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from ...dialogue import Message
from ...inference.backend import unit_length
from ...inference.locks import answering
from ...inference.pipeline import TaskPipeline

READ_CHARACTERS = 1000  # a long message opens with its request, and ends with signatures and quoted mail
_BATCH_SIZE = 64
_LONGEST_SMALL_TALK = 16  # words
# What people say around a request. The phrases are written as `words_of` gives them, so "I'm" is "i m".
_PHRASES = """
    (hi+|he+y+|hello+|hiya|howdy|yo|greetings|dear)( (there|all|everyone|team|support|guys|bot|again|sir|madam))?
    (good )?(morning|afternoon|evening)|good (day|night)|(oh|ah|um+|hm+|well|so|and|please|pls|sorry|excuse me)
    how (are|r) (you|u)( doing)?( today)?|how s it going|what s up|(i m|i am) (fine|good|well)
    (is )?(anyone|anybody|someone) (there|here)|are you there
    (many )?(thanks|thank (you|u)|thx|ty|cheers)( (a lot|(so|very) much|again))?( for (your|the) help)?
    (good ?)?bye|see you( later)?|have a (good|nice|great) (day|one)|that s (all|it)
    ok(ay)?|k|alright|yes|yeah|yep|no|nope|sure|great|cool|fine|perfect|got it
    (i )?(need|want|d like) (some |your )?(help|assistance)( with something)?|help( me)?
    (i wonder if |i hope )?((can|could) you|you (can|could)) (please )?(help|assist)( me)?( with something)?
    (i have |i ve got |i got )?(a )?(quick )?(question|problem)
    hola|buenos días|buenas( tardes| noches)?|(muchas )?gracias|adiós|olá|oi|bom dia|boa (tarde|noite)|obrigad[oa]
    bonjour|bonsoir|salut|merci( beaucoup)?|au revoir|ciao|buongiorno|buonasera|grazie( mille)?
    hallo|guten (tag|morgen|abend)|danke( schön)?|vielen dank|tschüss|привет|здравствуйте|спасибо
    你好|您好|在吗|谢谢|再见|こんにちは|ありがとう(ございます)?|안녕하세요|감사합니다|مرحبا|شكرا|नमस्ते|धन्यवाद
"""
_SMALL_TALK = re.compile(f"(({'|'.join(line.strip() for line in _PHRASES.strip().splitlines())}) )+")
# A messenger's command, a greeting by name, and an introduction. The capital tells a name from "my name is wrong".
_OPENERS = re.compile(r"^/\w+(@\w+)?$|(?i:\b(hi|hello|hey|dear|my name is|this is)) [A-Z][a-z]+( [A-Z][a-z]+)?")


def words_of(text: str) -> list[str]:
    """Return the runs of letters, in lower case. `\\w` would cut a word at each combining mark, as in Hindi."""
    text = unicodedata.normalize("NFKC", text[:READ_CHARACTERS]).lower()
    runs = "".join(each if unicodedata.category(each)[0] in "LM" else " " for each in text).split()
    return [run for run in runs if run[0].isalpha()]  # an emoji leaves a lone mark


def is_small_talk(words: Sequence[str]) -> bool:
    """Tell whether the words are only greetings, thanks and openers such as "I have a question"."""
    return len(words) <= _LONGEST_SMALL_TALK and bool(_SMALL_TALK.fullmatch(" ".join(words) + " "))


def request_of(messages: Sequence[Message]) -> str:
    """Return the first user turn that has words besides small talk. Failing that, the first that is not blank."""
    said = [each["content"] for each in messages if each["role"] == "user" and each["content"].strip()]
    asking = (text for text in said if (words := words_of(_OPENERS.sub("", text))) and not is_small_talk(words))
    return next(asking, said[0] if said else "")


def embed(pipe: TaskPipeline, texts: Sequence[str]) -> np.ndarray:
    """Return [texts, hidden] unit vectors from the pipeline's encoder."""
    vectors, predictor = np.empty((len(texts), pipe.model.config.hidden_size), np.float32), pipe.predictor
    # Like lengths share a batch. The longest go first, as ever larger batches could not reuse freed memory.
    order = np.argsort([-len(text) for text in texts])
    for start in tqdm(range(0, len(texts), _BATCH_SIZE), "Embedding", leave=False, disable=None):
        rows = order[start : start + _BATCH_SIZE]
        with answering():
            vectors[rows] = unit_length(predictor.embed_texts([texts[row][:READ_CHARACTERS] for row in rows]))
    return vectors
