// Finds words in texts, and marks them in what is already drawn.
const MOST_WORDS_TO_DIFF = 1500;
const LOOKALIKES = { "ß": "ss", "ς": "σ", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ـ": "" };

// Prepares a text for searching: drops case, accents and invisible characters, and unifies quote marks and
// dashes.
function fold(text) {
  if (!/[^\0-\x7f]/.test(text)) return text.toLowerCase();
  return text.replace(/[‘’‚‛ʼ´′]/g, "'").replace(/[“”„«»]/g, '"').normalize("NFKD").toLowerCase()
    .replace(/[\p{M}\p{Cf}]/gu, "").replace(/[‐-―−]/g, "-").replace(/[ßςøłđıæœـ]/g, (letter) => LOOKALIKES[letter]);
}

// Punctuation around a word is dropped, since markup may stand between the two.
function wordsOf(query) {
  const words = fold(query).split(/\s+/).map((word) => word.replace(/^["'(¿¡]+|["').,;:!?؟،。]+$/g, "") || word);
  return [...new Set(words.filter(Boolean))];
}

// An element's text, with a line break between blocks, and where each text node starts in it.
function readOut(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  const nodes = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.nodeType === Node.TEXT_NODE) nodes.push([node, text.length]), (text += node.data);
    else if (node.matches("p, li, br, td, th, pre, div")) text += "\n";
  }
  return { text, nodes };
}

// Wraps each [start, end] of `readOut(element).text` in a new `wrapper()`. The places must be sorted and not
// overlap.
function wrap(element, places, wrapper) {
  let next = 0;
  for (let [node, at] of readOut(element).nodes) {
    const last = at + node.length;
    while (next < places.length && places[next][0] < last && at < last) {
      const [start, end] = [Math.max(places[next][0], at), Math.min(places[next][1], last)];
      if (start < end) {
        const inside = node.splitText(start - at);
        [node, at] = [inside.splitText(end - start), end];
        const around = wrapper();
        inside.replaceWith(around);
        around.append(inside);
      }
      if (places[next][1] <= last) next++;
    }
  }
}

function joined(places) {
  const apart = [];
  for (const [start, end] of places.sort((a, b) => a[0] - b[0])) {
    const last = apart.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}

function highlight(element, words) {
  if (!words.length) return;
  const { text } = readOut(element);
  const origins = [];
  let [folded, at] = ["", 0];
  for (const [character] of text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)) {
    folded += fold(character);
    while (origins.length < folded.length) origins.push([at, at + character.length]);
    at += character.length;
  }
  const places = [];
  for (const word of words)
    for (let start = folded.indexOf(word); start >= 0; start = folded.indexOf(word, start + word.length)) {
      // In a search for several words, "a" or "do" must be a whole word, or half of the text would be
      // highlighted.
      const neighbours = (folded[start - 1] ?? "") + (folded[start + word.length] ?? "");
      if (words.length > 1 && /^[a-z]{1,2}$/.test(word) && /[a-z]/.test(neighbours)) continue;
      places.push([origins[start][0], origins[start + word.length - 1][1]]);
    }
  wrap(element, joined(places), () => make("mark", "match"));
}

// Marks the words of each answer that the other lacks, by their longest common subsequence.
function markDifferences(before, now) {
  const [a, b] = [before, now].map((answer) => [...readOut(answer).text.matchAll(/(\S+) */g)]);
  if (Math.max(a.length, b.length) > MOST_WORDS_TO_DIFF) return;
  const [x, y] = [a, b].map((words) => words.map((word) => word[1]));
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = x[i] === y[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  // Marking nearly every word of two unrelated answers would only make them harder to read.
  if (common[0][0] < 0.4 * Math.max(a.length, b.length)) return;
  const [gone, come] = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (x[i] === y[j]) i++, j++;
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) gone.push(a[i++]);
    else come.push(b[j++]);
  }
  const placesOf = (words) => joined(words.map((word) => [word.index, word.index + word[0].length]));
  wrap(before, placesOf(gone), () => make("del", ""));
  wrap(now, placesOf(come), () => make("ins", ""));
}
