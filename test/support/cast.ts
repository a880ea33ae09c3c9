import { promptText, toolNames } from "./scripted-model.ts";

export const submit = ["submit", { summary: "It works." }];
export const delegate = (task, acceptance, more = {}) => ["delegate", { task, acceptance, ...more }];
export const verdict = (accepted, ...issues) => ["verdict", { accepted, issues }];

/**
 * A script that gives the parent, the reviewer and each child replies of its own. A child is known by a word of its
 * task, or by its model. `script.seen[role]` has the requests that each one made.
 */
export function cast(roles) {
  const seen = {};
  const { parent: _parent, reviewer: _reviewer, ...children } = roles;
  const script = (request) => {
    const tools = toolNames(request);
    const child = () =>
      Object.keys(children).find((word) => request.model === word || promptText(request).includes(word));
    const role = tools.includes("verdict") ? "reviewer" : tools.includes("submit") ? child() : "parent";
    seen[role] ??= [];
    const turn = seen[role].push(request) - 1;
    const reply = roles[role]?.[turn];
    return typeof reply === "function" ? reply(request) : reply;
  };
  const counts = () => Object.fromEntries(Object.entries(seen).map(([role, requests]) => [role, requests.length]));
  return Object.assign(script, { seen, counts });
}

/** A promise that the test resolves, to hold a reply back until then. */
export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open: () => open() });
}
