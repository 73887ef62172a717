// Filters a table by the names and notes in its rows, whatever their case, accents and punctuation.
// "bot 7" finds Bot_07 but not Bot_17, "ann bob" finds rows with both, and a name in quotes finds only itself.
"use strict";
{
  const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  const isNumber = (word) => /^\d/.test(word);
  const wordsOf = (text) => (plain(text).match(/\d+|\p{L}+|[^\s\p{P}]/gu) ?? []).map((word) => word.replace(/^0+\B/, ""));
  const fits = (word, wanted) => (isNumber(wanted) ? word === wanted : word?.includes(wanted));
  const holds = (words, phrase) => words.some((_, start) => phrase.every((wanted, n) => fits(words[start + n], wanted)));

  // Takes the longest phrase that some row has, and goes on with the rest. A number stays with the word before it.
  const narrowed = (rows, words) => {
    for (let length = words.length; length > 0; length -= 1) {
      if (isNumber(words[length] ?? "")) continue;
      const phrase = words.slice(0, length);
      const found = rows.filter(({ terms }) => terms.some((term) => holds(term, phrase)));
      if (found.length) return narrowed(found, words.slice(length));
    }
    return words.length ? [] : rows;
  };

  const setUp = () => {
    for (const box of document.querySelectorAll("[data-filters]")) {
      const rows = [...document.getElementById(box.dataset.filters).tBodies[0].rows].map((row) => {
        const texts = [...row.querySelectorAll("th a, bdi, small")].map((node) => node.textContent);
        return { row, texts, terms: texts.map(wordsOf) };
      });
      const filter = () => {
        const quoted = /^"(.+)"$/.exec(box.value)?.[1];
        const found = new Set(quoted ? rows.filter(({ texts }) => texts.includes(quoted)) : narrowed(rows, wordsOf(box.value)));
        for (const each of rows) each.row.hidden = !found.has(each);
        const count = found.size ? `${found.size} of ${rows.length}` : `Nothing matches “${box.value}”.`;
        box.nextElementSibling.textContent = box.value ? count : "";
      };
      box.addEventListener("input", () => {
        filter();
        // For coming back to this page.
        history.replaceState({ find: box.value }, "");
      });
      box.value = history.state?.find ?? new URLSearchParams(location.search).get("find") ?? "";
      box.hidden = false;
      filter();
    }
  };
  setUp();
  // A live page says so when it has replaced its content.
  document.addEventListener("refreshed", setUp);
}
