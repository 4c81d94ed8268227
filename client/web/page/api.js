// Calls to the program that serves this page; client/cli/ui_routes.h lists them.

// Moves the token from the link to this tab's storage, where a reload finds it.
export function takeToken() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (!fields.has("token")) return;
  sessionStorage.setItem("token", fields.get("token"));
  fields.delete("token");
  history.replaceState(null, "", `#${fields}`);
}

// Throws an Error whose message is for the user, with the HTTP `status` if there was one.
async function call(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("orrery ui has stopped; start it again, and open its new link");
  });
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;

export const get = async (path) => (await call(path)).json();

export const getBytes = async (path) => (await call(path)).arrayBuffer();

export const post = async (path, fields = []) =>
  (await call(path, { method: "POST", body: new URLSearchParams(fields) })).json();
