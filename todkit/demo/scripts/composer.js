// The box in which a turn is typed, with the buttons and the notice that both tabs have.

import { keepField } from "./storage.js";

const TOO_MUCH = "This is more than the demo takes. Shorten the turn with Edit, or start again with Reset.";

export class Composer {
  /** `speaker()` gives the role of a typed turn, and `onEdit(turn)` is told the one that Edit put in the box. */
  constructor(panel, conversation, { speaker = () => "user", onEdit = () => {} } = {}) {
    this.form = panel.querySelector(".composer");
    this.conversation = conversation;
    const { text, retry, edit, clear } = this.form.elements;
    const setText = keepField(`${panel.id}-draft`, text);

    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      const { edited } = conversation;
      if (!text.value.trim() && !edited) return this.complain("Type something first.");
      conversation.say(speaker(), text.value.trim());
      setText(edited?.draft ?? "");
    });
    retry.addEventListener("click", () => conversation.resume());
    edit.addEventListener("click", () => {
      conversation.edit(text.value);
      setText(conversation.edited.content);
      onEdit(conversation.edited);
      text.focus();
    });
    clear.addEventListener("click", () => {
      conversation.reset();
      setText("");
    });
  }

  /** Show a message until the conversation next changes. */
  complain(message) {
    this.form.querySelector(".notice").textContent = message;
  }

  show() {
    const { failure, turns } = this.conversation;
    this.complain(failure?.status === 413 ? TOO_MUCH : (failure?.message ?? ""));
    this.form.elements.retry.hidden = !failure || [400, 413].includes(failure.status); // it would be refused again
    this.form.elements.edit.hidden = !failure || turns.every((turn) => turn.answer);
  }
}
