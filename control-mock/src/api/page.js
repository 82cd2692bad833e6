// Keeps a page live. It fetches the page again each second and patches what has changed, in place,
// so that focus, scrolling, open rows and selected text all stay as the reader left them.
"use strict";

const EVERY = 1000;
const PATIENCE = 8000;
const main = document.querySelector("main");
const notice = Object.assign(document.createElement("div"), { id: "notice", role: "status" });
document.body.append(notice);
// keepingPlace() does that job, and the browser's own way would undo it.
document.documentElement.style.overflowAnchor = "none";

let lastAnswer = new Date();
let isPressed = false;
let pointer = null;
let clickedAt = null;
let hovered = null;
let isHeldBack = false;
let wake = () => {};

addEventListener("pointerdown", () => (isPressed = true), true);
for (const type of ["pointerup", "pointercancel", "contextmenu", "dragend", "blur"]) {
  // After the click that follows it.
  addEventListener(type, () => setTimeout(() => (isPressed = false)));
}
addEventListener("pointermove", (event) => {
  const place = [event.clientX, event.clientY];
  // A browser also reports a move when the page has scrolled under a resting mouse.
  if (`${place}` !== `${clickedAt}`) [pointer, clickedAt] = [event.pointerType === "mouse" ? place : null, null];
  isPressed &&= event.buttons !== 0;
});
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
addEventListener("keydown", () => (pointer = null));
// A row that was closed has not been kept fresh.
addEventListener("toggle", () => wake(), true);
addEventListener("visibilitychange", () => wake());

// A link to a host leads into its row. The keyboard must arrive there too.
addEventListener("click", (event) => {
  const id = event.target.closest?.("a[href^='#script-']")?.hash.slice(1);
  const target = id && document.getElementById(id);
  const row = target?.closest("details");
  if (!row) return;
  event.preventDefault();
  row.open = true;
  row.querySelector("summary").focus({ preventScroll: true });
  // The reader is now at the row, and not at whatever has come under the mouse.
  [pointer, clickedAt] = [null, [event.clientX, event.clientY]];
  // The row may have yet to get its output, and the page must be long enough to put it at the top.
  document.body.style.minHeight = `${scrollY + row.getBoundingClientRect().top + innerHeight}px`;
  row.scrollIntoView();
  if (target.matches("mark")) target.scrollIntoView({ block: "center" });
});

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function isInUse(node) {
  return isSelected(node) || node.contains(hovered) || node.contains(document.activeElement) || node.matches?.("details[open], :has(details[open])");
}

function patchText(old, fresh) {
  if (old.data === fresh.data) return;
  if (fresh.data.startsWith(old.data)) {
    old.appendData(fresh.data.slice(old.length));
  } else if (isSelected(old) || old.parentElement.closest(".ending")?.scrollTop < -1) {
    // Once output is long, its middle is dropped as it grows. That would pull it from under a reader who has scrolled back.
    isHeldBack = true;
  } else {
    old.data = fresh.data;
  }
}

function haveTheSameItems(...lists) {
  const [first, second] = lists.map((list) => [list.className, ...[...list.children].map((item) => item.id)].join());
  return first === second;
}

function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) return patchText(old, fresh);
  if (fresh.hasAttribute("data-keep")) return;
  if (old.matches(".hosts, .latest") && old.contains(hovered) && !haveTheSameItems(old, fresh)) {
    // No scrolling could keep a link under the pointer while those beside it come and go.
    for (const item of old.children) item.classList.toggle("gone", !fresh.ownerDocument.getElementById(item.id));
    isHeldBack = true;
    return;
  }
  if (old.matches(".list tbody") && old.contains(hovered) && !haveTheSameItems(old, fresh)) return patchRowsInPlace(old, fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // Such a box counts its scrolling from the end. At the end it follows the output, and elsewhere it must not.
  const isPinned = old.matches(".ending") && (old.scrollTop < -1 || isSelected(old));
  const fromTop = isPinned && old.scrollHeight + old.scrollTop;
  patchChildren(old, fresh);
  if (isPinned) old.scrollTop = fromTop - old.scrollHeight;
}

// A new row at the top would be scrolled out of sight, to keep the link under the pointer. So it goes below that link.
function patchRowsInPlace(old, fresh) {
  for (const row of [...fresh.children].reverse()) {
    const match = old.querySelector(`#${CSS.escape(row.id)}`);
    if (match) patch(match, row);
    else hovered.closest("tr").after(row);
  }
}

