// Calls the service. A failure is an Error whose message is fit to show.

export async function request(method, path, { query, body, signal } = {}) {
  const json = body !== undefined && !(body instanceof FormData);
  let response;
  try {
    response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      method,
      signal,
      headers: json ? { "Content-Type": "application/json" } : {},
      body: json ? JSON.stringify(body) : body,
    });
  } catch {
    signal?.throwIfAborted();
    throw new Error("The service does not answer. Check that it is running, then try again.");
  }
  if (response.ok) return response;
  const { status } = response;
  if (status === 401)
    throw new Error("The token is no longer valid. Reload the page to enter another.");
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  const message =
    problem.detail ?? `The server answered with status ${status}. Try again in a moment.`;
  throw Object.assign(new Error(message), { status, problem });
}

export async function get(path, query, signal) {
  return (await request("GET", path, { query, signal })).json();
}

export async function post(path, body, signal) {
  const response = await request("POST", path, { body, signal });
  return response.status === 204 ? null : response.json();
}
