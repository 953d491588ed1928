// One short request for each question. A browser opens only six connections to a host, so none is held open.

/** The server's answer. Any failure is an Error with a message for the visitor, and the server's `status` if it gave one. */
export async function ask(route, body, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal };
  const response = await fetch(`api/${route}`, body ? post : {}).catch(() => {
    throw new Error("The server cannot be reached. Check that todkit demo is running.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error?.message ?? `The server failed with status ${response.status}. Its terminal says why.`;
  throw Object.assign(new Error(message), { status: response.status });
}
