// Keeps the parts marked data-live current, and copies commands. The pages work without it.
const EVERY = 5000;
const LATE_AFTER = 10000;
const LONGEST_REQUEST = 90000;

const byId = (id) => document.getElementById(id);
const liveParts = (page) => [...page.querySelectorAll("[data-live]")];

let latest = document.cloneNode(true);
let answeredAt = Date.now();
let asking = false;

function age(since) {
  const seconds = Math.round((Date.now() - since) / 1000);
  if (seconds < 60) return `${seconds}s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

// Links and keyed elements are never reused for something else, so focus cannot move to another command.
function identity(node) {
  return [node.nodeName, node.id, node.dataset?.key, node.getAttribute?.("href")].join();
}

// Changes only what differs. A node that stays keeps its focus and its selection.
function patch(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
  const wantedChildren = [...wanted.childNodes];
  const identities = wantedChildren.map(identity);
  let child = node.firstChild;
  wantedChildren.forEach((next, position) => {
    while (child && !identities.includes(identity(child), position)) child = removed(child);
    if (child && identity(child) === identities[position]) {
      patch(child, next);
      child = child.nextSibling;
    } else {
      node.insertBefore(next.cloneNode(true), child);
    }
  });
  while (child) child = removed(child);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// Removes the white space between blocks. `patch` would mismatch those text nodes as blocks come and go.
function tidy(part) {
  for (const block of [part, ...part.querySelectorAll("article, section, ul, ol, dl, table, tbody, nav")]) {
    for (const node of [...block.childNodes]) if (node.data?.trim() === "") node.remove();
  }
  return part;
}

function show() {
  const page = latest.cloneNode(true);
  document.dispatchEvent(new CustomEvent("beforeshow", { detail: page }));
  const changes = liveParts(page)
    .map((wanted) => [byId(wanted.id), tidy(wanted)])
    .filter(([part, wanted]) => !part.isEqualNode(wanted));
  const selection = getSelection();
  const isSelected = (part) => !selection.isCollapsed && selection.containsNode(part, true);
  // While text is selected, every part but the warning pauses, or the parts would contradict each other.
  const paused = changes.some(([part]) => isSelected(part));
  byId("paused").hidden = !paused;
  const focused = document.activeElement;
  const home = focused.closest("[data-live]");
  for (const [part, wanted] of changes) {
    if (!paused || (part.id === "warning" && !isSelected(part))) patch(part, wanted);
  }
  if (home && !focused.isConnected) {
    const sameLink = [...home.querySelectorAll("a")].find((link) => link.href === focused.href);
    (sameLink ?? document.querySelector("main")).focus({ preventScroll: true });
  }
}

function warn(trouble) {
  byId("unreachable").hidden = !trouble;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
  byId("updated").textContent = age(answeredAt);
}

async function refresh() {
  if (asking || document.hidden) return;
  asking = true;
  const silent = "The exporter does not answer.";
  const late = setTimeout(warn, LATE_AFTER, silent);
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(LONGEST_REQUEST) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.getElementById("unreachable")) return warn(silent); // A proxy answered.
    if (reply.redirected) return location.replace(reply.url);
    if (page.getElementById("syncing") && !byId("syncing")) return warn("The exporter has no data yet.");
    if (liveParts(page).some((part) => !byId(part.id))) return location.reload();
    [latest, answeredAt] = [page, Date.now()];
    warn("");
    show();
  } catch {
    warn(silent);
  } finally {
    clearTimeout(late);
    asking = false;
  }
}

if (liveParts(document).map(tidy).length) {
  setInterval(refresh, EVERY);
  setInterval(() => warn(byId("trouble").textContent), 1000);
  document.addEventListener("visibilitychange", refresh);
  document.addEventListener("selectionchange", () => byId("paused").hidden || show());
}

// navigator.clipboard needs HTTPS, which a port-forward or an internal address seldom has.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".command button")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// After Back, a browser restores the last text typed into the form, which may not match the list shown.
addEventListener("pageshow", () => document.querySelector("form")?.reset());

