// Sorts tables. A heading's data-sort is "text", or the direction in which its figures start.
"use strict";
{
  const collator = new Intl.Collator(undefined, { numeric: true });

  const figure = (cell) => {
    const value = parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(",", ""));
    return Number.isNaN(value) ? -Number.MAX_VALUE : value;
  };

  // By the id of a table: the column and direction that the reader chose.
  const chosen = new Map();

  const nextDirection = (heading) => {
    const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
    return reversed ?? (heading.dataset.sort === "text" ? "ascending" : heading.dataset.sort);
  };

  const sortBy = (heading, direction) => {
    const table = heading.closest("table");
    const isText = heading.dataset.sort === "text";
    chosen.set(table.id, [heading.cellIndex, direction]);
    const sign = direction === "ascending" ? 1 : -1;
    const keyed = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isText ? cell.textContent.trim() : figure(cell) };
    });
    keyed.sort((a, b) => sign * (isText ? collator.compare(a.key, b.key) : a.key - b.key));
    table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction);
  };

  const setUp = () => {
    for (const heading of document.querySelectorAll(".sortable th[data-sort]")) {
      const button = document.createElement("button");
      button.type = "button";
      button.append(...heading.childNodes);
      button.addEventListener("click", () => sortBy(heading, nextDirection(heading)));
      heading.append(button);
      const [column, direction] = chosen.get(heading.closest("table").id) ?? [];
      if (column === heading.cellIndex) sortBy(heading, direction);
    }
  };
  setUp();
  // A live page says so when it has replaced its content.
  document.addEventListener("refreshed", setUp);
}
