// Keeps a page up to date by asking for it again, and shows times in the viewer's zone.
"use strict";

function localTime(time) {
  const style = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  return new Date(time).toLocaleString(undefined, style);
}

{
  const place = location.pathname.match(/^\/results\/(\w+)\/(index\.html)?/);
  const isStandings = Boolean(place?.[2]);
  const parts = (page) => [...page.querySelectorAll(isStandings ? "main" : "[data-live]")];
  // As the server sent each part, before any script changed it.
  const sent = new Map(isStandings ? [] : parts(document).map((part) => [part.id, part.outerHTML]));
  const { viewer } = document.body.dataset;
  let shownResults;
  let timer;

  function showTimes() {
    for (const time of document.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
  }

  function swap(part) {
    const old = document.getElementById(part.id);
    // Not from under somebody who is choosing, typing or copying.
    const inUse = document.activeElement.matches("select, input, textarea") ? document.activeElement : null;
    const selected = getSelection().isCollapsed ? null : getSelection().anchorNode;
    if (!old || sent.get(part.id) === part.outerHTML || old.contains(inUse) || old.contains(selected)) return false;
    if (old.querySelector("[aria-busy]")) return false;
    sent.set(part.id, part.outerHTML);
    const alike = (node) => node.id && old.querySelector(`#${CSS.escape(node.id)}`);
    for (const details of part.querySelectorAll("details")) details.open = alike(details)?.open ?? details.open;
    const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    const focusable = (within) => [...within.querySelectorAll("a, button, summary")];
    const focused = old.contains(document.activeElement) && document.activeElement.textContent;
    old.replaceWith(part);
    part.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
    if (isStandings || part.querySelector("[data-filters]")) document.dispatchEvent(new Event("refreshed"));
    focusable(part).find((node) => node.textContent === focused)?.focus({ preventScroll: true });
    return true;
  }

  async function update() {
    const response = await fetch(location.pathname).catch(() => null);
    document.getElementById("offline").hidden = Boolean(response) && response.status < 500;
    if (!response || response.status >= 500) return;
    // This page is no longer for whoever is signed in, and the page that takes its place says why.
    if (!response.ok || (viewer && viewer !== response.headers.get("X-Viewer"))) return location.reload();
    const results = response.headers.get("X-Standings");
    if (response.redirected || (shownResults && results !== shownResults)) return location.assign("/standings");
    shownResults = results;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (parts(page).filter(swap).length) showTimes();
  }

  async function refresh() {
    clearTimeout(timer);
    // If the answer breaks off, the next try will tell.
    if (!document.hidden) await update().catch(() => {});
    clearTimeout(timer);
    timer = setTimeout(refresh, document.querySelector("[data-busy]") ? 700 : 2500);
  }

  showTimes();
  if ((parts(document).length || viewer) && !("ownRefresh" in document.body.dataset)) {
    document.addEventListener("settled", refresh);
    document.addEventListener("visibilitychange", refresh);
    // The Back button may show a page from before a sign-out.
    addEventListener("pageshow", refresh);
  }
}
