// What the leaderboard's charts need a browser for: fitting names around dots, and reading out a cell.
"use strict";

function setUpCharts() {
  const plot = document.getElementById("style-plot");
  // In order of rank, so the best get their names placed first.
  const bots = [...document.querySelectorAll("#style-plot a")];
  const mostNames = plot?.closest(".crowded") ? 10 : bots.length;
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

  const placeNames = (_, observer) => {
    if (!plot.isConnected) return observer.disconnect();
    const frame = plot.parentElement.getBoundingClientRect();
    const axis = plot.querySelector(".y-tick")?.getBoundingClientRect().right ?? frame.left;
    const dots = bots.map((bot) => bot.querySelector("circle").getBoundingClientRect());
    const taken = dots.slice(0, mostNames);
    const spots = [
      ["start", 0.7, 0.35], ["end", -0.7, 0.35], ["middle", 0, -0.8], ["middle", 0, 1.5],
      ["start", 0.3, -0.8], ["end", -0.3, -0.8], ["start", 0.3, 1.5], ["end", -0.3, 1.5],
    ];
    bots.forEach((bot, index) => {
      const name = bot.querySelector("text");
      const moveTo = ([anchor, dx, dy]) => {
        name.setAttribute("text-anchor", anchor);
        name.setAttribute("dx", `${dx}em`);
        name.setAttribute("dy", `${dy}em`);
      };
      const fits = (spot) => {
        moveTo(spot);
        const box = name.getBoundingClientRect();
        const isClear = !taken.some((other) => other !== dots[index] && overlap(box, other));
        return isClear && box.left > axis && box.right < frame.right;
      };
      const placed = index < mostNames && spots.some(fits);
      if (placed) taken.push(name.getBoundingClientRect());
      else moveTo(spots[parseFloat(name.getAttribute("x")) < 50 ? 0 : 1]);
      bot.classList.toggle("named", placed);
    });
    plot.classList.add("fitted");
  };

  if (plot) {
    // Nameless dots are painted first, under the names.
    plot.querySelector("g").after(...bots.slice(mostNames));
    new ResizeObserver(placeNames).observe(plot.parentElement);
  }

  const overview = document.getElementById("overview");
  if (overview) {
    const percents = JSON.parse(overview.dataset.percents);
    const names = [];
    for (const { cells } of document.querySelectorAll("#leaderboard tbody tr")) {
      names[cells[0].dataset.value] = `#${cells[0].textContent} ${cells[1].querySelector("a").textContent}`;
    }
    const readOut = (event) => {
      const box = overview.getBoundingClientRect();
      const cell = (part) => Math.max(0, Math.min(percents.length - 1, Math.floor(part * percents.length)));
      const row = cell((event.clientY - box.top) / box.height);
      const column = cell((event.clientX - box.left) / box.width);
      const [bot, opponent] = [row, column].map((index) => names[index]);
      const share = percents[row][column];
      const unmet = row === column ? bot : `${bot} never met ${opponent}.`;
      document.getElementById("overview-readout").textContent =
        share < 0 ? unmet : `${bot} finished ahead of ${opponent} in ${share}% of their games.`;
    };
    overview.addEventListener("pointermove", readOut);
    overview.addEventListener("pointerdown", readOut);
  }
}

setUpCharts();
// A live page says so when it has replaced its content.
document.addEventListener("refreshed", setUpCharts);
