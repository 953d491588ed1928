"""The text that WhatsApp's "Export chat" writes, on an iPhone or on Android."""

import re
from itertools import dropwhile, pairwise

from ...dialogue import usual_role
from ..io.files import DataFile, Drafts
from .posts import Post, dialogues

# Dates and times are in the phone's locale.
_DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}\.?"
_HALF_OF_DAY = r"[^\W\d]{1,4}\.?(?:\s?[^\W\d]\.)?"
_TIME = rf"(?:{_HALF_OF_DAY}\s?)?\d{{1,2}}[:.]\d\d(?:[:.]\d\d)?(?:\s?{_HALF_OF_DAY})?"
_STAMP = rf"(?:{_DATE}[,،]?\s{_TIME}|{_TIME},\s{_DATE})"
_POST = re.compile(rf"[\u200e\u200f]*(?:\[{_STAMP}\]\s|{_STAMP}\s[-–]\s)(.*)")
# A colon between quotes is in a notice's subject. A name may hold a whole quotation.
_WRITER = re.compile(r'(?:~\s)?((?:[^:"“]|["“][^:"“”]*["”]){1,80}?)\s?:(?:\s|$)(.*)')
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
# In every language, an iPhone opens its own words with U+200E, and Android puts a missing picture in angle brackets.
_NOTICE = re.compile(
    r"\u200e.*|<[\w ]+>|.*\.\w{3,4} \(file attached\)|.*\u200edocument omitted"
    r"|This message was deleted|You deleted this message|Missed (?:voice|video) call|null"
)
_ADDED = re.compile(r"(?:\u200e<[^<>]*>|\u200e\w+ omitted|<This message was edited>)\s*$")  # after a caption or a text
_MEDIA = re.compile(r"^\u200e|(>|omitted|\(file attached\))$")
_SIGN = re.compile(r"\u200e|end-to-end encrypted|<Media omitted>")


def detect(file: DataFile) -> bool:
    posts = [post for line in file.head if (post := _POST.fullmatch(line))]
    if any(_SIGN.search(post[0]) for post in posts):
        return True
    if not posts or posts[0][0] != file.filled_head[0] or re.match(r"\[?\d{4}-\d\d-\d\d ", posts[0][0]):
        return False
    # A transcript may have the same time stamps, but it names roles, or divides its dialogues.
    names = {writer[1] for post in posts if (writer := _WRITER.fullmatch(post[1]))}
    lines = dropwhile(lambda line: not line.strip(), file.quietly().lines())
    is_divided = (not before.strip("-=*_ ") and _POST.fullmatch(line) for before, line in pairwise(lines))
    return len(names) > 1 and not {"user", "assistant"} <= set(map(usual_role, names)) and not any(is_divided)


def read(file: DataFile) -> Drafts:
    entries: list[tuple[str, list[str], bool]] = []
    for number, line in enumerate(file.lines(), 1):
        if post := _POST.fullmatch(line):
            entries.append((f"line {number}", [post[1].rstrip()], bool(_MEDIA.search(line.rstrip()))))
        elif entries:
            entries[-1][1].append(line.rstrip())
        elif line.strip():
            file.skip("lines before the first post", f"line {number}")
    posts = []
    for place, (first, *rest), is_media in entries:
        if writer := _WRITER.fullmatch(first):
            lines = rest if _NOTICE.fullmatch(writer[2].strip()) else [writer[2], *rest]
            text = _DIRECTION_MARKS.sub("", _ADDED.sub("", "\n".join(lines))).strip()
            if text or (is_media and file.options.keep_blank):
                posts.append(Post(place, [_DIRECTION_MARKS.sub("", writer[1]).replace("\xa0", " ")], text))
                continue
        file.skip("notices and placeholders of media", place)
    return dialogues(file, [("", posts)])
