// What a viewer may see of a frame. Everything on the page is drawn from these scenes and never from a
// frame, so this is the one place that keeps a seat's view honest. `viewer` is a seat, or null for all.
"use strict";

// A bot that has forfeited is sent nothing more, so from then on its stand-in's cards are not its to see.
function knowsSecrets(frame, viewer, seat) {
  return viewer === null || (viewer === seat && (!frame.forfeits[seat] || frame.step === `forfeit-${seat}`));
}

function knownHandSize(game, frame, viewer, seat) {
  const isKnown = knowsSecrets(frame, viewer, seat) || game.honestCount || frame.out.includes(seat);
  return isKnown ? frame.hands[seat].length : null;
}

// The prints, notes and marks of a turn go with its play. A mark shows only in that bot's own view.
function remarksOn(game, { kind, turn }, viewer) {
  if (kind !== "play" && kind !== "foul") return [];
  return game.seats.flatMap(({ prints = {}, notes = {}, marks = {} }, seat) => [
    ...(prints[turn] && (viewer === null || viewer === seat) ? [{ seat, kind: "printed", text: prints[turn] }] : []),
    ...(notes[turn] && (viewer === null || viewer === seat) ? [{ seat, kind: "said", text: notes[turn] }] : []),
    ...(viewer === seat ? (marks[turn] ?? []).map((text) => ({ seat, kind: "marked", text })) : []),
  ]);
}

function sceneOf(game, frame, viewer) {
  const knows = (seat) => knowsSecrets(frame, viewer, seat);
  const { play, taking } = frame;
  const isFaceUp = play && (play.shown || knows(play.player));
  const isOver = frame.kind === "end";
  // The table is told of a foul, but not what was announced.
  const isClaimHeard = play && (!play.foul || knows(play.player));
  const isPlaced = (seat) => isOver || (frame.out.includes(seat) && !frame.forfeits[seat]);
  return {
    kind: frame.kind,
    turn: frame.turn,
    viewer,
    first: game.first,
    seat: frame.seat,
    caller: frame.caller,
    stopped: isOver && game.stopped,
    seats: game.seats.map(({ name, page, problem, details, log }, seat) => ({
      name,
      page,
      cards: knows(seat) ? frame.hands[seat] : null,
      size: knownHandSize(game, frame, viewer, seat),
      isOut: frame.out.includes(seat),
      forfeit: frame.forfeits[seat],
      // It can name a card that the bot holds.
      problem: knows(seat) && frame.forfeits[seat] ? problem : null,
      // A log does not say when each line was written, so a seat sees it only once its game is over.
      logs: viewer === null || (viewer === seat && (isOver || frame.forfeits[seat])) ? [details, log].filter(Boolean) : [],
      place: isPlaced(seat) ? game.places[seat] : null,
    })),
    remarks: remarksOn(game, frame, viewer),
    play: play && {
      player: play.player,
      rank: play.rank,
      announcedRank: isClaimHeard ? (play.announcedRank ?? play.rank) : null,
      count: isClaimHeard ? play.count : null,
      last: play.last && (game.honestCount || knows(play.player) || play.asked.some(knows)),
      foul: play.foul,
      shown: Boolean(play.shown),
      cards: isFaceUp ? play.cards : null,
      lie: isFaceUp ? play.lie : null,
      noticed: play.noticed.filter(knows),
    },
    taking: taking && {
      seat: taking.seat,
      drew: taking.drew,
      count: knows(taking.seat) ? taking.cards.length : taking.announced,
      cards: knows(taking.seat) ? taking.cards : [],
    },
    // A card that is not known is null.
    pile: frame.pile.flatMap(({ player, cards, count }) => (knows(player) ? cards : Array(count).fill(null))),
  };
}
