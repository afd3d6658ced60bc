// Starts the page, and keeps its parts in step.
import { $, OUTCOMES, button, call, change, counted, events, fill, goTo, make, place, say, state, tell } from "./shared.js";
import { chooseNext, editChosen, judge, sendComment, showChecks, startComment } from "./checks.js";
import { hasFormOpen, openEditor, restoreEditor } from "./editor.js";
import { loadList, showFilters, showList, step } from "./list.js";
import { ask, showReading, worst } from "./reading.js";
import "./selecting.js";

const isNarrow = () => matchMedia("(max-width: 48rem)").matches;
let latest = 0;

async function loadOverview() {
  const overview = (state.overview = await call("overview"));
  const { run, outcomes, reviewed, disagreements, unsaved } = overview;
  const counts = Object.keys(OUTCOMES).filter((name) => outcomes[name]).map((name) => `${outcomes[name].toLocaleString("en")} ${OUTCOMES[name].toLowerCase()}`);
  document.title = `${overview.sheet} – ragpill workbench`;
  $("#sheet").textContent = overview.sheet;
  $("#facts").textContent = [
    run && `Answers of ${run.when}`,
    counts.length && `Questions: ${counts.join(", ")}`,
    reviewed && `You judged ${counted(reviewed, "check")} and disagree with ${disagreements}`,
  ].filter(Boolean).join(" · ");
  $("#facts").title = run ? `Run ${run.name} (${run.id})` : "";
  $("#unsaved").textContent = unsaved ? counted(unsaved, "unsaved row") : "";
  $("#save").disabled = !unsaved;
  $("#undo").disabled = !overview.can_undo;
  $("#adding button").textContent = overview.can_ask ? "Ask" : "Add";
  showNotices(overview);
}

function showNotices({ notices, problems, has_changed_on_disk: hasChanged }) {
  const notice = (...inside) => make("div", { className: "notice spread" }, inside);
  fill($("#notices"),
    hasChanged && notice("The file was changed outside the workbench.", button("Load it, and keep my edits", () => act("reload"))),
    notices.map((text) => notice(text)),
    problems.length > 0 && make("details", { className: "problem", open: problems.length < 4 },
      make("summary", {}, "The sheet cannot be run until these are mended. The outcomes here leave such rows out."),
      problems.map(({ text, form }) => make("div", { className: "spread" }, text, form && button("Mend", () => {
        openEditor(form, null);
        tell("open", "");
      }, { className: "small" })))));
}

async function loadQuestion() {
  const [mine, id] = [++latest, place().question];
  // No question is open while the next one loads, so that a key press cannot judge the previous one.
  const before = state.question;
  state.question = null;
  await sendComment();
  const question = id ? await call("question", { case_id: id }).catch((error) => say(error.message, "failed")) : null;
  if (mine !== latest) return;
  state.question = question ?? null;
  if (question?.id !== before?.id || !question?.attempts[state.attempt]) {
    state.attempt = Math.max(0, question?.attempts.findIndex(({ results }) => ["error", "failed"].includes(worst(results))) ?? 0);
    state.result = null;
    $("main").scrollTop = 0;
  }
  showList();
  $("#list [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  showQuestion();
}

function showQuestion() {
  showReading(state.question);
  showChecks();
  restoreEditor();
  document.body.classList.toggle("is-reading", Boolean(state.question) || hasFormOpen());
}

async function loadAll() {
  await Promise.all([loadOverview(), loadList(state.lines.length)]);
  showFilters();
  if (!place().question && !isNarrow()) goTo({ question: state.lines[0]?.id });
  await loadQuestion();
}

async function act(name, waiting) {
  await sendComment();
  await change(name, {}, waiting);
  await loadAll();
}

function save() {
  if (hasFormOpen()) say("Keep or cancel the open check first.", "failed");
  else if (state.overview.unsaved) act("save", "Saving…");
}

const on = (name, handle) => events.addEventListener(name, ({ detail }) => handle(detail));
on("open", (id) => {
  goTo({ question: id }, { isNewStep: true });
  loadQuestion();
});
on("attempt", (at) => {
  state.attempt = at;
  showQuestion();
});
on("changed", (id) => {
  if (id) goTo({ question: id });
  loadAll();
});
on("reviewed", () => {
  showList();
  loadOverview();
});

$("#save").onclick = save;
$("#undo").onclick = () => act("undo");
$("#adding").onsubmit = async (event) => {
  event.preventDefault();
  const added = await change("add_question", { text: event.target.elements.text.value });
  if (!added) return;
  event.target.reset();
  goTo({ question: added.case_id }, { isNewStep: true });
  await loadAll();
  if (state.overview.can_ask && !state.question.attempts.length) ask(added.case_id);
};

const KEYS = {
  j: () => step(1), k: () => step(-1), n: () => chooseNext(1), N: () => chooseNext(-1),
  p: () => judge(true), f: () => judge(false), c: startComment, e: editChosen,
  a: () => state.question && openEditor(),
};
addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select, #editor");
  const withControl = { s: save, z: !isTyping && state.overview?.can_undo && (() => act("undo")) };
  const action = event.ctrlKey || event.metaKey ? withControl[event.key] : !isTyping && (KEYS[event.key] ?? KEYS[event.key.toLowerCase()]);
  if (!action || event.altKey || document.body.inert) return;
  event.preventDefault();
  action();
});
addEventListener("popstate", loadAll);
addEventListener("focus", () => state.overview && loadOverview());
addEventListener("unhandledrejection", ({ reason }) => say(reason.message, "failed"));

state.kinds = (await call("kinds").catch((error) => say(error.message, "failed")))?.kinds;
if (state.kinds) await loadAll();
