// The inputs of a check's form, made from the fields that its evaluator declares.
import { make, quiet, state } from "./shared.js";

export const labelled = (text, input) => make("label", {}, text, input);

export function choice(pairs, value, onchange) {
  const options = pairs.map(([each, text]) => make("option", { value: each, selected: each === value }, text));
  return make("select", { onchange: ({ target }) => onchange(target.value) }, options);
}

export function tick(text, checked, onchange) {
  const input = make("input", { type: "checkbox", checked, onchange: () => onchange(input.checked) });
  return make("label", { className: "tick" }, input, text);
}

export function textBox(value, oninput, rows = 1) {
  return make("textarea", { rows, value, dir: "auto", spellcheck: false, oninput: ({ target }) => oninput(target.value) });
}

export function drawKinds(check, onchange) {
  const groups = [...new Set(state.kinds.map((kind) => kind.group))].map((label) =>
    make("optgroup", { label }, state.kinds.filter((kind) => kind.group === label).map((kind) => make("option", { value: kind.name }, kind.label))));
  const unknown = !kindOf(check) && make("option", { value: check.test_type }, check.test_type);
  const select = make("select", { onchange: () => onchange(withKind(check, select.value)) }, unknown, groups);
  select.value = check.test_type;
  return labelled("Kind of check", select);
}

const kindOf = (check) => state.kinds.find((kind) => kind.name === check.test_type);

// Changes the kind of check, and carries the text of the first field over to the new kind.
function withKind(check, name) {
  const [before, after] = [kindOf(check)?.fields[0], kindOf({ test_type: name }).fields[0]];
  if (!kindOf(check)) return { ...check, test_type: name };
  const text = check.cell ?? check.values[before?.name];
  const values = typeof text === "string" && ["text", "lines"].includes(after?.kind) ? { [after.name]: text } : {};
  return { test_type: name, values, cell: null, is_literal: check.is_literal };
}

// Gives the main inputs, and those that are folded away.
export function drawFields(check, oninput) {
  const kind = kindOf(check);
  const description = kind?.description && quiet(kind.description);
  if (check.cell !== null) {
    const box = textBox(check.cell, (text) => oninput(() => (check.cell = text)), 2);
    return [[description, labelled("The sheet's “check” cell", box)], []];
  }
  const draw = (field) => {
    const value = check.values[field.name] ?? field.default;
    const set = (typed) => oninput(() => (check.values[field.name] = typed));
    if (field.kind === "switch") return tick(field.label, value, set);
    if (field.kind === "choice") return labelled(field.label, choice(field.choices.map((each) => [each, each]), value, set));
    return labelled(field.kind === "json" ? `${field.label} (as JSON)` : field.label, textBox(value, set, field.kind === "lines" ? 3 : 1));
  };
  const isShown = (field) => field.is_main || (check.values[field.name] ?? field.default) !== field.default;
  return [[description, kind.fields.filter(isShown).map(draw)], kind.fields.filter((field) => !isShown(field)).map(draw)];
}
