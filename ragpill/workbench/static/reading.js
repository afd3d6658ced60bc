// The open question: its answer, earlier turns, baseline and sources.
import { $, OUTCOMES, badge, button, change, counted, fill, make, quiet, state, tell } from "./shared.js";

export function worst(results) {
  return ["error", "failed", "passed", "measured", "skipped"].find((o) => results.some((r) => r.outcome === o));
}

// `question` may be a preview, with the marks of a check that is still being typed.
export function showReading(question) {
  const attempt = question?.attempts[state.attempt];
  fill($("#heading"), button("← All questions", () => tell("open", ""), { id: "back" }),
    question ? drawHeading(question) : quiet("No question is open. Choose one from the list."));
  fill($("#answer"), question && drawAnswerPane(question, attempt));
  fill($("#sources"), attempt?.answer && drawSources(attempt));
}

function drawHeading(question) {
  const share = `${Math.round(question.threshold * 100)}%`;
  const choose = (attempt, at) => {
    const known = worst(attempt.results) ?? "unanswered";
    const outcome = Object.keys(attempt.waiting).length && !["error", "failed"].includes(known) ? "waiting" : known;
    const more = { className: `tab ${outcome}`, title: OUTCOMES[outcome], "aria-pressed": at === state.attempt };
    return button(`Answer ${at + 1}`, () => tell("attempt", at), more);
  };
  return [
    make("h2", { dir: "auto" }, question.label),
    make("div", { className: "buttons" },
      badge(question.outcome),
      question.attempts.length > 1 && [question.attempts.map(choose), quiet(`${share} of them must pass.`)],
      state.overview.can_ask && button(question.attempts.length ? "Ask the app again" : "Ask the app", () => ask(question.id))),
  ];
}

export async function ask(caseId) {
  if (await change("ask", { case_id: caseId }, "Asking the app…")) tell("changed");
}

const folded = (title, open, ...inside) => make("details", { open }, make("summary", {}, title), inside);
const card = (nodes, from) => make("div", { className: "card", ...(from && { "data-from": from }) }, drawAnswer(nodes));

function drawAnswerPane(question, attempt) {
  const reference = question.reference && [make("h3", {}, "Reference"), card([question.reference])];
  if (!attempt?.answer) {
    const how = state.overview.can_ask ? "" : " It gets one in the next run. You can write its checks now.";
    return [make("h3", {}, "Answer"), make("p", { className: "card" }, `There is no answer to this question yet.${how}`), reference];
  }
  const { turns, baseline } = attempt;
  return [
    turns.length > 0 && folded(counted(turns.length / 2, "earlier turn"), true,
      turns.map((turn) => [quiet(turn.role === "user" ? "Question" : "Answer"), card(turn.nodes)])),
    make("h3", {}, attempt.run === state.overview.run?.id ? "Answer" : "Answer, asked in the workbench"),
    attempt.error
      ? make("p", { className: "notice" }, `The app gave no answer: ${attempt.error}`)
      : [card(attempt.answer, "answer"), quiet("Select words in the answer or in a source to make a check of them.")],
    reference,
    baseline && (baseline.is_same
      ? quiet("The baseline gave the same answer.")
      : folded("The baseline's answer", true, card(baseline.nodes, "baseline"))),
  ];
}

function drawSources({ sources, sources_error: error }) {
  const why = error ?? (sources ? "Nothing was retrieved." : "The app left no record of its sources.");
  return [
    make("h3", {}, "Sources"),
    sources?.length && !error
      ? sources.map((source, at) => [quiet(`[${at + 1}] ${source.details}`), card(source.nodes, "source")])
      : quiet(why),
  ];
}
