// Builds the viewer's elements. Strings only ever become text, so no name can act as markup.
"use strict";

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svgElement = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (...names) => names.filter(Boolean).join(" ");
const rankFace = (rank) => (rank === "T" ? "10" : rank);

// Where space is short, the start that a name shares with another at the table is what gets cut.
function nameParts(name, seats) {
  const letters = [...name];
  const sharedWith = (other) => {
    const differs = [...other, null].findIndex((letter, index) => letter !== letters[index]);
    return other === name ? 0 : differs;
  };
  const shared = Math.max(...seats.map((seat) => sharedWith(seat.name)));
  const cut = shared > 5 ? shared - 2 : 0;
  const part = (kind, some) => some.length && element("span", { class: kind }, some.join(""));
  return [part("shared", letters.slice(0, cut)), part("own", letters.slice(cut))];
}

// A card of null lies face down.
function cardElement(card, mark) {
  if (!card) return element("span", { class: "card back", "aria-hidden": "true" });
  const [symbol, suit] = SUITS[card[1]];
  return element(
    "span",
    { class: classes("card", suit, mark), role: "img", "aria-label": `${rankWord(card[0])} of ${suit}`, "data-card": card },
    element("b", {}, rankFace(card[0])),
    // The selector keeps phones from drawing a suit as an emoji.
    element("i", {}, `${symbol}\ufe0e`),
  );
}

const faceDown = (count) => Array.from({ length: count }, () => cardElement(null));
