// What all parts of the page use: the server, the state in the address, and a way to make elements.

export const $ = (selector) => document.querySelector(selector);

export const OUTCOMES = {
  passed: "Passed", failed: "Failed", error: "Error", skipped: "Skipped", measured: "Measured",
  waiting: "Not checked yet", unanswered: "No answer yet",
};

export const CAUSES = {
  retrieval: "Not retrieved", generation: "Retrieved, but not said", refusal: "The app declined", unknown: "Not known",
};

export const state = { overview: null, kinds: [], lines: [], question: null, attempt: 0, result: null };

// Strings become text nodes, so nothing from a sheet or an answer is ever read as HTML.
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (text, onclick, more = {}) => make("button", { type: "button", onclick, ...more }, text);
export const badge = (outcome) => make("span", { className: `badge ${outcome}` }, OUTCOMES[outcome]);
export const quiet = (...text) => make("p", { className: "quiet", dir: "auto" }, text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function goTo(changes, { isNewStep = false } = {}) {
  const filled = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  history[isNewStep ? "pushState" : "replaceState"](null, "", `?${new URLSearchParams(filled)}${location.hash}`);
}

export async function call(name, body = {}) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const request = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  // A comment must arrive even if the page is being closed.
  const response = await fetch(`api/${name}`, { ...request, keepalive: name === "review" }).catch(() => {
    throw new Error("The workbench has stopped, so that was not done. Start it again: the edits that you kept are safe.");
  });
  const data = await response.json();
  if (!response.ok) throw new Error(data.error);
  return data;
}

export function say(text, tone = "") {
  const message = $("#message");
  Object.assign(message, { hidden: !text, className: tone });
  fill(message, make("span", {}, text), tone !== "busy" && button("Close", () => say("")));
}

// The parts of the page tell main.js what has happened, so that none of them imports it.
export const events = new EventTarget();
export const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

// Makes a call that changes something, and blocks the page meanwhile. If it fails, this shows the error and
// gives null.
export async function change(name, body, waiting = "") {
  say(waiting, "busy");
  document.body.inert = true;
  try {
    const reply = await call(name, body);
    say(reply.message ?? "");
    return reply;
  } catch (error) {
    say(error.message, "failed");
    return null;
  } finally {
    document.body.inert = false;
  }
}
