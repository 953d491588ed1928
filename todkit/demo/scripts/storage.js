// What survives a reload. Each browser tab has its own sessionStorage.

const PREFIX = "todkit:"; // other programs may have had this port

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(PREFIX + name));
  } catch {
    return null; // storage is blocked, which `keep` reports
  }
}

export function keep(name, value) {
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    document.getElementById("page-notice").textContent =
      "The browser's storage is full or blocked, so a reload may lose the conversation.";
  }
}

/** Restore a field, and keep what is typed into it. Returns a function that sets it. */
export function keepField(name, field) {
  const property = field.type === "checkbox" ? "checked" : "value";
  field[property] = recall(name) ?? field[property];
  field.addEventListener("input", () => keep(name, field[property]));
  return (value) => {
    field[property] = value;
    keep(name, value);
  };
}
