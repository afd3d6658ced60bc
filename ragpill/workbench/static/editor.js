// The form for one check. Each keystroke tries it on the open question's answers.
import { $, badge, button, call, change, counted, fill, make, quiet, state, tell } from "./shared.js";
import { choice, drawFields, drawKinds, labelled, textBox, tick } from "./fields.js";
import { showReading } from "./reading.js";

const PAUSE_BEFORE_COUNTING = 300;
let editing = null; // The form, the question that it is for, and how it looked when it was opened.
let typed = 0; // Counts the changes, so that a late reply about an earlier text is ignored.
let isTrying = false;

const memoryKey = (caseId) => `form ${state.overview.sheet} ${caseId}`;
const request = () => ({ form: editing.form, case_id: editing.caseId });
const isTouched = () => editing && JSON.stringify(editing.form) !== editing.opened;

export function newForm(testType = "Contains", values = {}, expected = true) {
  const check = { test_type: testType, values, cell: null, is_literal: Object.keys(values).length > 0 };
  const own = state.question?.checks.filter((each) => !each.is_global) ?? [];
  // A new row gets the tags that all of its question's rows share. Such a tag also applies to the question's
  // `*` checks, and would stop doing so if one row lacked it.
  const tags = (own[0]?.tags ?? []).filter((tag) => own.every((each) => each.tags.includes(tag))).join(", ");
  return { check, row: null, expected, tags, is_global: false, question: "" };
}

export function openEditor(form = newForm(), caseId = state.question?.id ?? null) {
  if (isTouched() && !confirm("Discard the check that you were typing?")) return;
  if (editing) localStorage.removeItem(memoryKey(editing.caseId));
  editing = { form: structuredClone(form), caseId, opened: JSON.stringify(form) };
  draw();
  $("#editor").scrollIntoView({ block: "nearest" });
  $("#editor textarea")?.focus();
}

// Reopens a half-typed form when its question is opened again, even after a reload.
export function restoreEditor() {
  const stored = localStorage.getItem(memoryKey(null)) ?? localStorage.getItem(memoryKey(state.question?.id));
  editing = stored && JSON.parse(stored);
  draw();
}

function close() {
  localStorage.removeItem(memoryKey(editing.caseId));
  editing = null;
  draw();
  showReading(state.question);
}

function edited(apply) {
  apply();
  localStorage.setItem(memoryKey(editing.caseId), JSON.stringify(editing));
  typed += 1;
  $("#trial").ariaBusy = true;
  fill($("#effect"));
  tryOut();
}

function draw() {
  $("#editor").hidden = !editing;
  typed += 1;
  if (!editing) return fill($("#editor"));
  const { form, caseId } = editing;
  const redraw = (check) => { form.check = check; draw(); };
  const [main, more] = drawFields(form.check, edited);
  const wanted = [["true", "pass"], ["false", "fail"]];
  fill($("#editor"),
    make("h3", {}, form.row ? "Edit this check" : "A new check"),
    !caseId && labelled("Question", textBox(form.question, (text) => edited(() => (form.question = text)))),
    make("div", { className: "pair" },
      drawKinds(form.check, redraw),
      labelled("If so, it should", choice(wanted, `${form.expected}`,
        (value) => edited(() => (form.expected = value === "true"))))),
    main,
    tick("Check every question's answer", form.is_global, (on) => edited(() => (form.is_global = on))),
    make("details", {}, make("summary", {}, "Tags and more"),
      labelled("Tags, with commas between them", textBox(form.tags, (text) => edited(() => (form.tags = text)))),
      more,
      form.check.cell === null && button("Type the sheet's cell myself", () => redraw({ ...form.check, values: {}, cell: editing.cell ?? "" }), { className: "small" })),
    make("div", { id: "trial", "aria-live": "polite" }),
    make("p", { id: "effect" }),
    make("div", { className: "buttons" },
      make("button", { className: "primary" }, "Keep this check"),
      button("Cancel", close),
      form.row && button("Delete", remove, { className: "danger" })));
  return edited(() => {});
}

