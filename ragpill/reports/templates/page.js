// Filters and searches the list of cards, and keeps the filters in the page's address.
const [filters, count, list, more] = ["filters", "count", "cards", "more"].map((id) => document.getElementById(id));
const fields = ["search", "kind", "cause", "group"].map((id) => document.getElementById(id));
const [search, kind, cause, group] = fields;
const PAGE = 40;
const ORDER = Object.keys(kinds);
const foldedTexts = [];
let matching = [];
let view;
let isTyping = false;

function holds(number, word) {
  return (foldedTexts[number] ??= fold(texts[number])).includes(word);
}

// The checks that the filters look at. In a comparison, those are the new run's and the removed ones.
function checksOf(card) {
  return card.ownChecks ??= card.sides.flatMap((side, at) =>
    !filtersChecks || at === card.sides.length - 1 ? side.checks : side.checks.filter((check) => check.change));
}

function textsOf(card) {
  return card.allTexts ??= [card.question, ...card.sides.flatMap((side) => [
    side.answer, ...side.checks.flatMap(textsOfCheck), ...side.sources.flat(), ...side.tools, ...side.reasoning,
    ...earlierTurns(side).flatMap((turn) => turn.slice(0, 2))])];
}

// Gives the card's kind, judged by the checks with the chosen tag and cause. It is falsy if the card is
// filtered out.
function kindOf(card, isChosen) {
  const chosen = checksOf(card).filter(isChosen);
  if (!chosen.length) return null;
  if (!filtersChecks) return !kind.value || card.kind === kind.value ? card.kind : null;
  const found = new Set(chosen.flatMap((check) => [check.change, check.outcome]));
  if (chosen.some(isFault)) found.delete("passed");
  return kind.value ? found.has(kind.value) && kind.value : ORDER.find((name) => found.has(name));
}

function applyFilters(most = PAGE) {
  const [words, wantedKind, wantedCause, wantedGroup] = [wordsOf(search.value), kind.value, cause.value, group.value];
  const isChosen = (check) => (!wantedCause || check.cause === wantedCause) &&
    (!wantedGroup || check.groups.some((number) => texts[number] === wantedGroup));
  const isOfKind = (check) => !filtersChecks || !wantedKind || [check.outcome, check.change].includes(wantedKind);
  view = { words, selects: (check) => isChosen(check) && isOfKind(check), isNarrowed: Boolean(wantedCause || wantedGroup) };
  matching = [];
  for (const card of cards) {
    const shownAs = kindOf(card, isChosen);
    if (!shownAs || !words.every((word) => textsOf(card).some((number) => holds(number, word)))) continue;
    // Cards whose question has the words come first, since the same words also turn up in other cards'
    // sources.
    const isElsewhere = !words.every((word) => holds(card.question, word));
    matching.push({ card, shownAs, rank: isElsewhere * ORDER.length + ORDER.indexOf(shownAs) });
  }
  matching.sort((a, b) => a.rank - b.rank);
  list.replaceChildren();
  showUpTo(most);
}

function showUpTo(most) {
  const drawn = matching.slice(list.children.length, most).map(({ card, shownAs }) => drawCard(card, shownAs, view));
  fill(list, drawn);
  count.textContent = `Showing ${list.children.length} of ${matching.length.toLocaleString("en")}`;
  more.hidden = list.children.length === matching.length;
  return drawn[0];
}

function writeAddress(isNewStep) {
  const state = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.id, field.value]));
  if (list.children.length > PAGE) state.set("shown", list.children.length);
  try {
    history[isNewStep ? "pushState" : "replaceState"](null, "", `#${state}`);
  } catch {
    // A sandboxed frame has no history to write to, and the list works without it.
  }
}

function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    field.value = state.get(field.id) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  isTyping = false;
  applyFilters(Math.max(PAGE, Number(state.get("shown")) || 0));
}

const allChecks = cards.flatMap(checksOf);
const present = new Set(filtersChecks ? allChecks.flatMap((check) => [check.change, check.outcome]) : cards.map((card) => card.kind));
const namesOf = (names) => [...new Set(names)].filter(Boolean).sort();
for (const name of ORDER) if (present.has(name)) kind.add(new Option(kinds[name], name));
// The value is given explicitly, because one taken from the label would lose double spaces.
for (const name of namesOf(allChecks.flatMap((check) => check.groups.map((number) => texts[number]))).slice(0, 1000))
  group.add(new Option(name, name));
for (const name of namesOf(allChecks.map((check) => check.cause))) cause.add(new Option(name));
cause.parentElement.hidden = cause.length === 1;
document.getElementById("diff-legend").hidden = !cards.some((card) => card.sides.length === 2);
document.getElementById("as-written").hidden = cards.every((card) => card.sides[0].nodes);

filters.addEventListener("input", (event) => {
  applyFilters();
  // Typing a search adds only one step to the browser's history, however many keys it took.
  writeAddress(!(isTyping && event.target === search));
  isTyping = event.target === search;
});
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => {
  const first = showUpTo(list.children.length + PAGE);
  writeAddress(false);
  first.tabIndex = -1;
  first.focus();
});
addEventListener("hashchange", readAddress);
readAddress();
