// Talks to the referee: one JSON object a line, in and out. Your bot's ideas go in strategy.ts.

import { createInterface } from "node:readline";
import type { Message } from "./protocol.ts";
import { Strategy } from "./strategy.ts";

const strategy = new Strategy();

/** Passes a message to the strategy, and returns what the reply needs besides its id. */
function answer(message: Message): object {
  if (message.type === "play" || message.type === "challenge" || message.type === "game_end") {
    for (const event of message.events) strategy.observe(event);
  }
  if (message.type === "play") return { cards: strategy.chooseCards(message) };
  if (message.type === "challenge") return { call: strategy.shouldCall(message) };
  if (message.type === "game_start") strategy.startGame(message);
  if (message.type === "game_end") strategy.endGame(message);
  return {};
}

createInterface({ input: process.stdin }).on("line", (line: string) => {
  if (line.trim() === "") return;
  const message: Message = JSON.parse(line);
  const fields = answer(message);
  const speaker: object & { note?: string } = strategy;
  if (speaker.note) Object.assign(fields, { note: speaker.note });
  speaker.note = undefined;
  // Exactly the messages with an id get a reply, whatever their type.
  if (message.id !== undefined) console.log(JSON.stringify({ id: message.id, ...fields }));
});
