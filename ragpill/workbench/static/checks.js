// The open answer's checks, and the expert's own verdict on each.
import { $, CAUSES, badge, button, call, change, fill, make, quiet, say, state, tell } from "./shared.js";
import { openEditor } from "./editor.js";

const ORDER = ["error", "failed", "waiting", "passed", "measured", "skipped", "unanswered"];
const PAUSE_IN_A_COMMENT = 400;
let sending = Promise.resolve();
let unsent = null;

// Gives an entry for each result, and for each check that has none yet. Errors and failures come first.
function entries() {
  const attempt = state.question?.attempts[state.attempt];
  return (state.question?.checks ?? [])
    .flatMap((check) => {
      const results = attempt?.results.filter((result) => result.check === check.id) ?? [];
      const waiting = attempt?.waiting[check.id];
      const outcome = waiting ? "waiting" : "unanswered";
      return results.length ? results.map((result) => ({ check, result, outcome: result.outcome })) : [{ check, waiting, outcome }];
    })
    .sort((one, other) => ORDER.indexOf(one.outcome) - ORDER.indexOf(other.outcome));
}

const judgeable = () => entries().filter((entry) => entry.result);
const chosen = () => judgeable().find((entry) => entry.result.id === state.result) ?? judgeable()[0];

export function showChecks() {
  if (!state.question) return fill($("#checks"));
  state.result = chosen()?.result.id;
  const keys = [["J", "next question"], ["K", "previous"], ["N", "next check"], ["P", "pass"], ["F", "fail"], ["C", "comment"], ["E", "edit"], ["A", "add a check"]];
  return fill($("#checks"),
    make("div", { className: "spread" }, make("h3", {}, "Checks"), button("Add a check", () => openEditor())),
    entries().map(drawEntry),
    make("p", { className: "quiet keys" }, keys.map(([key, what]) => make("span", {}, make("kbd", {}, key), ` ${what}`))));
}

function drawEntry({ check, result, waiting, outcome }) {
  const about = [check.is_global && "every question", ...check.rows.map((row) => row.place), ...check.tags];
  const isUnsaved = check.rows.some((row) => row.is_unsaved);
  const measured = outcome === "measured" && `${result.value}`;
  const article = make("article", { className: `check ${outcome}`, "aria-current": Boolean(result) && result.id === state.result },
    make("div", { className: "buttons" }, badge(outcome), quiet(about.filter(Boolean).join(" · ")),
      isUnsaved && make("span", { className: "unsaved" }, "Not saved")),
    check.rows.map(drawRow),
    result && make("p", { className: "reason", dir: "auto" }, [result.name, measured, result.reason].filter(Boolean).join(": ")),
    result?.cause && quiet(`Cause: ${CAUSES[result.cause].toLowerCase()} (${result.cause_reason})`),
    waiting && make("p", { className: "reason" }, waiting.why),
    (waiting?.needs_judge || result?.may_ask_judge_again) && button("Ask the judge", askJudge),
    result && drawReview(result));
  if (result) {
    article.dataset.result = result.id;
    article.onpointerdown = () => choose(result.id);
    article.addEventListener("focusin", () => choose(result.id));
    showReview(article, result);
  }
  return article;
}

function drawRow(row, at) {
  const start = `${at ? "Or: " : ""}${row.form.expected ? "" : "Must not be so – "}${row.kind}${row.words && ": "}`;
  return make("div", { className: "spread" },
    make("p", {}, start, make("strong", { dir: "auto" }, row.words)),
    button("Edit", () => openEditor(row.form), { className: "small" }));
}

async function askJudge() {
  if (await change("ask_judge", { case_id: state.question.id }, "Asking the judge…")) tell("changed");
}

function drawReview(result) {
  const { question } = state;
  const comment = make("textarea", { rows: 1, dir: "auto", value: result.comment, placeholder: "Your comment", "aria-label": "Your comment" });
  comment.oninput = () => {
    result.comment = comment.value;
    clearTimeout(unsent?.timer);
    unsent = { send: () => send(question, result), timer: setTimeout(sendComment, PAUSE_IN_A_COMMENT) };
  };
  comment.onblur = sendComment;
  comment.onkeydown = (event) => {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey && !event.isComposing)) {
      event.preventDefault();
      comment.blur();
    }
  };
  return make("div", { className: "review" },
    make("span", { className: "quiet" }, "It should"),
    button("Pass", () => send(question, result, true), { className: "small passed" }),
    button("Fail", () => send(question, result, false), { className: "small failed" }),
    comment,
    make("p", { className: "disagrees" }));
}

// Updates the review without redrawing it, so that a comment that is being typed keeps its cursor.
function showReview(article, result) {
  article.querySelector(".review .passed").ariaPressed = result.passes === true;
  article.querySelector(".review .failed").ariaPressed = result.passes === false;
  article.querySelector(".disagrees").textContent = result.disagrees ? "You and this check disagree. Edit it until it does what you mean." : "";
}

const articleOf = (id) => [...document.querySelectorAll(".check")].find((article) => article.dataset.result === id);

export function sendComment() {
  clearTimeout(unsent?.timer);
  unsent?.send();
  unsent = null;
  return sending;
}

// Reviews are sent one after another, so that the last key pressed wins. The page shows each once it is
// stored.
function send(question, result, verdict) {
  sending = sending.then(async () => {
    // Giving the same verdict again takes it back.
    const passes = verdict === undefined ? result.passes : verdict === result.passes ? null : verdict;
    try {
      const now = await call("review", { case_id: question.id, result: result.id, passes, comment: result.comment });
      const stored = now.attempts.flatMap((attempt) => attempt.results).find((each) => each.id === result.id);
      Object.assign(result, { passes: stored.passes, disagrees: stored.disagrees });
      for (const shown of [question, ...state.lines.filter((line) => line.id === question.id)]) {
        Object.assign(shown, { is_reviewed: now.is_reviewed, disagrees: now.disagrees });
      }
      if (state.question === question && articleOf(result.id)) showReview(articleOf(result.id), result);
      tell("reviewed");
    } catch (error) {
      say(`That was not stored. ${error.message}`, "failed");
    }
  });
}

export function judge(passes) {
  if (chosen()) send(state.question, chosen().result, passes);
}

function choose(id) {
  state.result = id;
  for (const article of document.querySelectorAll(".check")) article.ariaCurrent = article.dataset.result === id;
}

export function chooseNext(by) {
  const ids = judgeable().map((entry) => entry.result.id);
  if (!ids.length) return;
  choose(ids.at((ids.indexOf(state.result) + by) % ids.length));
  articleOf(state.result).scrollIntoView({ block: "nearest" });
}

export const startComment = () => articleOf(state.result)?.querySelector("textarea").focus();
export const editChosen = () => chosen() && openEditor(chosen().check.rows[0].form);

addEventListener("pagehide", sendComment);
