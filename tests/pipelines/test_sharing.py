from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from tests.tasks import HOTEL, assert_same_answers


def test_threads_get_the_answers_that_they_would_get_alone(any_pipeline):
    dialogues = [HOTEL[:end] for end in range(1, 9)]
    expected = [any_pipeline(dialogue) for dialogue in dialogues]
    with ThreadPoolExecutor(4) as threads:
        assert_same_answers(list(threads.map(any_pipeline, dialogues * 2)), expected * 2)


def test_a_caller_keeps_its_candidates_when_another_brings_others_midway(make_pipeline):
    pipe = make_pipeline("response")
    pipe("yes", candidates=["north"])

    class Overtaken(str):
        def __eq__(self, other):  # while the remembered candidates are compared
            with ThreadPoolExecutor(1) as thread:
                thread.submit(pipe, "yes", candidates=["a taxi", "bye"]).result()
            return str(self) == other

    assert [each["text"] for each in pipe("yes", candidates=[Overtaken("north")])["responses"]] == ["north"]


def test_an_answer_waits_for_values_that_are_being_added(make_pipeline):
    pipe, halfway, go_on = make_pipeline("tracker"), Event(), Event()
    encode = pipe.model.bert.embed

    def pausing(**given):
        halfway.set()
        go_on.wait(30)
        return encode(**given)

    pipe.model.bert.embed = pausing
    with ThreadPoolExecutor(2) as threads:
        adding = threads.submit(pipe.add_values, {"area": ["Far East"]})
        assert halfway.wait(30)
        answer = threads.submit(pipe, HOTEL)
        wait([answer], 0.3)
        go_on.set()
        adding.result()
        assert answer.result() == pipe(HOTEL)
