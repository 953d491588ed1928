// The Tasks tab: the visitor plays both sides, and each job has a card.

import { cardOf, intentsOf } from "./cards.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { startSchemaEditor } from "./schema.js";
import { ask } from "./server.js";
import { keep, recall } from "./storage.js";
import { Transcript, bubble, progressOf } from "./transcript.js";

const CUT = "Too long for the model, which read only a part of it.";
const UNREADABLE = "The model cannot read some of these characters. For other scripts, train from a multilingual backbone.";

/** What the jobs said of this very turn. */
function findings({ answer }, index) {
  const own = (answer?.cards ?? []).filter((card) => card.turn === index && !card.for_reply).map((card) => card.answer);
  return {
    labels: own.flatMap((each) => intentsOf(each).map(({ intent }) => intent).concat(each.acts ?? [])),
    entities: own.flatMap((each) => each.entities ?? []),
    warning: answer?.truncated ? CUT : answer?.unreadable ? UNREADABLE : null,
  };
}

export function startTasks(panel, models) {
  const { speaker, text } = panel.querySelector(".composer").elements;
  const conversation = new Conversation("tasks", answerTo, show);
  const transcript = new Transcript(panel);
  const setSpeaker = (role) => keep("speaker", (speaker.value = role));
  const composer = new Composer(panel, conversation, {
    speaker: () => speaker.value,
    onEdit: (turn) => setSpeaker(turn.role),
  });
  // The turn before the last is asked too, as the marks on changed slots compare the two.
  const schemaText = startSchemaEditor(panel.querySelector(".schema"), models.schema, () => conversation.askAgain(2));
  let shownOrder = order();

  function order() {
    return conversation.turns.map((turn) => (turn.isEdited ? "edited" : turn.role)).join();
  }

  function onSuggestion(reply) {
    conversation.say("assistant", reply);
    text.focus(); // the button is gone
  }

  function answerTo(turns, signal) {
    const messages = turns.map(({ role, content }) => ({ role, content }));
    return ask("tasks", { messages, schema_text: schemaText() }, signal);
  }

  function show() {
    const { turns } = conversation;
    const answers = turns.map((turn) => turn.answer).filter(Boolean);
    const [cards, before] = [answers.at(-1)?.cards ?? models.cards, answers.at(-2)?.cards ?? []];
    const scene = { turns, before, onSuggestion };
    panel.querySelector(".cards").replaceChildren(...cards.map((card) => cardOf(card, scene)));
    // An answer that arrives must not undo the visitor's choice of speaker.
    if (order() !== shownOrder) {
      setSpeaker(turns.at(-1)?.role === "user" ? "assistant" : "user");
      panel.querySelector("aside").scrollTop = 0;
      shownOrder = order();
    }
    composer.show();
    transcript.show(
      turns.map((turn, index) =>
        bubble({ ...turn, ...findings(turn, index), number: index + 1, progress: progressOf(turn, conversation) }),
      ),
    );
  }

  speaker.value = recall("speaker") ?? "user";
  for (const radio of speaker) radio.addEventListener("change", () => setSpeaker(radio.value));
  conversation.resume();
}
