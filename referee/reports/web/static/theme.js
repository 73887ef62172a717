// Light or dark follows the system until the reader chooses. Runs before the first paint, to avoid a flash.
"use strict";
{
  const root = document.documentElement;
  const isDark = () =>
    root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      // A browser may deny storage to a page on disk; the choice then lasts for this page only.
      return null;
    }
  };

  const chosen = withStorage((storage) => storage.getItem("referee-theme"));
  if (chosen) root.dataset.theme = chosen;

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    button.hidden = false;
    button.setAttribute("aria-pressed", isDark());
    button.addEventListener("click", () => {
      root.dataset.theme = isDark() ? "light" : "dark";
      button.setAttribute("aria-pressed", isDark());
      withStorage((storage) => storage.setItem("referee-theme", root.dataset.theme));
    });
  });
}
