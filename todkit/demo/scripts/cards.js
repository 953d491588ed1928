// A card for each job. Its look follows the keys of the answer, so a new job needs nothing here.

import { chip, element, hint } from "./elements.js";

const score = (text) => element("span", "score", text);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const entity = (found) => element("span", "entity", cells(found.entity, found.value, found.resolved));

function cells(name, value, resolved) {
  const parts = resolved instanceof Object ? Object.values(resolved) : [resolved ?? value];
  const meant = parts.filter((each) => each !== null).join(" ");
  return [element("span", "name", name), element("span", "value", value, meant !== value && hint(`= ${meant}`))];
}

export const intentsOf = (answer) => (answer.intents?.length ? answer.intents : answer.intent ? [answer] : []);

function slots(now, before, details) {
  const rows = Object.entries(now).map(([name, value]) => {
    const kind = asText(value) === asText(before?.[name]) ? "slot" : "slot changed";
    return element("div", kind, cells(name, asText(value), details?.slots?.[name]?.resolved));
  });
  if (details?.unset?.length) rows.push(element("p", "hint unset", `Unset: ${details.unset.join(", ")}`));
  const isAnyMarked = rows.some((each) => each.classList.contains("changed"));
  return isAnyMarked ? [...rows, element("p", "hint legend", "Changed by the last turn")] : rows;
}

function suggestions(responses, { turns, onSuggestion }) {
  const last = turns.at(-1);
  if (last.role === "assistant") return [hint("The assistant has spoken. Suggestions follow the user's next turn.")];
  const buttons = responses.map((each) => {
    const button = element("button", "suggestion", element("span", "reply", each.text), score(each.score.toFixed(2)));
    button.disabled = last.due; // these are for an earlier turn
    button.addEventListener("click", () => onSuggestion(each.text));
    return button;
  });
  return [...buttons, element("p", "hint how", "Click one to say it as the assistant.")];
}

function body({ answer, details }, before, scene) {
  if ("intent" in answer) {
    const share = (each) => score(`${(100 * each.score).toFixed(0)}%`);
    return intentsOf(answer).map((each) => element("div", "intent", chip(each.intent), share(each)));
  }
  if ("state" in answer) return slots(answer.state, before?.state, details);
  if ("entities" in answer) return answer.entities.map(entity);
  if ("acts" in answer) return answer.acts.map(chip);
  if ("responses" in answer) return suggestions(answer.responses, scene);
  return slots(answer, before);
}

function whose({ turn, for_reply, answer }, turns) {
  if (for_reply) return `assistant, after turn ${turn + 1}`;
  return "state" in answer ? `up to turn ${turn + 1}` : `${turns[turn].role}, turn ${turn + 1}`;
}

/** `scene` has the `turns`, the cards of the turn `before`, and what to do `onSuggestion`. */
export function cardOf(card, scene) {
  const isAnswered = card.turn !== null;
  const before = scene.before.find((each) => each.job === card.job)?.answer;
  const content = isAnswered ? body(card, before, scene) : [hint("Nothing yet")];
  const caption = isAnswered && element("span", "hint whose", whose(card, scene.turns));
  const heading = element("header", "", element("h2", "", card.title), caption);
  const made = element("section", "panel card", heading, content.length ? content : hint("None"));
  made.dataset.card = card.job;
  return made;
}
