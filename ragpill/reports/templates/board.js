// This follows page.js in one script, and so replaces its drawCard, which draws at most two answers.
function drawCard(card) {
  return make("article", card.kind,
    make("header", "", make("span", "badge", kinds[card.kind]), make("h3", "", texts[card.question])),
    make("p", "quiet", card.note),
    fill(make("div", "sides"), card.sides.map((side) => drawSide(side, [texts[side.answer]], false))));
}
