// Offers to make a check of the words that the expert selects.
import { $, button, fill } from "./shared.js";
import { newForm, openEditor } from "./editor.js";

// Chinese, Japanese and Thai have no spaces, so there a selection is taken as it is.
const IN_A_WORD = /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}]/u;
const isInAWord = (text, at) => IN_A_WORD.test(text[at - 1] ?? "") && IN_A_WORD.test(text[at] ?? "");

// Checks look for whole words, so a selection that starts or ends inside a word is extended to all of it.
function selectedWords(selection) {
  const { startContainer: first, startOffset, endContainer: last, endOffset } = selection.getRangeAt(0);
  let [start, end] = [startOffset, endOffset];
  while (first.data && isInAWord(first.data, start)) start -= 1;
  while (last.data && isInAWord(last.data, end)) end += 1;
  const words = `${first.data?.slice(start, startOffset) ?? ""}${selection}${last.data?.slice(endOffset, end) ?? ""}`;
  return words.replace(/\s+/g, " ").trim();
}

function offerChecks() {
  const [selection, bar] = [getSelection(), $("#selection")];
  const start = selection.rangeCount ? selection.getRangeAt(0).startContainer : null;
  const card = (start?.data === undefined ? start : start.parentElement)?.closest("[data-from]");
  const words = card && !selection.isCollapsed && selectedWords(selection);
  bar.hidden = !words;
  if (!words) return;
  bar.style.left = 0; // At the left edge, the bar can be measured at its full width.
  const offer = (text, ...form) => button(text, () => {
    selection.removeAllRanges();
    openEditor(newForm(...form));
  });
  fill(bar,
    offer("Must say", "Contains", { value: words }),
    offer("Must not say", "Contains", { value: words }, false),
    offer("Must be retrieved", "RegexInSourcesEvaluator", { pattern: words }));
  const box = selection.getRangeAt(0).getBoundingClientRect();
  bar.style.top = `${scrollY + box.bottom + 8}px`;
  bar.style.left = `${Math.max(4, Math.min(box.left, document.documentElement.clientWidth - bar.offsetWidth - 4))}px`;
}

document.addEventListener("selectionchange", offerChecks);
$("main").addEventListener("scroll", offerChecks);
addEventListener("resize", offerChecks);

// Pressing a button would otherwise end the selection before the click.
$("#selection").addEventListener("mousedown", (event) => event.preventDefault());
