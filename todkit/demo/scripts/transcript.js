// The conversation as bubbles.

import { chip, element } from "./elements.js";

/** The text with its entities marked. Their offsets count code points, where a string's own count UTF-16 units. */
function marked(text, entities) {
  const characters = [...text];
  const pieces = [];
  let place = 0;
  for (const { entity, start, end } of [...entities].sort((first, second) => first.start - second.start)) {
    if (start < place) continue; // marks cannot overlap; the card still lists it
    const mark = element("mark", "", characters.slice(start, end).join(""));
    mark.dataset.entity = entity;
    pieces.push(characters.slice(place, start).join(""), mark);
    place = end;
  }
  return [...pieces, characters.slice(place).join("")].filter(Boolean);
}

export function bubble({ role, content, number = null, labels = [], entities = [], warning = null, progress = null }) {
  const notes = [
    number !== null && element("span", "hint", `Turn ${number}`),
    ...labels.map(chip),
    progress !== null && element("span", "progress", progress),
  ];
  return element(
    "li",
    `turn ${role}`,
    element("div", "said", marked(content, entities)),
    warning !== null && element("p", "cut", warning),
    element("div", "notes", notes),
  );
}

/** What has become of a turn, or null once it is answered. */
export function progressOf(turn, conversation) {
  if (!turn.due) return null;
  if (turn.isEdited) return "Being edited";
  if (turn !== conversation.turns.find((each) => each.due)) return "Queued";
  return conversation.failure ? "Not answered" : "Answering…";
}

export class Transcript {
  constructor(panel) {
    this.frame = panel.querySelector(".transcript");
    this.list = this.frame.querySelector("ol");
    // The frame has no size while its tab is hidden, and on a phone it shrinks as the cards grow.
    new ResizeObserver(() => this.#scrollToEnd()).observe(this.frame);
  }

  /** Bubbles that are the same stay in place, so a screen reader announces only what is new. */
  show(bubbles) {
    const old = [...this.list.children];
    bubbles.forEach((each, index) => {
      if (!old[index]) this.list.append(each);
      else if (!old[index].isEqualNode(each)) old[index].replaceWith(each);
    });
    for (const each of old.slice(bubbles.length)) each.remove();
    this.frame.querySelector(".invitation").hidden = bubbles.length > 0;
    this.#scrollToEnd();
  }

  #scrollToEnd() {
    this.frame.scrollTop = this.frame.scrollHeight;
  }
}
