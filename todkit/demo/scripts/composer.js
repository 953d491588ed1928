// The box in which a turn is typed, with the buttons and the notice that both tabs have.

import { keepField } from "./storage.js";

export class Composer {
  /** `speaker()` gives the role of a typed turn, and `onTakeBack(turn)` is told the first that Edit removed. */
  constructor(panel, conversation, { speaker = () => "user", onTakeBack = () => {} } = {}) {
    this.form = panel.querySelector(".composer");
    this.conversation = conversation;
    const { text, retry, edit, clear } = this.form.elements;
    const setText = keepField(`${panel.id}-draft`, text);

    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!text.value.trim()) return this.complain("Type something first.");
      conversation.say(speaker(), text.value.trim());
      setText("");
    });
    retry.addEventListener("click", () => conversation.resume());
    edit.addEventListener("click", () => {
      const turns = conversation.takeBack();
      setText([...turns.map((turn) => turn.content), text.value].join(" ").trim());
      onTakeBack(turns[0]);
      text.focus();
    });
    clear.addEventListener("click", () => conversation.reset());
  }

  /** Show a message until the conversation next changes. */
  complain(message) {
    this.form.querySelector(".notice").textContent = message;
  }

  show() {
    const { failure, turns } = this.conversation;
    this.complain(failure ?? "");
    this.form.elements.retry.hidden = !failure;
    this.form.elements.edit.hidden = !failure || turns.every((turn) => turn.answer);
  }
}
