// What a viewer may see of a frame. Everything on the page is drawn from these scenes and never from a
// frame, so this is the one place that keeps a seat's view honest. `viewer` is a seat, or null for all.
"use strict";

function knownHandSize(game, frame, viewer, seat) {
  const isKnown = viewer === null || viewer === seat || game.honestCount || frame.out.includes(seat);
  return isKnown ? frame.hands[seat].length : null;
}

function sceneOf(game, frame, viewer) {
  const knows = (seat) => viewer === null || viewer === seat;
  const { play, taking } = frame;
  const isFaceUp = play && (play.shown || knows(play.player));
  const isOver = frame.kind === "end";
  return {
    kind: frame.kind,
    turn: frame.turn,
    viewer,
    first: game.first,
    seat: frame.seat,
    caller: frame.caller,
    stopped: isOver && game.stopped,
    seats: game.seats.map(({ name, page, problem }, seat) => ({
      name,
      page,
      cards: knows(seat) ? frame.hands[seat] : null,
      size: knownHandSize(game, frame, viewer, seat),
      isOut: frame.out.includes(seat),
      forfeit: frame.forfeits[seat],
      // It can name a card that the bot holds.
      problem: knows(seat) && frame.forfeits[seat] ? problem : null,
      place: isOver ? game.places[seat] : null,
    })),
    play: play && {
      player: play.player,
      rank: play.rank,
      announcedRank: play.announcedRank ?? play.rank,
      count: play.count,
      last: play.last,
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