// Only one preview is requested at a time. Keys that are pressed meanwhile are tried together afterwards.
async function tryOut() {
  if (isTrying) return;
  isTrying = true;
  const mine = typed;
  const reply = await call("preview", { ...request(), ask_judge: false }).catch((error) => ({ problems: [error.message], warnings: [] }));
  isTrying = false;
  if (editing && mine !== typed) tryOut();
  else if (editing) showTrial(reply, mine);
}

function showTrial({ problems, warnings, question, check, cell }, mine) {
  editing.cell = cell ?? editing.cell;
  const isBlank = !editing.form.row && !isTouched() && !editing.form.check.is_literal;
  const attempts = question?.attempts ?? [];
  fill($("#trial"),
    isBlank && problems.length ? quiet("Type, and the verdict appears here.") : problems.map((text) => make("p", { className: "problem" }, text)),
    warnings.map((text) => make("p", { className: "notice" }, text)),
    question && !attempts.length && quiet("There is no answer to try it on yet."),
    attempts.map((attempt, at) => drawVerdicts(attempt, check, attempts.length > 1 ? `Answer ${at + 1}: ` : "")),
    attempts.some((attempt) => attempt.waiting[check]?.needs_judge || attempt.results.some((r) => r.check === check && r.may_ask_judge_again))
      && button("Ask the judge", askJudge));
  $("#trial").ariaBusy = false;
  showReading(question ?? state.question);
  if (editing.form.is_global && !problems.length) setTimeout(() => countEffect(mine), PAUSE_BEFORE_COUNTING);
}

function drawVerdicts(attempt, check, start) {
  const line = (outcome, text) => make("p", {}, badge(outcome), " ", start, make("span", { dir: "auto" }, text));
  if (!attempt.answer) return line("unanswered", "");
  if (attempt.waiting[check]) return line("waiting", attempt.waiting[check].why);
  return attempt.results.filter((result) => result.check === check).map((result) =>
    line(result.outcome, [result.name, result.outcome === "measured" && `${result.value}`, result.reason].filter(Boolean).join(": ")));
}

async function askJudge() {
  const reply = await change("preview", { ...request(), ask_judge: true }, "Asking the judge…");
  if (reply) showTrial(reply, ++typed);
}

async function countEffect(mine) {
  const sum = { answers: 0, failed: 0, error: 0, waiting: 0, newly_failing: 0, no_longer_failing: 0 };
  for (let start = 0; start !== null && mine === typed;) {
    const { counts, next } = await call("effect", { ...request(), start });
    if (mine !== typed) return;
    for (const name of Object.keys(sum)) sum[name] += counts[name] ?? 0;
    start = next;
    $("#effect").textContent = next === null ? effectText(sum) : `Trying it on every answer: ${sum.answers.toLocaleString("en")} so far…`;
  }
}

function effectText(sum) {
  const changed = sum.newly_failing + sum.no_longer_failing;
  const how = `${changed} would change: ${sum.newly_failing} newly fail this check, and ${sum.no_longer_failing} no longer do.`;
  return [
    `Of ${counted(sum.answers, "answer")}, ${changed ? how : sum.waiting ? "none is known to change." : "none would change."}`,
    sum.error && `For ${sum.error} it gives an error.`,
    sum.waiting && `${sum.waiting} cannot be decided here without the judge or a run.`,
  ].filter(Boolean).join(" ");
}

async function finish(name, body) {
  const reply = await change(name, body);
  if (!reply) return;
  close();
  tell("changed", reply.case_id);
}

const remove = () => finish("delete", { row: editing.form.row, case_id: editing.caseId });
export const hasFormOpen = () => Boolean(editing);

$("#editor").addEventListener("submit", (event) => {
  event.preventDefault();
  finish("keep", request());
});
$("#editor").addEventListener("keydown", (event) => {
  const isOneLine = event.target.rows === 1 && !event.shiftKey;
  if (event.key === "Enter" && !event.isComposing && (isOneLine || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("#editor").requestSubmit();
  } else if (event.key === "Escape" && (!isTouched() || confirm("Discard the check that you were typing?"))) close();
});
