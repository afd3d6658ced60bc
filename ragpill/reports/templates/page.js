"use strict";
const { kinds, texts, cards } = JSON.parse(document.getElementById("data").textContent);
const [search, kind, cause, group, count, list, more] =
  ["search", "kind", "cause", "group", "count", "cards", "more"].map((id) => document.getElementById(id));
const PAGE = 40;
const MOST_WORDS_TO_DIFF = 1500;
let matching = [];
let lowered;

// Strings become text nodes, so nothing in an answer is ever read as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

function fill(element, children) {
  for (const child of children) element.append(child);
  return element;
}

// Each text with the words that the other lacks marked, by their longest common subsequence.
function differences(before, now) {
  const [a, b] = [before, now].map((text) => text.match(/\S+\s*|\s+/g) ?? []);
  if (Math.max(a.length, b.length) > MOST_WORDS_TO_DIFF) return [[before], [now]];
  const [x, y] = [a, b].map((words) => words.map((word) => word.trim()));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = x[i] === y[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  // Marking nearly every word of two unrelated answers would only make them harder to read.
  if (common[0][0] < 0.4 * Math.max(a.length, b.length)) return [[before], [now]];
  const [left, right] = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (x[i] === y[j]) left.push(a[i++]), right.push(b[j++]);
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) left.push(make("del", "", a[i++]));
    else right.push(make("ins", "", b[j++]));
  }
  return [left, right];
}

function checkList(checks) {
  return fill(make("ul", ""), checks.map(([outcome, label, check, reason, blamed, why]) =>
    make("li", "", make("span", `badge ${outcome}`, outcome),
      make("div", "", texts[reason],
        blamed && make("span", "cause", "Cause: ", make("b", "", blamed), `, since ${texts[why]}`),
        make("span", "quiet", label, texts[check] && ` · ${texts[check]}`)))));
}

function folded(items, noun, build) {
  if (!items.length) return null;
  const details = make("details", "", make("summary", "", `${items.length} ${noun}${items.length === 1 ? "" : "s"}`));
  details.addEventListener("toggle", () => details.append(build(items)), { once: true });
  return details;
}

function drawSide(side, answer, isAlone) {
  const hasFaults = isAlone && side.checks.some(([outcome]) => outcome === "failed" || outcome === "error");
  const isFolded = ([outcome]) => hasFaults && outcome !== "failed" && outcome !== "error";
  const numbered = (draw) => (items) => fill(make("ol", ""), items.map(draw));
  return make("div", "",
    side.title && make("h4", "", side.title),
    fill(make("div", "answer"), texts[side.answer] ? answer : ["(empty)"]),
    folded(side.reasoning, "block of reasoning", ([text]) => make("div", "answer quiet", texts[text])),
    checkList(side.checks.filter((check) => !isFolded(check))),
    folded(side.checks.filter(isFolded), "other check", checkList),
    folded(side.sources, "source", numbered(([about, text]) => make("li", "", make("span", "quiet", texts[about]), texts[text]))),
    folded(side.tools, "tool call", numbered((call) => make("li", "", texts[call]))));
}

function drawCard(card) {
  const answers = card.sides.map((side) => texts[side.answer]);
  const shown = answers.length === 2 ? differences(...answers) : answers.map((answer) => [answer]);
  return make("article", card.kind,
    make("header", "", make("span", "badge", kinds[card.kind]), make("h3", "", texts[card.question])),
    card.note && make("p", "quiet", card.note),
    fill(make("div", "sides"), card.sides.map((side, at) => drawSide(side, shown[at], answers.length === 1))));
}

function showMore() {
  const drawn = matching.slice(list.children.length, list.children.length + PAGE).map(drawCard);
  fill(list, drawn);
  count.textContent = `Showing ${list.children.length} of ${matching.length.toLocaleString("en")}`;
  more.hidden = list.children.length === matching.length;
  return drawn[0];
}

// Of two runs, the newer one's causes count.
function causesOf(card) {
  const sides = card.sides.length === 2 && "regressed" in kinds ? card.sides.slice(1) : card.sides;
  return sides.flatMap((side) => side.checks.map((check) => check[4])).filter(Boolean);
}

function applyFilters() {
  const wanted = search.value.trim().toLowerCase();
  if (wanted) lowered ??= texts.map((text) => text.toLowerCase());
  const has = (number) => lowered[number].includes(wanted);
  const mentions = (card) => has(card.question) || card.sides.some((side) => has(side.answer) ||
    side.checks.some(([, label, check, reason]) => has(check) || has(reason) || label.toLowerCase().includes(wanted)));
  matching = cards.filter((card) => (!kind.value || card.kind === kind.value) &&
    (!cause.value || causesOf(card).includes(cause.value)) &&
    (!group.value || card.groups.includes(group.value)) && (!wanted || mentions(card)));
  list.replaceChildren();
  showMore();
}

for (const name of new Set(cards.map((card) => card.kind))) kind.add(new Option(kinds[name], name));
for (const name of [...new Set(cards.flatMap((card) => card.groups))].sort().slice(0, 1000)) group.add(new Option(name));
for (const name of [...new Set(cards.flatMap(causesOf))].sort()) cause.add(new Option(name));
cause.parentElement.hidden = cause.length === 1;
const filters = document.getElementById("filters");
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => {
  const first = showMore();
  first.tabIndex = -1;
  first.focus();
});
applyFilters();
