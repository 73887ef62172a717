// Hand sizes through the game: one strip for each seat, on one scale, so that no line needs a colour.
"use strict";

const GRAPH_POINTS = 600;

// The graph is as wide as the frames up to `last`.
function drawGraph(game, frames, position, last, viewer) {
  // A seat does not know how the game will go on.
  const known = viewer === null ? last : position;
  const stride = Math.ceil((last + 1) / GRAPH_POINTS);
  const indexes = [];
  for (let index = 0; index < known; index += stride) indexes.push(index);
  indexes.push(known);

  const sizeAt = (index, seat) => knownHandSize(game, frames[index], viewer, seat);
  const strips = game.seats
    .map(({ name }, seat) => ({ name, now: sizeAt(position, seat), sizes: indexes.map((index) => sizeAt(index, seat)) }))
    .filter(({ sizes }) => !sizes.includes(null));
  const top = Math.max(1, ...strips.flatMap(({ sizes }) => sizes));

  const rows = strips.flatMap(({ name, now, sizes }) => {
    const line = sizes.map((size, point) => `H${indexes[point]}V${top - size}`).join("");
    const label = `${name}: from ${Math.min(...sizes)} to ${Math.max(...sizes)} cards`;
    return [
      element("bdi", { title: name }, ...nameParts(name, game.seats)),
      svgElement(
        "svg",
        { viewBox: `0 0 ${last || 1} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
        svgElement("path", { class: "area", d: `M0 ${top}${line}V${top}Z` }),
        svgElement("path", { class: "line", d: `M0 ${top - sizes[0]}${line}` }),
        svgElement("path", { class: "cursor", d: `M${position} 0V${top}` }),
      ),
      element("b", {}, `${now}`),
    ];
  });
  const unknown = strips.length < game.seats.length ? " Cards may be hidden, so other hands cannot be counted." : "";
  byId("graph").style.setProperty("--strips", strips.length);
  byId("graph").replaceChildren(...rows, element("small", {}, `Each strip runs from 0 to ${top} cards.${unknown}`));
}
