import pytest

from tests.dialogues import chat
from tests.own_files import CONTAINERS, data_file, messages_of
from todkit import DataError

POSTS = "id,parent_id,role,text\n1,,user,a\n2,1,bot,b\n"


@pytest.mark.parametrize("container", CONTAINERS)
def test_posts_follow_their_links_and_not_the_rows(tmp_path, container):
    rows = [
        ["tweet_id", "author_id", "inbound", "text", "in_response_to_tweet_id"],
        [1, "Shop", False, "b", 3.0],
        [2, "17", True, "c", 1.0],
        [3, "17", True, "a", None],
        [4, "18", True, "d", 99.0],
    ]
    file = data_file(tmp_path, CONTAINERS[container](rows))
    assert messages_of(file) == [chat(*"abc"), chat("d")]
    assert file.findings.counts["links to posts that are not in the table"] == 1


def test_a_post_with_two_answers_opens_two_dialogues(tmp_path):
    assert messages_of(data_file(tmp_path, POSTS + "3,1,bot,c\n")) == [chat(*"ab"), chat(*"ac")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("3,4,user,c\n4,3,bot,d\n", "answer each other in a circle"),
        ("3,3,user,c\n4,3,bot,d\n", "answer each other in a circle"),
        ("2,1,bot,c\n", "id is also that of line 3"),
        ("3,1.19238E+17,bot,c\n", "has lost digits"),
        ("3,2,Al,c\n", "--roles Al=user"),
    ],
)
def test_broken_links_are_refused_with_their_line(tmp_path, rows, cause):
    with pytest.raises(DataError, match=f"line 4: .*{cause}"):
        messages_of(data_file(tmp_path, POSTS + rows))
    assert messages_of(data_file(tmp_path, POSTS + rows, skip_bad=True)) == [chat(*"ab")]
