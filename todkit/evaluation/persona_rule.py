"""A word-matching rule for whether a reply shows its speaker's persona: the label r, for data that has none."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from ..dialogue import Json

_HAN = "\u3400-\u9fff々"
_CJK = f"{_HAN}\u3040-\u30ff"
_HAS_CJK = re.compile(f"[{_CJK}]")
_HAS_KANA = re.compile("[ぁ-んァ-ヶ]")
# A letter or digit of a script that puts spaces between words.
_SPACED = f"[^\\W_{_CJK}]"

_WORD = re.compile(f"[^\\W\\d_{_CJK}]{{3,}}")
_STOP_WORD = re.compile(
    "about|all|also|and|any|are|been|but|can|enjoy|favorite|for|from|get|good|great|had|has|have|her|his|how|just|like|"
    "lot|love|more|much|not|now|one|out|really|she|some|that|the|them|there|they|this|too|very|was|well|were|what|when|"
    "who|will|with|would|you|your"
)
_JAPANESE_RUN = re.compile(f"[{_HAN}]{{2,}}|[ァ-ヶー]{{2,}}")
_CHINESE_BREAK = re.compile(
    f"[^{_HAN}]|喜欢|喜歡|爱好|非常|特别|经常|常常|现在|每天|平时|自己|觉得|时候|一[个名只位些点直]|[两几][个只]"
    "|[我你他她它们的了着是在有和也都很最不没就还会想要去爱吗呢吧啊这那]"
)
_CLAUSE_END = re.compile("[，。！？,.!?~～；…]")

_PLACE_KEYS = ("loc", "location", "city", "hometown", "country", "region", "region_of_residence", "地点", "所在地")
_GENDER_KEYS = ("gender", "sex", "性别", "性別")
_PLACEHOLDERS = ("other", "none", "unknown", "n/a", "nan", "其他", "海外", "その他")
_MALE = {"en": "man|guy|boy|male|dad|father|husband", "zh": "[男哥弟爷叔]", "ja": "男性|男子|男です|僕|俺"}
_FEMALE = {"en": "woman|girl|lady|female|mom|mum|mother|wife", "zh": "[女姐妹娘]", "ja": "女性|女子|(?<!彼)女です|主婦"}
_GENDERS = dict.fromkeys(("male", "man", "m", "男", "男性"), _MALE) | dict.fromkeys(
    ("female", "woman", "f", "女", "女性"), _FEMALE
)


def shows_persona(reply: str, persona: Mapping[str, Json] | None) -> bool:
    """Whether a reply repeats something from a persona.

    Sentences under `facts` count by their language:

    - English: a shared word of three or more letters, other than a stop word, with a final `s` ignored.
    - Japanese: a shared whole run of two or more kanji or katakana, other than 自分.
    - Chinese: two neighbouring characters of the fact, once its function words are cut out, or one that stands alone.

    Any other key is an attribute. Its value counts when the reply holds it, or one of its English words. A place
    counts by any whole part of its name, a star sign also without 座, a value of `True` by its key, and a gender by
    a word for it that the speaker applies to themselves: "I'm a woman", 女 or 姐 in a clause with 我, or in Japanese,
    which leaves subjects out, 女性 alone. Placeholders such as "other" and 其他 never count.

    The rule sees words and not meaning: it misses paraphrases, and counts denials and remarks about other people.

    >>> shows_persona("My cat is asleep.", {"location": "Leeds", "facts": ["I have two cats."]})
    True
    >>> shows_persona("今天真热", {"location": "广东 广州"})
    False
    """
    for key, value in (persona or {}).items():
        texts = tuple(_texts(str(key), value))
        if key == "facts":
            if _repeats_fact(reply, texts):
                return True
        elif any(_names_attribute(reply, str(key).lower(), text) for text in texts):
            return True
    return False


def _texts(key: str, value: Json) -> Iterator[str]:
    for item in value if isinstance(value, list | tuple) else [value]:
        text = "" if item is None else f"{item:g}" if isinstance(item, float) else str(item).strip()
        if text.lower() not in ("", "no", "false"):
            yield key.replace("_", " ") if text.lower() in ("yes", "true") else text  # a flag shows by its name


@lru_cache(maxsize=1024)
def _english_words(text: str) -> frozenset[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _STOP_WORD.fullmatch(word))
    return frozenset(word.removesuffix("s") if len(word) > 3 else word for word in words)


@lru_cache(maxsize=1024)
def _fact_terms(facts: tuple[str, ...]) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The English words, Japanese runs and Chinese pieces of a persona's sentences."""
    english = _english_words(" ".join(fact for fact in facts if not _HAS_CJK.search(fact)))
    rest = " ".join(fact for fact in facts if _HAS_CJK.search(fact))
    if _HAS_KANA.search(rest):
        return english, frozenset(_JAPANESE_RUN.findall(rest)) - {"自分"}, frozenset()
    runs = filter(None, _CHINESE_BREAK.split(rest))
    pieces = frozenset(run[start : start + 2] for run in runs for start in range(max(len(run) - 1, 1)))
    return english | _english_words(rest), frozenset(), pieces


def _repeats_fact(reply: str, facts: tuple[str, ...]) -> bool:
    english, japanese, chinese = _fact_terms(facts)
    unspaced = "".join(reply.split()) if chinese else ""
    return (
        (bool(english) and not english.isdisjoint(_english_words(reply)))
        or (bool(japanese) and not japanese.isdisjoint(_JAPANESE_RUN.findall(reply)))
        or any(piece in unspaced for piece in chinese)
    )


def _names_attribute(reply: str, key: str, value: str) -> bool:
    if key in _GENDER_KEYS and value.lower() in _GENDERS:
        return _names_gender(reply, _GENDERS[value.lower()])
    if _HAS_CJK.search(value):
        unspaced = "".join(reply.split())
        return any(name in unspaced for name in _cjk_names(value, key in _PLACE_KEYS))
    if value.lower() in _PLACEHOLDERS:
        return False
    if key in _PLACE_KEYS:  # "new" alone does not name New York
        return any(_holds_phrase(reply, part.strip()) for part in value.split(","))
    return _holds_phrase(reply, value) or not _english_words(value).isdisjoint(_english_words(reply))


def _names_gender(reply: str, words: dict[str, str]) -> bool:
    if _HAS_KANA.search(reply):
        return bool(re.search(words["ja"], reply))
    # Most uses of the bare Chinese and English words are about someone else, or no one: "oh man".
    if _HAS_CJK.search(reply):
        return any("我" in clause and re.search(words["zh"], clause) for clause in _CLAUSE_END.split(reply))
    return bool(re.search(rf"\b(i ?['’] ?m|i am|as|being) an? ([\w-]+ ){{0,3}}({words['en']})\b", reply.lower()))


@lru_cache(maxsize=4096)
def _cjk_names(value: str, is_place: bool) -> tuple[str, ...]:
    names = []
    for part in re.split(r"[\s;；,，、]+", value):
        has_suffix = part.endswith(("区", "市", "省", "県", "府") if is_place else "座") and len(part) > 2
        if len(part) > 1 and part not in _PLACEHOLDERS:
            names.append(part[:-1] if has_suffix else part)
    return tuple(names)


def _holds_phrase(reply: str, phrase: str) -> bool:
    if len(phrase) > 2:  # shorter ones keep their case, or "US" and "IT" would be found everywhere
        reply, phrase = reply.lower(), phrase.lower()
    if (len(phrase) < 2 and not phrase.isdigit()) or phrase not in reply:
        return False
    return bool(re.search(f"(?<!{_SPACED}){re.escape(phrase)}(?!{_SPACED})", reply))
