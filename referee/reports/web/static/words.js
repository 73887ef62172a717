// Scenes in words.
"use strict";

const RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king".split(" ");
const SUITS = { C: ["♣", "clubs"], D: ["♦", "diamonds"], H: ["♥", "hearts"], S: ["♠", "spades"] };

const counted = (count, noun, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;
const rankWord = (rank) => RANK_WORDS[RANKS.indexOf(rank)] ?? "unknown card";
const rankPlural = (rank) => (rank === "6" ? "sixes" : `${rankWord(rank)}s`);
const claimWords = (play) => counted(play.count, rankWord(play.announcedRank), rankPlural(play.announcedRank));
const ordinal = (place) => `${place}${{ 1: "st", 2: "nd", 3: "rd" }[place] ?? "th"}`;

function describe(scene) {
  // The isolates keep a right-to-left name from reordering the sentence.
  const name = (seat) => `\u2068${scene.seats[seat].name}\u2069`;
  const { play, taking } = scene;
  const cost = () => `${name(taking.seat)} ${taking.drew ? "draws" : "takes"} ${counted(taking.count, "card")}.`;
  switch (scene.kind) {
    case "deal":
      return `The cards are dealt, and ${name(scene.first)} opens.`;
    case "play": {
      const who = `${name(play.player)}${scene.seats[play.player].forfeit ? "'s stand-in" : ""}`;
      const ending = `${play.last ? " with its last cards" : ""}${play.lie ? ": a lie" : ""}.`;
      const noticed = play.noticed.length ? ` Hidden card noticed by ${play.noticed.map(name).join(", ")}.` : "";
      return `${who} claims ${claimWords(play)}${ending}${noticed}`;
    }
    case "call":
      return `${name(scene.caller)} calls Bullshit on ${name(play.player)}!${play.cards ? "" : " True or a lie?"}`;
    case "reveal":
      return `${play.lie ? "A lie!" : "It was true."} ${cost()}`;
    case "foul": {
      if (play.count === null) return `Foul! ${name(play.player)} announces the wrong ${play.foul}. ${cost()}`;
      const truth =
        play.foul === "rank" ? `when ${rankPlural(play.rank)} are due` : `for ${counted(play.cards.length, "card")}`;
      return `Foul! ${name(play.player)} announces ${claimWords(play)} ${truth}. ${cost()}`;
    }
    case "forfeit": {
      const { forfeit, problem } = scene.seats[scene.seat];
      const asked = play ? `, asked about the claim of ${name(play.player)},` : "";
      const unseen = scene.viewer === scene.seat ? " It is sent nothing more." : "";
      return `${name(scene.seat)}${asked} forfeits (${forfeit})${problem ? `: it ${problem}` : ""}.${unseen}`;
    }
    case "out":
      return `${name(scene.seat)} has no cards left.`;
    default: {
      const winners = scene.seats.flatMap(({ place }, seat) => (place === 1 ? [name(seat)] : []));
      const limit = scene.stopped ? "The turn limit is reached. " : "";
      if (!winners.length) return "Every seat forfeited, so the game is unrated.";
      return `${limit}${winners.join(" and ")} ${winners.length > 1 ? "share the win" : "wins"}.`;
    }
  }
}
