// Keeps the parts of a page that are marked data-live current. Everything else works without this file.

const lastSeen = new Map();

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const opened = [...part.querySelectorAll("details[open][id]")].map((each) => each.id);
  part.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    // A gate that has closed, or has heard a decision, is another page.
    if (!fresh || fresh.dataset.open !== part.dataset.open) return location.replace(location.href);
    if (!fresh.hasAttribute("data-live")) part.removeAttribute("data-live");
    if (fresh.innerHTML !== lastSeen.get(part.id)) {
      lastSeen.set(part.id, fresh.innerHTML);
      replace(part, fresh);
    }
  }
}

async function follow() {
  let effort = 0;
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, Math.max(1500, 5 * effort)));
    if (document.hidden) continue;
    const began = performance.now();
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
    effort = Math.min(performance.now() - began, 3000);
  }
}

function countUnticked() {
  const note = document.getElementById("unticked");
  if (!note) return;
  const count = Number(note.dataset.elsewhere) + document.querySelectorAll(".calls :enabled[type=checkbox]:not(:checked)").length;
  note.textContent = count ? `${count.toLocaleString("en")} unticked, and will not be done.` : "";
}

for (const part of document.querySelectorAll("[data-live]")) lastSeen.set(part.id, part.innerHTML);
addEventListener("change", countUnticked);

// A second click would send a second decision, whose refusal would hide that the first was accepted.
addEventListener("submit", (event) => {
  if ((event.submitter?.formMethod || event.target.method) !== "post") return;
  if (document.body.ariaBusy) event.preventDefault();
  document.body.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  document.body.ariaBusy = null;
  countUnticked();
});
follow();
