// Builds the page's elements. `append` makes a text node of a string, so no text is ever read as HTML.

/** Children that are null or false are left out. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat().filter((child) => child !== null && child !== false));
  return made;
}

export const chip = (label) => element("span", "chip", label);
export const hint = (text) => element("p", "hint", text);
