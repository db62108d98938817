// Keeps the parts marked data-live current, and copies commands. The pages work without it.
const EVERY = 5000;

function swapIn(page) {
  const selection = getSelection();
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = page.getElementById(part.id);
    if (!next) return location.reload();
    const inUse = !selection.isCollapsed && part.contains(selection.anchorNode);
    // Compared with what was served, since an opened <details> or a "Copied" changes the part itself.
    if (inUse || next.innerHTML === served.get(part.id)) continue;
    served.set(part.id, next.innerHTML);
    part.replaceChildren(...next.childNodes);
  }
}

async function refresh() {
  if (!document.hidden) {
    let page;
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(90000) });
      page = new DOMParser().parseFromString(await reply.text(), "text/html");
    } catch {}
    const ours = page?.getElementById("unreachable");
    document.getElementById("unreachable").hidden = Boolean(ours);
    if (ours) swapIn(page);
  }
  setTimeout(refresh, EVERY);
}

const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
if (served.size) setTimeout(refresh, EVERY);

// navigator.clipboard needs HTTPS, which a port-forward or an internal address seldom has.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".command button")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// After Back, a browser shows what was last typed, beside the list of before.
addEventListener("pageshow", () => document.querySelector("form")?.reset());
