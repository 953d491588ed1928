// The Persona tab: the model replies to each of the visitor's turns.

import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { ask } from "./server.js";
import { keepField } from "./storage.js";
import { Transcript, bubble, progressOf } from "./transcript.js";

function replyBubble({ text, alpha, reason, fact, truncated }) {
  const labels = [`α ${alpha.toFixed(2)}${reason ? `, ${reason}` : ""}`, ...(fact ? [`Fact: ${fact}`] : [])];
  const warning = truncated ? "The persona or your message is too long, so the model read only a part of it." : null;
  return bubble({ role: "assistant", content: text, labels, warning });
}

export function startPersona(panel) {
  const settings = panel.querySelector(".settings");
  const { persona, alpha, predicted, shown } = settings.elements;
  const { again } = panel.querySelector(".composer").elements;
  const conversation = new Conversation("persona", answerTo, show);
  const transcript = new Transcript(panel);
  const composer = new Composer(panel, conversation);

  function answerTo(turns, signal) {
    const exchanges = turns.flatMap(({ role, content, answer }) => [
      { role, content },
      { role: "assistant", content: answer?.text },
    ]);
    const messages = exchanges.slice(0, -1); // without the reply that is asked for
    const share = predicted.checked ? null : alpha.valueAsNumber;
    return ask("persona", { messages, persona: persona.value, alpha: share }, signal);
  }

  function show() {
    again.ariaDisabled = conversation.isBusy; // `disabled` would take its focus away
    showAlpha();
    composer.show();
    transcript.show(
      conversation.turns.flatMap((turn) => [
        bubble({ ...turn, progress: progressOf(turn, conversation) }),
        ...(turn.answer ? [replyBubble(turn.answer)] : []),
      ]),
    );
  }

  function showAlpha() {
    const last = conversation.turns.findLast((turn) => turn.answer)?.answer;
    const isKnown = !predicted.checked || last?.reason === "predicted";
    if (predicted.checked && isKnown) alpha.value = last.alpha;
    alpha.classList.toggle("unknown", !isKnown);
    shown.value = predicted.checked ? "predicted" : alpha.valueAsNumber.toFixed(2);
  }

  keepField("persona-text", persona);
  keepField("alpha", alpha);
  const setPredicted = keepField("alpha-predicted", predicted);
  alpha.addEventListener("input", () => setPredicted(false)); // to move the slider is to choose α
  settings.addEventListener("input", showAlpha);
  settings.addEventListener("submit", (event) => event.preventDefault()); // Enter would reload the page
  again.addEventListener("click", () => {
    if (conversation.isBusy) return;
    if (conversation.turns.length) conversation.askAgain(1);
    else composer.complain("There is nothing to reply to yet.");
  });
  conversation.resume();
}
