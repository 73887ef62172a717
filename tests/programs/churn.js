// Allocates 128 MiB for each request, keeps only the latest 32 MiB, and logs the running total.
const kept = [];
let mebibytes = 0;
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.id === undefined) return;
  for (let i = 0; i < 128; i++) kept[mebibytes++ % 32] = new Array(131072).fill(0.5);
  console.error(mebibytes);
  console.log(JSON.stringify({ id: message.id, cards: (message.hand || []).slice(0, 1), call: false }));
});
