// A fix that has been begun moves out of the parts that refresh. Its first step changes the cluster, after
// which the exporter offers other fixes or none, while the remaining steps are still needed.
const begun = byId("begun");
const STORED_AS = `begun:${location.pathname}`;
const NO_LONGER_STUCK = ["recovering", "recovered", "deleted", "ended"];

// Begun fixes are stored for this tab, so that they outlast a reload and a visit to the runbook.
function save() {
  try {
    sessionStorage.setItem(STORED_AS, begun.innerHTML);
  } catch {} // Storage may be switched off.
}

function dropWhatIsDone() {
  for (const done of begun.querySelectorAll("[data-done]")) done.remove();
}

function restore() {
  try {
    begun.innerHTML = sessionStorage.getItem(STORED_AS) ?? "";
  } catch {}
  dropWhatIsDone();
  for (const button of begun.querySelectorAll(".command button")) button.textContent = "Copy";
}

function begin(fix) {
  if (!fix.closest("#fixes")) return;
  const [focused, top] = [document.activeElement, fix.getBoundingClientRect().top];
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  const frame = byId("frame").content.firstElementChild.cloneNode(true);
  frame.querySelector("time").textContent = new Date().toLocaleTimeString([], { timeStyle: "short" });
  frame.querySelector("summary").after(fix);
  frame.querySelector(".dismiss").ariaLabel = `Dismiss: ${fix.dataset.key}`;
  begun.append(frame);
  show();
  // Moving an element drops its focus and selection. Restore both, and keep the fix under the pointer.
  focused.focus({ preventScroll: true });
  if (!isCollapsed) getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  scrollBy(0, fix.getBoundingClientRect().top - top);
}

function mark(step, name, on) {
  step.toggleAttribute(name, on);
  begin(step.closest(".fix"));
  save();
}

// A step that was copied may not have been run, so the fix is only folded, and only once it has worked.
function foldIfDone(frame, state) {
  const isLeft = frame.querySelector("li:not([data-copied], [data-ticked])");
  if (isLeft || !NO_LONGER_STUCK.includes(state) || frame.hasAttribute("data-done")) return;
  if (frame.contains(document.activeElement)) frame.querySelector("summary").focus({ preventScroll: true });
  frame.open = false;
  frame.toggleAttribute("data-done", true);
  save();
}

// The exporter offers a begun fix's remaining steps as a new fix, numbered differently.
function repeatsWhatIsBegun(fix) {
  const steps = (each) => [...each.querySelectorAll("li")].map((step) => step.querySelector("pre")?.textContent);
  return [...begun.querySelectorAll(".fix")].some(
    (own) => own.dataset.key === fix.dataset.key || steps(fix).every((step) => step && steps(own).includes(step)),
  );
}

if (begun) {
  document.addEventListener("beforeshow", ({ detail: page }) => {
    const { state } = page.getElementById("answer").dataset;
    if (state === "stuck") dropWhatIsDone();
    for (const fix of page.querySelectorAll("#fixes .fix")) if (repeatsWhatIsBegun(fix)) fix.remove();
    const isSelected = !getSelection().isCollapsed && getSelection().containsNode(begun, true);
    if (!isSelected) for (const frame of begun.children) foldIfDone(frame, state);
  });

  // Fires for the button and the keyboard. The fix moves only after the browser has copied the selected text.
  document.addEventListener("copy", () => {
    const commands = [...document.querySelectorAll(".fix pre")];
    const copied = commands.filter((command) => getSelection().containsNode(command.firstChild, true));
    if (copied.length === 1) setTimeout(mark, 0, copied[0].closest("li"), "data-copied", true);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches(".fix input")) return;
    target.defaultChecked = target.checked;
    mark(target.closest("li"), "data-ticked", target.checked);
  });

  begun.addEventListener("click", ({ target }) => {
    if (!target.matches(".dismiss")) return;
    target.closest("details").remove();
    save();
    show();
    document.querySelector("main").focus({ preventScroll: true });
  });

  restore();
  show();
}
