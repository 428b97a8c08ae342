// Keys, the theme, and live updates. Every page can be read without this.
"use strict";

const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(selector)];

if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  // Going back to the system's choice means following it again.
  if (next === system) localStorage.removeItem("theme");
  else localStorage.theme = next;
}

function toggleFolds(folds) {
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
}

function step(by) {
  const stops = all("[data-stop]:is([href], [tabindex])").filter((stop) => stop.checkVisibility());
  const current = stops.indexOf(document.activeElement.closest("[data-stop]"));
  const next = current < 0 ? stops.find((stop) => stop.getBoundingClientRect().top > 0) : stops[current + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) switchTheme();
  if (target.closest("#unfold")) toggleFolds(all(".conversation details"));
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  // Some keyboards need AltGr or Option for brackets.
  if (event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(key))) return;
  if (target.matches("input")) return key === "Escape" && target.blur();
  const control = all("[data-key]").find((control) => control.dataset.key === key);
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "Enter" && target.matches(".step")) toggleFolds([...target.querySelectorAll("details")]);
  else if (control?.matches("input")) control.select();
  else if (control) control.click();
  else return;
  event.preventDefault();
});

const kind = (node) => `${node.nodeName} ${node.id} ${node.classList?.[0]}`;

// Makes `shown` say what `fresh` does, and keeps what the reader has unfolded, typed, selected or focused.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.TEXT_NODE) return void (shown.data = fresh.data);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
  const unmatched = [...shown.childNodes];
  for (const node of [...fresh.childNodes]) {
    const at = unmatched.findIndex((old) => kind(old) === kind(node));
    if (at < 0) {
      shown.insertBefore(node, unmatched[0] ?? null);
    } else {
      unmatched.splice(0, at).forEach((old) => old.remove());
      patch(unmatched.shift(), node);
    }
  }
  unmatched.forEach((old) => old.remove());
}

async function follow() {
  const [main, pulse] = [document.querySelector("main"), document.getElementById("pulse")];
  const say = (state) => pulse.className === state || Object.assign(pulse, { className: state, textContent: state });
  let took = 0;
  if (main.hasAttribute("data-live")) say("live");
  while (main.hasAttribute("data-live")) {
    // A page that is dear to make is asked for less often.
    await new Promise((wake) => setTimeout(wake, Math.min(Math.max(1000, 5 * took), 30000)));
    if (document.hidden) continue;
    const began = performance.now();
    try {
      const response = await fetch(location.href);
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const isFollowing = main.querySelector(".working") && scrollY > 0 && scrollY + innerHeight > root.scrollHeight - 40;
      patch(main, page.querySelector("main"));
      if (isFollowing) scrollTo(0, root.scrollHeight);
      say("live");
    } catch {
      say("offline");
    }
    took = performance.now() - began;
  }
  say("");
}

addEventListener("DOMContentLoaded", follow);
