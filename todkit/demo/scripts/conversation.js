// The turns that the visitor has sent, and the queue in which they are answered.

import { keep, recall } from "./storage.js";

/**
 * A turn is {role, content, answer, due}. It is stored before it is sent, and is `due` until its answer has arrived.
 * While it `isEdited`, it and the turns after it wait.
 * `answerTo(turns, signal)` gives the answer to the last of some turns. `onChange()` follows every change.
 */
export class Conversation {
  failure = null; // the Error for which the first due turn got no answer
  #request = null; // the AbortController of the request under way

  constructor(name, answerTo, onChange) {
    Object.assign(this, { name, answerTo, onChange, turns: recall(name) ?? [] });
  }

  get isBusy() {
    return this.#request !== null;
  }

  get edited() {
    return this.turns.find((turn) => turn.isEdited);
  }

  /** Add a turn, or put it in place of the one that is being edited. No content removes that one. */
  say(role, content) {
    const place = this.edited ? this.turns.indexOf(this.edited) : this.turns.length;
    this.turns.splice(place, 1, ...(content ? [{ role, content, answer: null, due: true }] : []));
    this.resume();
  }

  /** Have the last turns answered anew. Their old answers stay until then. */
  askAgain(count) {
    this.#abandon();
    for (const turn of this.turns.slice(-count)) turn.due = true;
    this.resume();
  }

  /** Start to edit the first turn that never had an answer. The `draft` that it displaces is kept with it. */
  edit(draft) {
    Object.assign(this.turns.find((turn) => !turn.answer), { isEdited: true, draft });
    this.resume();
  }

  reset() {
    this.#abandon();
    this.turns = [];
    this.resume();
  }

  /** Answer the due turns in order, up to the first failure. */
  async resume() {
    this.failure = null;
    const index = this.turns.findIndex((turn) => turn.due);
    if (this.isBusy || index < 0 || this.turns[index].isEdited) return this.#changed();
    const { signal } = (this.#request = new AbortController());
    this.#changed();
    const [outcome] = await Promise.allSettled([this.answerTo(this.turns.slice(0, index + 1), signal)]);
    if (signal.aborted) return;
    this.#request = null;
    if (outcome.status === "rejected") {
      this.failure = outcome.reason;
      return this.#changed();
    }
    Object.assign(this.turns[index], { answer: outcome.value, due: false });
    this.resume();
  }

  #abandon() {
    this.#request?.abort();
    this.#request = null;
  }

  #changed() {
    keep(this.name, this.turns);
    this.onChange();
  }
}
