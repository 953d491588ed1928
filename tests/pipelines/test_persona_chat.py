import pytest
import torch
from transformers import TextIteratorStreamer, pipeline

from tests.dialogues import PERSONAS, SMALL_TALK


@pytest.fixture
def answer(make_persona_model, persona_tokenizer, tmp_path):
    make_persona_model().save_pretrained(tmp_path)
    persona_tokenizer.save_pretrained(tmp_path)
    return pipeline("persona-chat", model=str(tmp_path), no_repeat_ngram_size=1, max_new_tokens=12)


@pytest.mark.parametrize("beams", [1, 2])
def test_a_batch_answers_as_single_calls_do(answer, beams):
    singles = [answer(record, num_beams=beams) for record in SMALL_TALK]
    batched = answer(SMALL_TALK, batch_size=2, num_beams=beams)
    assert [each["response"] for each in batched] == [each["response"] for each in singles]
    assert [each["alpha"] for each in batched] == pytest.approx([each["alpha"] for each in singles], abs=1e-5)
    assert [0 < each["alpha"] < 1 for each in singles] == [True, False, True]


def test_persona_and_alpha_can_be_set_for_a_call(answer):
    replies = {
        (alpha, str(who)): answer("Hi", persona=who, alpha=alpha) for alpha in (0, 1) for who in PERSONAS.values()
    }
    assert [reply["alpha"] for reply in replies.values()] == [0, 0, 1, 1]
    first, second, third, fourth = (reply["response"] for reply in replies.values())
    assert first == second != third != fourth


def test_sampling_varies_and_streaming_gives_the_same_text(answer):
    torch.manual_seed(0)
    assert len({each["response"] for each in answer("Hi", do_sample=True, num_return_sequences=3)}) == 3
    streamer = TextIteratorStreamer(answer.tokenizer, skip_special_tokens=True)
    assert answer("Hi", streamer=streamer)["response"] == "".join(streamer).strip()


def test_stop_strings_end_a_reply(answer):
    letter = next(character for character in answer("Hi")["response"] if character.isascii() and character.isalnum())
    assert answer("Hi", stop_strings=[letter])["response"].endswith(letter)
