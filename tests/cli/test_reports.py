"""`evaluate --report` and `predict --with_input`, against each other and against the printed metrics."""

import pytest

import todkit
from tests.dialogues import chat, write_lines
from tests.reports import MARKUP, Page, rows_of
from tests.tasks import CAUSAL, HOTEL, INTENTS, TAXI, lively_model, turn


@pytest.fixture
def saved(backbone, tokenizer, tmp_path):
    def save(task, **fields):
        lively_model(task, backbone, tokenizer, **fields).save_pretrained(tmp_path / "model")
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "a.jsonl", [{"id": "hotel", "messages": HOTEL}, TAXI])


def one_spelling(text):
    return text.replace("=the station", "=station")


def as_cell(answer):
    parts = [f"{slot}={value}" for slot, value in answer.items()] if isinstance(answer, dict) else answer
    return answer if isinstance(answer, str) else one_spelling("; ".join(sorted(parts)))


@pytest.mark.parametrize("fields", [{}, CAUSAL], ids=["full", "causal"])
@pytest.mark.parametrize(
    ("task", "key"),
    [
        ("intent", "intent"),
        ("prototypes", "intent"),
        ("acts", "acts"),
        ("next-acts", "acts"),
        ("dst", "state"),
        ("tracker", "state"),
    ],
)
def test_the_errors_are_the_predictions_that_differ_from_their_labels(
    task, key, fields, saved, data, todkit_, tmp_path
):
    model = saved(task, **fields)
    assert todkit_("evaluate", model, data, "--report", tmp_path / "out")[0] == 0
    expected = {
        (each["id"], str(row["turn"]), row["text"], as_cell(row["label"]), as_cell(row[key]))
        for each in todkit_("predict", model, data, "--every_turn", "--with_input")[1]
        for row in each["turns"]
        if row["label"] is not None and as_cell(row["label"]) != as_cell(row[key])
    }
    errors = rows_of(tmp_path / "out/errors.csv")
    assert expected and {tuple(map(one_spelling, row.values()))[:5] for row in errors} == expected
    sure = [float(row["confidence"] or 0) for row in errors]
    assert sure == sorted(sure, reverse=True) and 0 < sure[0] <= 1
    assert ("Coverage and accuracy" in Page(tmp_path / "out").text) == (key == "intent")


@pytest.mark.parametrize("task", ["response", "cosine-response"])
def test_wrong_replies_agree_with_the_metric(task, saved, todkit_, tmp_path):
    pairs = [chat(f"taxi {word}", word) for word in ("north", "cheap", "two", "yes", "bye", "hotel")]
    _, (metrics,), _ = todkit_(
        "evaluate", saved(task), write_lines(tmp_path / "a.jsonl", pairs), "--report", tmp_path / "out"
    )
    errors = rows_of(tmp_path / "out/errors.csv")
    assert errors and len(errors) == round(6 * (1 - metrics["1_of_6"] / 100))
    assert all(row["text"] == f"taxi {row['label']}" for row in errors)


def test_the_marked_threshold_gives_the_printed_metrics(saved, todkit_, tmp_path):
    texts = [f"{word} {number}" for word in ("taxi", "a cheap hotel", "bye") for number in range(4)]
    answers = todkit.load(saved("prototypes"))(texts, oos_threshold=-1)
    rows = [[turn("user", text, intent=each["intent"])] for text, each in zip(texts, answers, strict=True)]
    pipe = todkit.load(tmp_path / "model")
    refusals = {
        cut / 100: [each["intent"] for each in pipe(texts, oos_threshold=cut / 100)].count("oos")
        for cut in range(0, 60, 3)
    }
    pipe.model.config.oos_threshold = cut = next(cut for cut, count in refusals.items() if 0 < count < 12)
    pipe.save_pretrained(tmp_path / "model")
    _, (metrics,), _ = todkit_(
        "evaluate", tmp_path / "model", write_lines(tmp_path / "a.jsonl", rows), "--report", tmp_path
    )
    assert f"{cut:.3f} {metrics['accuracy']:.1f} 100.0 {metrics['accuracy']:.1f}" in Page(tmp_path).text


def test_what_users_typed_stays_text(saved, todkit_, tmp_path):
    rows = [{"id": "@id", "messages": [turn("user", "=taxi()", intent="+new")]}, [turn("user", MARKUP, intent=MARKUP)]]
    todkit_("evaluate", saved("intent"), write_lines(tmp_path / "a.jsonl", rows), "--report", tmp_path)
    cells = {(row["id"], row["text"], row["label"]) for row in rows_of(tmp_path / "errors.csv")}
    assert cells == {("'@id", "'=taxi()", "'+new"), ("2", MARKUP, MARKUP)}
    assert "'+new" in [row["label"] for row in rows_of(tmp_path / "labels.csv")]
    assert MARKUP in Page(tmp_path).text


@pytest.mark.parametrize("name", ["labels.csv", "errors.csv", "report.html"])
def test_only_an_earlier_report_is_replaced(name, saved, data, todkit_, tmp_path):
    model = saved("acts")
    (tmp_path / name).write_text("mine")
    for folder, message in ((tmp_path, "not from an earlier report"), (f"{data}/out", "is a file")):
        status, printed, notes = todkit_("evaluate", model, data, "--report", folder)
        assert (status, printed) == (2, []) and message in notes
    plain = todkit_("evaluate", model, data)[:2]
    assert [todkit_("evaluate", model, data, "--report", tmp_path / "out")[:2] for _ in range(2)] == [plain] * 2


def test_a_job_without_labels_reports_its_figures(make_model, tokenizer, data, todkit_, tmp_path):
    for part in (make_model(), tokenizer):
        part.save_pretrained(tmp_path / "model")
    _, (metrics,), _ = todkit_("evaluate", tmp_path / "model", data, "--report", tmp_path)
    assert f"Loss on masked words {round(metrics['mlm_loss'], 2)}" in Page(tmp_path).text


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("intent", [("thanks bye", "bye"), ("yes thanks", "bye")]),
        ("acts", [("bye", ["bye"]), ("book", ["book"])]),
        ("response", [("thanks bye", "bye"), ("yes thanks", None)]),
    ],
)
def test_with_input_adds_the_answered_turn_and_changes_nothing_else(task, expected, saved, data, todkit_):
    model = saved(task)
    plain, shown = (todkit_("predict", model, data, *flags)[1] for flags in ([], ["--with_input"]))
    assert [(each.pop("text"), each.pop("label")) for each in shown] == expected
    assert shown == [plain[0], {"id": "2", **plain[1]}]


@pytest.mark.parametrize("task", ["intent", "prototypes"])
def test_top_k_ranks_intents_with_the_answer_first(task, saved, data, todkit_):
    pipe = todkit.load(model := saved(task))
    plain, ranked = pipe("a taxi"), pipe("a taxi", top_k=99)
    ranking = ranked.pop("ranking")
    scores = [each["score"] for each in ranking]
    assert list(plain) == ["intent", "score"] and plain == ranked == ranking[0]
    assert sorted(each["intent"] for each in ranking) == INTENTS
    assert scores == sorted(scores, reverse=True) and sum(scores) == pytest.approx(1)
    assert [each["intent"] for each in pipe.conversation(top_k=2).user("a taxi")["ranking"]] == [
        each["intent"] for each in ranking[:2]
    ]
    assert [len(each["ranking"]) for each in todkit_("predict", model, data, "--top_k", 3)[1]] == [3, 3]
    with pytest.raises(todkit.UsageError, match="top_k must be"):
        pipe("a taxi", top_k=0)
