// One short request for each question. A browser opens only six connections to a host, so none is held open.

/** The server's answer. Any failure is an Error with a message for the visitor. */
export async function ask(route, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  let response, answer;
  try {
    response = await fetch(`api/${route}`, body ? post : {});
    answer = await response.json();
  } catch {
    throw new Error("The server cannot be reached. Check that todkit demo is running.");
  }
  if (response.ok) return answer;
  throw new Error(answer.error?.message ?? `The server answered ${response.status}. Reload the page.`);
}
