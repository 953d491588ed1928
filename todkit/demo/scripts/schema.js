// The editor of the schema that a tracker follows.

import { ask } from "./server.js";
import { keep, keepField, recall } from "./storage.js";

/** A line for each slot. */
function laidOut(schema) {
  const lines = Object.entries(schema).map(([name, slot]) => `  ${JSON.stringify(name)}: ${JSON.stringify(slot)}`);
  return `{\n${lines.join(",\n")}\n}`;
}

/**
 * `own` is the model's schema, or null if no model takes one. `onChange()` follows a change of the schema in use.
 * Returns a function that gives the text of that schema, or null for the model's own.
 */
export function startSchemaEditor(details, own, onChange) {
  if (own === null) return () => null;
  const form = details.querySelector("form");
  const notice = form.querySelector(".notice");
  const buttons = form.querySelector("fieldset");
  const field = form.elements.schema;
  field.value = laidOut(own);
  const setText = keepField("schema-draft", field);
  let chosen = recall("schema"); // {text, slots}

  function show() {
    const count = chosen?.slots ?? Object.keys(own).length;
    const size = `${count} ${count === 1 ? "slot" : "slots"}`;
    details.querySelector(".in-use").textContent = `${chosen ? "yours" : "the model's own"}, ${size}`;
  }

  function use(schema) {
    keep("schema", (chosen = schema));
    notice.textContent = "";
    show();
    onChange();
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const text = field.value;
    buttons.disabled = true;
    try {
      use({ text, ...(await ask("schema", { text })) });
    } catch (error) {
      notice.textContent = error.message;
    }
    buttons.disabled = false;
    buttons.scrollIntoView({ block: "nearest" }); // and with them the notice
  });
  form.elements.own.addEventListener("click", () => {
    setText(laidOut(own));
    use(null);
  });
  details.addEventListener("toggle", () => details.open && details.scrollIntoView({ block: "nearest" }));
  details.hidden = false;
  show();
  return () => chosen?.text ?? null;
}
