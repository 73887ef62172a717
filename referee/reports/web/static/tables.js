// Sorts tables. A heading's data-sort is "text", or the direction in which its figures start.
"use strict";
{
  const collator = new Intl.Collator(undefined, { numeric: true });

  const figure = (cell) => {
    const value = parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(",", ""));
    return Number.isNaN(value) ? -Number.MAX_VALUE : value;
  };

  const sortBy = (table, heading) => {
    const isText = heading.dataset.sort === "text";
    const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
    const direction = reversed ?? (isText ? "ascending" : heading.dataset.sort);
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

  for (const heading of document.querySelectorAll(".sortable th[data-sort]")) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading.closest("table"), heading));
    heading.append(button);
  }
}
