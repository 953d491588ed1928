// The turns that the visitor has sent, and the queue in which they are answered.

import { keep, recall } from "./storage.js";

/**
 * A turn is {role, content, answer, due}. It is stored before it is sent, and is `due` until its answer has arrived.
 * `answerTo(turns, signal)` gives the answer to the last of some turns. `onChange()` follows every change.
 */
export class Conversation {
  failure = null; // why the first due turn got no answer
  #request = null; // the AbortController of the request under way

  constructor(name, answerTo, onChange) {
    Object.assign(this, { name, answerTo, onChange, turns: recall(name) ?? [] });
  }

  get isBusy() {
    return this.#request !== null;
  }

  say(role, content) {
    this.turns.push({ role, content, answer: null, due: true });
    this.resume();
  }

  /** Have the last turns answered anew. Their old answers stay until then. */
  askAgain(count) {
    this.#abandon();
    for (const turn of this.turns.slice(-count)) turn.due = true;
    this.resume();
  }

  /** Remove the turns that never had an answer, and return them. */
  takeBack() {
    const unanswered = this.turns.filter((turn) => !turn.answer);
    this.#restartWith(this.turns.filter((turn) => turn.answer));
    return unanswered;
  }

  reset() {
    this.#restartWith([]);
  }

  /** Answer the due turns in order, up to the first failure. */
  async resume() {
    this.failure = null;
    const index = this.turns.findIndex((turn) => turn.due);
    if (this.isBusy || index < 0) return this.#changed();
    const { signal } = (this.#request = new AbortController());
    this.#changed();
    const [outcome] = await Promise.allSettled([this.answerTo(this.turns.slice(0, index + 1), signal)]);
    if (signal.aborted) return;
    this.#request = null;
    if (outcome.status === "rejected") {
      this.failure = outcome.reason.message;
      return this.#changed();
    }
    Object.assign(this.turns[index], { answer: outcome.value, due: false });
    this.resume();
  }

  #restartWith(turns) {
    this.#abandon();
    this.turns = turns;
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
