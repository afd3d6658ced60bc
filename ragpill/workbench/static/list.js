// The questions on the left, and their filters.
import { $, CAUSES, OUTCOMES, button, call, counted, fill, goTo, make, place, state, tell } from "./shared.js";

const FILTERS = ["search", "outcome", "tag", "cause"];
let latest = 0;
let total = 0;

export function showFilters() {
  const { elements } = $("#filters");
  const options = (pairs) => [["", "All"], ...pairs].map(([value, text]) => make("option", { value }, text));
  const tags = new Set([...state.overview.tags, place().tag].filter(Boolean));
  fill(elements.tag, options([...tags].map((tag) => [tag, tag])));
  fill(elements.cause, options(Object.entries(CAUSES)));
  for (const name of FILTERS) elements[name].value = place()[name] ?? "";
}

// Fetches pages of questions until the list has at least this many.
export async function loadList(atLeast = 1) {
  const mine = ++latest;
  const wanted = Object.fromEntries(FILTERS.map((name) => [name, place()[name] ?? ""]));
  const lines = [];
  let page;
  do {
    page = await call("questions", { wanted: { ...wanted, start: lines.length } });
    if (mine !== latest) return;
    lines.push(...page.questions);
  } while (lines.length < Math.min(atLeast, page.count));
  [state.lines, total] = [lines, page.count];
  showList();
}

export function showList() {
  const more = state.lines.length < total && button("Show more", () => loadList(state.lines.length + 1));
  $("#count").textContent = total ? counted(total, "question") : "No question meets these filters.";
  fill($("#list"), state.lines.map(drawLine), more);
}

function drawLine(listed) {
  const isOpen = listed.id === state.question?.id;
  const line = isOpen ? Object.assign(listed, state.question) : listed;
  const note = line.disagrees ? "You disagree" : line.is_reviewed ? "You judged it" : "";
  return make(
    "button",
    { className: `line ${line.outcome}`, "aria-current": isOpen, onclick: () => tell("open", line.id) },
    make("span", { className: "sign", title: OUTCOMES[line.outcome], role: "img", "aria-label": OUTCOMES[line.outcome] }),
    make("span", { dir: "auto" }, line.label),
    note && make("small", { className: line.disagrees ? "disagrees" : "quiet" }, note),
  );
}

export async function step(by) {
  const at = state.lines.findIndex((line) => line.id === place().question) + by;
  if (at >= state.lines.length && at < total) await loadList(at + 1);
  if (state.lines[at]) tell("open", state.lines[at].id);
}

$("#filters").addEventListener("submit", (event) => event.preventDefault());
$("#filters").addEventListener("input", ({ target }) => {
  goTo({ [target.name]: target.value }, { isNewStep: target.name !== "search" });
  loadList();
});
