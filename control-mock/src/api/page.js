// Keeps a page live: fetches it again each second, and swaps in its content if that has changed.
let shown = "";

async function refresh() {
  // A selection would be lost, and people copy error texts from here.
  if (document.hidden || !getSelection().isCollapsed) return;
  // Not location.href, which may hold the access key, and fetch refuses a URL that does.
  const response = await fetch(location.origin + location.pathname);
  const text = await response.text();
  if (!response.ok || text === shown) return;
  shown = text;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  for (const open of document.querySelectorAll("details[open]")) {
    fresh.getElementById(open.id)?.setAttribute("open", "");
  }
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
}

async function loop() {
  // The server may be restarting; the next turn tries again.
  await refresh().catch(() => {});
  setTimeout(loop, 1000);
}

setTimeout(loop, 1000);
