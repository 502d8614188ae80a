// Calling the server, and following its state.

export class Refusal extends Error {}

export const address = (route, query = {}) => `api/${route}?${new URLSearchParams(query)}`;

export async function request(url, options) {
  const answer = await fetch(url, options).catch(() => {
    throw new Refusal("The app does not answer. Start it again with: mixrformer app");
  });
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  throw Object.assign(new Refusal(detail ?? "Something went wrong. The terminal has more."), { status: answer.status });
}

export const get = async (route, query) => (await request(address(route, query))).json();

export async function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(address(route), { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export const state = {};
const listeners = new Set();
let asked = 0, heard = 0;

// `listener` is called whenever that part of the state changes, until `signal` aborts.
export function follow(key, listener, signal) {
  const entry = { key, listener };
  listeners.add(entry);
  signal?.addEventListener("abort", () => listeners.delete(entry));
}

export async function refresh() {
  const turn = ++asked;
  const latest = await get("state");
  if (turn < heard) return;
  heard = turn;
  const changed = Object.keys(latest).filter((key) => JSON.stringify(latest[key]) !== JSON.stringify(state[key]));
  Object.assign(state, latest);
  for (const entry of [...listeners]) if (listeners.has(entry) && changed.includes(entry.key)) entry.listener();
}

// Starts a task, and resolves to whether it did all that it was asked.
export async function task(route, body) {
  const { id } = await post(route, body);
  for (;;) {
    await refresh();
    const found = state.tasks.find((each) => each.id === id);
    if (found?.state !== "running") return !found || (found.state === "finished" && !found.lines.length);
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
}

export function pictureAddress(path, side, size, more = {}) {
  return address("picture", { path, side, size, revision: state.revision, ...more });
}
