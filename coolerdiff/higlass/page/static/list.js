// The list beside the maps.

import { thousands } from "./genome.js";
import { debounce } from "./maps.js";
import { goTo } from "./place.js";
import { ask } from "./server.js";

const TYPING_MS = 200;
const form = document.querySelector("#places form");
const list = document.querySelector("#places ol");
const [count, more] = ["count", "more"].map((id) => document.getElementById(id));
let latest = 0;

function entry(place) {
  const [item, button, detail] = ["li", "button", "small"].map((tag) => document.createElement(tag));
  detail.append(place.detail);
  button.append(place.label, detail);
  button.className = ["loss", "", "gain"][place.sign + 1];
  button.addEventListener("click", () => {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    goTo(place);
  });
  item.append(button);
  return item;
}

async function fill(first = 0) {
  const turn = ++latest;
  const choice = Object.fromEntries(new FormData(form));
  try {
    const { all, fitting, places } = await ask("list", { ...choice, first });
    if (turn !== latest) return;
    if (!first) list.replaceChildren();
    list.append(...places.map(entry));
    const shown = list.children.length;
    const filtered = fitting < all ? ` that fit, among ${thousands(all)}` : "";
    count.value = all ? `${thousands(shown)} of ${thousands(fitting)}${filtered}` : "Nothing was called.";
    more.hidden = shown >= fitting;
    sessionStorage.choice = JSON.stringify(choice);
  } catch (error) {
    count.value = error.message;
  }
}

export function connectList() {
  const names = form.elements.name;
  if (!names.length) return;
  const before = JSON.parse(sessionStorage.choice ?? "{}");
  if ([...names].some(({ value }) => value === before.name)) {
    for (const [name, value] of Object.entries(before)) form.elements[name].value = value;
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", debounce(fill, TYPING_MS));
  more.addEventListener("click", () => fill(list.children.length));
  fill();
}
