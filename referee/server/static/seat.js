// A seat at the table. All that it knows comes from the protocol's messages to that seat.
"use strict";
{
  let table = null;
  let asked = null;
  let round = 0;
  // Just after an answer, a click was not meant for the next question.
  let hasJustAnswered = false;

  const nameOf = (seat) => (seat === table.seat ? "You" : `\u2068${table.names[seat]}\u2069`);
  const does = (seat, verb) => `${nameOf(seat)} ${verb}${seat === table.seat ? "" : "s"}`;
  const claimed = ({ count, rank }) => counted(count, rankWord(rank), rankPlural(rank));
  const taking = (seat, { taken, drew }) => `${does(seat, drew ? "draw" : "take")} ${counted(taken, "card")}.`;
  const chosenCards = () => [...byId("hand").querySelectorAll("[aria-pressed=true]")].map((button) => button.value);

  function inWords(event) {
    const { player } = event;
    const words = {
      played: () => `${does(player, "claim")} ${claimed(event)}.`,
      called: () => `${does(event.caller, "call")}: ${event.lie ? "a lie" : "it was true"}. ${taking(event.taker, event)}`,
      foul: () => `${does(player, "announce")} the wrong ${event.reason}, a foul. ${taking(player, event)}`,
      forfeit: () => `${does(player, "forfeit")} (${event.reason}).`,
      out: () => `${does(player, "run")} out of cards.`,
    };
    return words[event.type]?.();
  }

  function showPlayers(notes, acting) {
    const player = (note, seat) =>
      element("li", { class: classes(seat === acting && "acting") }, element("b", {}, nameOf(seat)), element("span", {}, note));
    byId("players").replaceChildren(...notes.map(player));
  }

  function showHand(hand, mayChoose) {
    const button = (card) => element("button", { type: "button", value: card, "aria-pressed": false }, cardElement(card));
    byId("hand").classList.toggle("large", hand.length > 21);
    byId("hand").replaceChildren(...hand.map(mayChoose ? button : (card) => cardElement(card)));
  }

  function showAnswers() {
    const count = chosenCards().length;
    const playing = asked?.type === "play";
    byId("put-down").hidden = !playing;
    byId("call").hidden = byId("pass").hidden = asked?.type !== "challenge";
    byId("announcing").hidden = !playing || table.honestCount || count < 2;
    byId("call").disabled = byId("pass").disabled = hasJustAnswered;
    if (!playing) return;
    byId("count").replaceChildren(...Array.from({ length: count }, (_, less) => element("option", {}, `${count - less}`)));
    byId("put-down").disabled = !count;
    byId("put-down").textContent = count ? `Play as ${rankPlural(asked.rank)}` : "Choose cards";
  }

  function showOutcome(event) {
    const cards = (event.cards ?? []).map((card) => cardElement(card));
    byId("outcome").replaceChildren(`Last ${event.type === "foul" ? "foul" : "call"}: ${inWords(event)}`, ...cards);
  }

  function hear(message) {
    if (message.type === "game_start") Object.assign(table, { seat: message.seat, honestCount: message.rules.honest_count });
    for (const event of message.events ?? []) {
      byId("events").prepend(element("li", {}, inWords(event), ...(event.cards ?? []).map((card) => cardElement(card))));
      if (["called", "foul"].includes(event.type)) showOutcome(event);
    }
    asked = "id" in message ? message : null;
    if (message.type === "game_end") {
      showPlayers(message.places.map(ordinal));
      showHand([]);
      const place = message.places[table.seat];
      table.result = place === 1 ? "You win!" : `You came ${ordinal(place)}.`;
      return;
    }
    const sizes = message.hand_sizes.map((size) => (size === null ? "? cards" : counted(size, "card")));
    showPlayers(sizes, message.player ?? message.first ?? message.seat);
    showHand(message.hand, message.type === "play");
    const pile = `The pile has ${counted(message.pile, "card")}.`;
    const last = message.last ? " Those are its last cards!" : "";
    const noticed = message.noticed ? " You noticed a hidden card!" : "";
    const questions = {
      play: () => `Your turn: ${rankPlural(message.rank)} are due. ${pile}`,
      challenge: () => `${does(message.player, "claim")} ${claimed(message)}.${last}${noticed} ${pile}`,
    };
    byId("question").textContent = questions[message.type]?.() ?? "The cards are dealt.";
  }

  async function follow(first) {
    const own = ++round;
    table = { id: first.table, known: 0 };
    asked = null;
    for (const id of ["players", "hand", "events", "outcome"]) byId(id).replaceChildren();
    byId("question").textContent = "The bots are taking their seats…";
    [byId("table").hidden, byId("lobby").hidden, byId("leave").hidden] = [false, true, false];
    for (let news = first; own === round; ) {
      if (news) {
        if (news.table !== table.id) news = { messages: [], closed: "You took a seat at another table." };
        table.names = news.names ?? table.names;
        table.known += news.messages.length;
        news.messages.forEach(hear);
        if (news.closed) asked = null;
        if (news.messages.length || news.closed) showAnswers();
        if (news.closed) {
          byId("question").textContent = table.result ?? news.closed[0].toUpperCase() + news.closed.slice(1);
          [byId("lobby").hidden, byId("leave").hidden] = [false, true];
          return;
        }
      }
      news = await callApi(`/api/table?known=${table.known}`).catch(async (error) => {
        if (error.status) return { table: table.id, messages: [], closed: error.message };
        await pause(2000);
      });
    }
  }

  async function answer(fields) {
    const question = asked;
    asked = null;
    byId("slip").textContent = "";
    hasJustAnswered = true;
    pause(DOUBLE_CLICK_MS).then(() => {
      hasJustAnswered = byId("call").disabled = byId("pass").disabled = false;
    });
    showAnswers();
    try {
      await callApi("/api/table/reply", { id: question.id, ...fields });
    } catch (error) {
      byId("slip").textContent = error.message;
      asked ??= question;
      showAnswers();
    }
  }

  byId("hand").addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    button?.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    showAnswers();
  });
  byId("put-down").addEventListener("click", () => answer({ cards: chosenCards(), count: Number(byId("count").value) }));
  byId("call").addEventListener("click", () => answer({ call: true }));
  byId("pass").addEventListener("click", () => answer({ call: false }));
  byId("leave").addEventListener("click", () => {
    if (confirm("Leave this game? You cannot come back to it.")) callApi("/api/table/leave", {});
  });
  document.addEventListener("sent", ({ detail }) => follow(detail));
  // A reload finds the game where it was.
  if (byId("table").dataset.open) follow({ table: byId("table").dataset.open, messages: [] });
}
