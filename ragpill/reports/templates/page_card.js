// Draws one card. A `view` has the searched `words`, and `selects` says whether a check meets the filters.
const { kinds, filtersChecks, texts, turns, cards } = JSON.parse(document.getElementById("data").textContent);
for (const side of cards.flatMap((card) => card.sides))
  side.checks = side.checks.map(([outcome, label, wanted, reason, groups, change, cause, why]) =>
    ({ outcome, label, wanted, reason, groups, change, cause, why }));

const isFault = (check) => check.outcome === "failed" || check.outcome === "error";
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Strings become text nodes, so nothing in an answer is ever read as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  return fill(element, children);
}

function fill(element, children) {
  for (const child of children) if (child) element.append(child);
  return element;
}

// Draws a user's text in its own writing direction, with the searched words highlighted.
function written(tag, className, number, view) {
  const element = make(tag, className, texts[number]);
  element.dir = "auto";
  highlight(element, view.words);
  return element;
}

function checkList(checks, view) {
  return fill(make("ul", "checks"), checks.map((check) =>
    make("li", "", make("span", `badge ${check.outcome}`, check.outcome),
      make("div", "",
        check.change && make("b", `change ${check.change}`, kinds[check.change].replace(/ rows$/, "")),
        written("bdi", "", check.reason, view),
        check.cause && make("span", "cause", "Cause: ", make("b", "", check.cause), ", since ", written("bdi", "", check.why, view)),
        make("span", "quiet", ...[check.label, check.wanted, ...check.groups].filter((number) => texts[number])
          .flatMap((number, at) => [at && " · ", written("bdi", "", number, view)]))))));
}

// Draws a folded section. It starts open if it has a searched word that is not visible elsewhere on the card.
function folded(title, numbers, view, build) {
  if (!numbers.length) return null;
  const details = make("details", "", make("summary", "", title));
  const explained = view.unseen.filter((word) => numbers.some((number) => holds(number, word)));
  view.unseen = view.unseen.filter((word) => !explained.includes(word));
  details.open = explained.length > 0;
  if (details.open) details.append(build());
  else details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

function drawSource([about, text], marks, view) {
  const source = make("div", "source drawn-answer", texts[text]);
  source.dir = "auto";
  for (const [start, end, title, isWanted] of marks ?? [])
    wrap(source, [[start, end]], () => Object.assign(make("mark", isWanted ? "wanted" : "unwanted"), { title }));
  highlight(source, view.words);
  return make("li", "", written("span", "quiet", about, view), source);
}

function answerOf(side) {
  if (!side.nodes?.length) return Object.assign(make("div", "answer", texts[side.answer] || "(empty)"), { dir: "auto" });
  return make("div", "answer", drawAnswer(side.nodes));
}

function earlierTurns(side) {
  const earlier = [];
  for (let at = side.turn; at !== null; at = turns[at][2]) earlier.unshift(turns[at]);
  return earlier;
}

const textsOfCheck = (check) => [check.label, check.wanted, check.reason, ...check.groups, ...(check.cause ? [check.why] : [])];

// Chooses the checks that are not folded away: those that the filters ask for, or else those that changed or
// went wrong.
function checksInSight(side, view) {
  const selected = side.checks.filter(view.selects);
  const notable = (selected.length ? selected : side.checks).filter((check) => isFault(check) || check.change);
  if (view.isNarrowed && selected.length) return selected;
  return notable.length && (filtersChecks || !side.title) ? notable : selected.length ? selected : side.checks;
}

function drawSide(side, answer, shown, view) {
  const others = side.checks.filter((check) => !shown.includes(check));
  const faults = others.filter(isFault).length;
  const earlier = earlierTurns(side);
  const numbered = (items, draw) => () => fill(make("ol", ""), items.map(draw));
  highlight(answer, view.words);
  return make("div", "",
    side.title && make("h4", "", side.title),
    folded(counted(earlier.length, "earlier turn"), earlier.flatMap((turn) => turn.slice(0, 2)), view, () =>
      fill(make("div", ""), earlier.map(([asked, said]) =>
        make("div", "turn", written("h4", "", asked, view), written("div", "answer", said, view))))),
    answer,
    folded("1 block of reasoning", side.reasoning, view, () => written("div", "answer quiet", side.reasoning[0], view)),
    checkList(shown, view),
    folded(counted(others.length, "other check") + (faults ? `, ${faults} not passed` : ""),
      others.flatMap(textsOfCheck), view, () => checkList(others, view)),
    folded(counted(side.sources.length, "source"), side.sources.flat(), view,
      numbered(side.sources, (source, at) => drawSource(source, side.sourceMarks?.[at], view))),
    folded(counted(side.tools.length, "tool call"), side.tools, view,
      numbered(side.tools, (call) => written("li", "", call, view))));
}

function drawCard(card, kind, view) {
  const answers = card.sides.map(answerOf);
  if (answers.length === 2) markDifferences(...answers);
  const shown = card.sides.map((side) => checksInSight(side, view));
  const inSight = [card.question, ...card.sides.map((side) => side.answer), ...shown.flat().flatMap(textsOfCheck)];
  view = { ...view, unseen: view.words.filter((word) => !inSight.some((number) => holds(number, word))) };
  const groups = [...new Set(checksOf(card).flatMap((check) => check.groups))];
  return make("article", kind,
    make("header", "", make("span", "badge", kinds[kind].replace(/ rows$/, "")), written("h3", "", card.question, view)),
    groups.length > 0 && fill(make("p", "tags"), groups.map((group) => written("bdi", "", group, view))),
    card.note && make("p", "quiet", card.note),
    fill(make("div", "sides"), card.sides.map((side, at) => drawSide(side, answers[at], shown[at], view))));
}
