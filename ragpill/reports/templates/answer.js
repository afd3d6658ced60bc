// Draws the nodes that answer_view.py makes. An answer's text only ever becomes text nodes.
function drawAnswer(nodes) {
  const tags = ["p", "blockquote", "pre", "ul", "ol", "li", "table", "tr", "td", "th", "em", "strong", "code", "mark", "br", "hr"];

  function draw(node) {
    if (typeof node === "string") return document.createTextNode(node);
    const isKnown = tags.includes(node.tag);
    const element = document.createElement(isKnown ? node.tag : node.tag === "heading" ? "p" : "span");
    if (["heading", "link", "image"].includes(node.tag)) element.className = `answer-${node.tag}`;
    if (node.tag === "ol") element.start = node.start;
    if (node.tag === "mark") {
      element.className = node.is_wanted ? "wanted" : "unwanted";
      element.title = node.checks.join("\n");
    }
    for (const child of node.children) element.append(draw(child));
    // The style sheet shows the address, so that it is not included when a reader selects the words.
    if (node.address && node.address !== element.textContent) element.dataset.address = node.address;
    return element;
  }

  const answer = document.createElement("div");
  answer.className = "drawn-answer";
  answer.dir = "auto";
  for (const node of nodes) answer.append(draw(node));
  // Only the outer blocks get a direction. A block takes it from its text, and ignores any part that has a
  // `dir` of its own.
  for (const block of answer.children) block.dir = "auto";
  return answer;
}
