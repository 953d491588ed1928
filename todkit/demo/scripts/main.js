// Opens a tab for each kind of model that the server has.

import { startPersona } from "./persona.js";
import { ask } from "./server.js";
import { keep, recall } from "./storage.js";
import { startTasks } from "./tasks.js";

function offerTabs(names) {
  const tabOf = (name) => document.querySelector(`[aria-controls="${name}"]`);
  const open = (chosen) => {
    for (const name of names) {
      tabOf(name).ariaSelected = name === chosen;
      document.getElementById(name).hidden = name !== chosen;
    }
    keep("tab", chosen);
  };
  for (const name of names) {
    tabOf(name).hidden = false;
    tabOf(name).addEventListener("click", () => open(name));
  }
  open(names.find((name) => name === recall("tab")) ?? names[0]);
}

function start(models) {
  const names = [];
  if (models.cards.length) {
    startTasks(document.getElementById("tasks"), models);
    names.push("tasks");
  }
  if (models.has_persona) {
    startPersona(document.getElementById("persona"));
    names.push("persona");
  }
  offerTabs(names);
}

ask("models").then(start, (error) => {
  document.getElementById("page-notice").textContent = `${error.message} Then reload the page.`;
});
