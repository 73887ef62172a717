// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.js.
"use strict";

const { Strategy } = require("./strategy.js");

const strategy = new Strategy();

/** Passes a message to the strategy, and returns what the reply needs besides its id. */
function answer(message) {
  if (["play", "challenge", "game_end"].includes(message.type)) {
    for (const event of message.events) strategy.observe(event);
  }
  switch (message.type) {
    case "game_start":
      strategy.startGame(message);
      return {};
    case "play":
      return { cards: strategy.chooseCards(message) };
    case "challenge":
      return { call: Boolean(strategy.shouldCall(message)) };
    case "game_end":
      strategy.endGame(message);
      return {};
    default:
      return {};
  }
}

function handleLine(line) {
  if (line.trim() === "") return;
  const message = JSON.parse(line);
  const fields = answer(message);
  if (strategy.note) fields.note = strategy.note;
  strategy.note = undefined;
  // Exactly the messages with an id get a reply, whatever their type.
  if ("id" in message) process.stdout.write(JSON.stringify({ id: message.id, ...fields }) + "\n");
}

// One read may hold several lines, or only part of one.
let unfinished = "";
process.stdin.setEncoding("utf8");
process.stdin.on("data", (chunk) => {
  const lines = (unfinished + chunk).split("\n");
  unfinished = lines.pop();
  lines.forEach(handleLine);
});
process.stdin.on("end", () => handleLine(unfinished));
