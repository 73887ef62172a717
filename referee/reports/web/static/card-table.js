// Draws a scene on the felt.
"use strict";

function drawTable(scene) {
  const count = scene.seats.length;
  const spots = seatSpots(count);
  const seats = scene.seats.map((_, seat) => {
    const node = seatElement(scene, seat);
    node.style.setProperty("--spot", spots[(seat - (scene.viewer ?? 0) + count) % count]);
    return node;
  });
  byId("table").dataset.size = count > 6 ? "large" : count > 4 ? "medium" : "small";
  byId("seats").replaceChildren(...seats);
  byId("centre").replaceChildren(...centreElements(scene));
  byId("centre").dataset.kind = scene.kind;
  byId("caption").textContent = describe(scene);
}

// A phone cannot show ten seats at once. A reader who has scrolled on to the story is left there.
function revealActingSeat() {
  const seat = ["losing", "calling", "acting"].map((role) => document.querySelector(`.seat.${role}`)).find(Boolean);
  if (byId("table").getBoundingClientRect().bottom > innerHeight / 2) seat?.scrollIntoView({ block: "nearest" });
}

// Grid areas, clockwise from the viewer's at the bottom, on 12 columns with the pile in rows 2 and 3.
function seatSpots(count) {
  const hasSides = count >= 4;
  const inRows = hasSides ? count - 2 : count;
  const row = (line, seats) =>
    Array.from({ length: seats }, (_, index) =>
      seats === 1 ? `${line} / 3 / span 1 / span 8` : `${line} / ${1 + (index * 12) / seats} / span 1 / span ${12 / seats}`,
    );
  const side = (column) => (hasSides ? [`2 / ${column} / span 2 / span 3`] : []);
  return [...row(4, Math.floor(inRows / 2)).reverse(), ...side(1), ...row(1, Math.ceil(inRows / 2)), ...side(10)];
}

function seatElement(scene, seat) {
  const { name, page, cards, size, isOut, forfeit } = scene.seats[seat];
  const [role, words] = roleOf(scene, seat);
  const hand = cards ? handElements(cards, scene.taking?.seat === seat ? scene.taking.cards : []) : faceDown(size ?? 0);
  const tag = [seat === scene.viewer && "your seat", forfeit && "stand-in"].filter(Boolean).join(", ");
  const empty = size === null ? "Number of cards unknown" : "No cards";
  return element(
    "li",
    { class: classes("seat", role, isOut && "out"), "data-seat": seat },
    element(
      "div",
      { class: "plate" },
      element(page ? "a" : "span", { class: "name", dir: "auto", title: name, ...(page && { href: page }) }, ...nameParts(name, scene.seats)),
      tag && element("span", { class: "tag" }, tag),
      element("span", { class: "size" }, `${size ?? "?"}`, element("span", { class: "unseen" }, " cards")),
    ),
    words && element("span", { class: "speech" }, words),
    element("div", { class: "hand" }, ...hand, !hand.length && element("small", {}, empty)),
  );
}

function handElements(cards, justTaken) {
  const unmarked = [...justTaken];
  return cards.map((card) => {
    const index = unmarked.indexOf(card);
    if (index >= 0) unmarked.splice(index, 1);
    return cardElement(card, index >= 0 && "taken");
  });
}

// The seat's part in this scene, as a class and in words.
function roleOf(scene, seat) {
  const { kind, play, taking } = scene;
  const { place } = scene.seats[seat];
  if (place) return [(kind === "end" ? place === 1 : scene.seat === seat) ? "acting" : "placed", ordinal(place)];
  if (taking?.seat === seat) return ["losing", `${taking.drew ? "Draws" : "Takes"} ${taking.count}`];
  if (scene.caller === seat) return ["calling", "Bullshit!"];
  if (scene.seat === seat) return kind === "out" ? ["acting", "Out!"] : ["losing", "Forfeits"];
  if (kind === "deal" && scene.first === seat) return ["acting", "Opens"];
  if (["play", "call", "reveal", "forfeit"].includes(kind) && play?.player === seat) return ["acting", `“${claimWords(play)}”`];
  return [];
}

function centreElements(scene) {
  const { play, pile } = scene;
  const group = (name, label, ...cards) =>
    element("div", { class: `group ${name}` }, element("div", { class: "cards" }, ...cards), element("span", {}, label));
  const stack = pile.length ? faceDown(Math.min(pile.length, 6)) : [element("span", { class: "card space" })];
  const pileGroup = group("pile", `Pile: ${pile.length}`, ...stack);
  if (!play) return [pileGroup];

  const claim = element(
    "span",
    { class: "card claim", role: "img", "aria-label": claimWords(play) },
    element("i", {}, `${play.count} ×`),
    element("b", {}, rankFace(play.announcedRank)),
  );
  const cards = play.cards?.map((card) => cardElement(card, card[0] !== play.rank && "false")) ?? faceDown(play.count);
  const [verdict, words] = verdictOf(play);
  const played = group(classes("played", verdict, cards.length > 4 && "many", cards.length > 8 && "heap"), words, ...cards);
  return play.count === null ? [pileGroup, played] : [pileGroup, group("claimed", "Claim", claim), played];
}

function verdictOf(play) {
  if (!play.cards) return ["unknown", "Face down"];
  if (play.foul) return ["lie", "! Foul"];
  const hidden = play.cards.length - play.count;
  return play.lie ? ["lie", hidden ? `✗ Lie, ${hidden} hidden` : "✗ Lie"] : ["truth", "✓ True"];
}