// Children are paired by their ids or, where they have none, by their order among those of their kind.
function keyed(parent) {
  const counts = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const name = node.id ? `${node.nodeName}#${node.id}` : node.nodeName;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name} ${counts.get(name)}`, node];
  }));
}

function patchChildren(old, fresh) {
  const [present, wanted] = [keyed(old), keyed(fresh)];
  const kept = new Set();
  for (const [key, node] of present) {
    if (wanted.has(key)) continue;
    if (isInUse(node)) {
      kept.add(node);
      isHeldBack = true;
    } else {
      node.remove();
    }
  }
  let next = old.firstChild;
  for (const [key, node] of wanted) {
    while (kept.has(next)) next = next.nextSibling;
    const match = present.get(key);
    if (match === next) next = next.nextSibling;
    // To move a node would take its focus and its scrolling.
    else if (!match || !isInUse(match)) old.insertBefore(match ?? node, next);
    if (match) patch(match, node);
  }
}

// What the reader is at, best first. A reader who is at the top and touches nothing has no place to keep.
function places() {
  const isInView = (it) => it.getBoundingClientRect().bottom > 0 && it.getBoundingClientRect().top < innerHeight;
  const selection = getSelection();
  const used = [
    hovered,
    !selection.isCollapsed && selection.anchorNode.parentElement,
    document.activeElement,
  ];
  const read = scrollY > 0 ? [1 / 4, 1 / 2, 3 / 4].map((it) => document.elementFromPoint(innerWidth / 2, innerHeight * it)) : [];
  const all = [...used, ...read].map((it) => it && (it.closest(".box, .lane") ?? it));
  return all.filter((it) => it && it !== main && main.contains(it) && isInView(it));
}

function keepingPlace(change) {
  const before = places().map((element) => [element, element.getBoundingClientRect().top]);
  change();
  const [element, top] = before.find(([element]) => element.isConnected) ?? [];
  const shift = element ? element.getBoundingClientRect().top - top : 0;
  if (Math.abs(shift) < 0.5) return;
  // A short page must grow before it can scroll, and one that is at its top cannot scroll up.
  const padding = parseFloat(document.body.style.paddingTop) || 0;
  const target = scrollY + shift - padding;
  document.body.style.paddingTop = `${Math.max(0, -target)}px`;
  document.body.style.minHeight = `${Math.max(0, target) + innerHeight}px`;
  scrollTo(scrollX, Math.max(0, target));
}

function say(text, isStale) {
  if (notice.textContent !== text) notice.textContent = text;
  document.body.classList.toggle("stale", isStale);
}

async function refresh() {
  const open = [...main.querySelectorAll("details[open][data-script]")].map((row) => row.dataset.script);
  const since = () => `This is how things stood at ${lastAnswer.toISOString().slice(11, 19)} UTC.`;
  let response, text;
  try {
    // Not location.href, which may hold the access key, and fetch refuses a URL that does.
    const url = `${location.origin}${location.pathname}?open=${open.join(".")}`;
    response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(PATIENCE) });
    text = await response.text();
  } catch {
    return say(`The server cannot be reached. ${since()}`, true);
  }
  if (response.status === 401) return say(`The key was refused. Reload the page to give another. ${since()}`, true);
  if (response.status === 404) return say(`The server no longer has this stack. ${since()}`, true);
  const fresh = new DOMParser().parseFromString(text, "text/html");
  // A proxy may answer in the server's place.
  if (!response.ok || !fresh.querySelector("main #title")) return say(`The server cannot be reached: the answer is ${response.status}. ${since()}`, true);
  if (isPressed) return;
  [lastAnswer, isHeldBack, document.title] = [new Date(), false, fresh.title];
  hovered = pointer && document.elementFromPoint(...pointer)?.closest("a, summary, .box");
  keepingPlace(() => patchChildren(main, fresh.querySelector("main")));
  const status = fresh.querySelector("h1 .badge")?.textContent;
  say(isHeldBack ? `The part that you have selected or are using is paused, and has changed since.${status ? ` The status is ${status}.` : ""}` : "", false);
}

(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout((wake = resolve), EVERY));
    if (!document.hidden) await refresh();
  }
})();
