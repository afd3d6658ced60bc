// Draws the nodes that answer_view.py makes. An answer's text only ever becomes text nodes.
function drawAnswer(nodes) {
  const blocks = ["p", "blockquote", "pre", "ul", "ol", "table", "td", "th"];
  const others = ["li", "tr", "em", "strong", "code", "mark", "br", "hr"];

  function draw(node) {
    if (typeof node === "string") return document.createTextNode(node);
    const isKnown = blocks.includes(node.tag) || others.includes(node.tag);
    const element = document.createElement(isKnown ? node.tag : node.tag === "heading" ? "p" : "span");
    if (["heading", "link", "image"].includes(node.tag)) element.className = `answer-${node.tag}`;
    if (blocks.includes(node.tag) || node.tag === "heading") element.dir = "auto";
    if (node.tag === "ol") element.start = node.start;
    if (node.tag === "mark") {
      element.className = node.is_wanted ? "wanted" : "unwanted";
      element.title = node.checks.join("\n");
    }
    for (const child of node.children) element.append(draw(child));
    // The style sheet shows the address, so that it is not part of the words that a reader selects.
    if (node.address && node.address !== element.textContent) element.dataset.address = node.address;
    return element;
  }

  const answer = document.createElement("div");
  answer.className = "drawn-answer";
  answer.dir = "auto";
  for (const node of nodes) answer.append(draw(node));
  return answer;
}
