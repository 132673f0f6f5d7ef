// The parts that the page is built of. A string only ever becomes a text node, never markup.
/* global document, getSelection, scrollBy, scrollY */
import { intervalOf, known, percent, spelled, valueOf } from "./words.mjs";

export const byId = (id) => document.getElementById(id);

// `kind` is a tag with its classes: "p.note". Children that are false or missing are left out.
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

// What has a key keeps its focus, and stays open, when the page is drawn again.
export function keyed(element, key) {
  element.dataset.key = key;
  return element;
}

// A child that is there already is not moved, so it keeps its selection and scrolling.
export function redraw(container, children) {
  const withKeys = () => [...container.querySelectorAll("[data-key]")];
  const isOpen = (element) => element.tagName === "SUMMARY" && element.parentElement.open;
  const focused = document.activeElement;
  const before = new Map(withKeys().map((old) => [old.dataset.key, { open: isOpen(old), left: old.scrollLeft, top: old.scrollTop }]));
  const wanted = children.filter(Boolean);
  for (const old of [...container.children]) if (!wanted.includes(old)) old.remove();
  wanted.forEach((child, i) => container.children[i] === child || container.insertBefore(child, container.children[i] ?? null));
  for (const element of withKeys()) {
    const { open, left = 0, top = 0 } = before.get(element.dataset.key) ?? {};
    if (open) element.parentElement.open = true;
    if (left || top) element.scrollTo(left, top);
    if (element.dataset.key === focused?.dataset.key && element !== focused) element.focus({ preventScroll: true });
  }
}

export const holdsSelection = (element) => !getSelection().isCollapsed && getSelection().containsNode(element, true);

// What the reader is looking at stays where it is on the screen, whatever `change` adds above it.
export function keepingPlace(change) {
  const anchor = [...document.querySelectorAll(".run[open]"), ...document.querySelectorAll("#live, #figures, .run")].find((one) => {
    const { top, bottom } = one.getBoundingClientRect();
    return bottom > 0 && top < document.documentElement.clientHeight;
  });
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (anchor?.isConnected && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

export function card({ title, note, control, wide }, ...children) {
  const head = make("div.card-head", make("h2", title), control);
  return make(wide ? "section.card.wide" : "section.card", head, note && make("p.note", note), ...children);
}

export const tile = (name, value, note) =>
  make("div.tile", make("div.name", name), make("div.value", value), make("p.note", note));

// A heading that starts with ">" aligns its column to the right, and one with "~" lets it wrap.
export function table(name, headings, rows) {
  const style = (column) => ({ ">": ".right", "~": ".wrap" })[headings[column][0]] ?? "";
  const head = make("tr", headings.map((text, i) => make(`th${style(i)}`, text.replace(/^[>~]/, ""))));
  const body = rows.map((cells) => make("tr", cells.map((cell, i) => make(`td${style(i)}`, cell))));
  const frame = make("div.scroll", make("table", make("thead", head), make("tbody", body)));
  return Object.assign(keyed(frame, `table ${name}`), { tabIndex: 0, role: "group", ariaLabel: name });
}

// Buttons of which one is pressed.
export function choices(name, options, chosen, choose) {
  const buttons = options.map((option) => {
    const button = keyed(make("button", option), `${name} ${option}`);
    return Object.assign(button, { ariaPressed: String(option === chosen), onclick: () => choose(option) });
  });
  return Object.assign(make("div.choices", buttons), { role: "group", ariaLabel: name });
}

export function badge(state, failure) {
  const hasReason = failure && failure !== "NONE" && failure !== "UNSPECIFIED";
  const element = make("span.badge", spelled(state), hasReason && `: ${spelled(failure).toLowerCase()}`);
  if (/^[A-Z_]+$/.test(state)) element.classList.add(state);
  return element;
}

export const withInterval = (estimate, unit) => [valueOf(estimate, unit), make("span.note", intervalOf(estimate, unit))];

// A rate and its interval, in words and on a track from 0 to 100%.
export function rateBar(estimate) {
  if (!known(estimate)) return "–";
  const [span, mark] = [make("span.span"), make("span.mark")];
  Object.assign(span.style, { left: percent(estimate.low), width: percent(estimate.high - estimate.low) });
  mark.style.left = percent(estimate.value);
  return [make("span.range", span, mark), ...withInterval(estimate, percent)];
}

export const runLink = (id, text = id) => Object.assign(make("a", text), { href: `#run=${encodeURIComponent(id)}` });
export const patternLink = (key, text) => Object.assign(make("a", text), { href: `#pattern=${encodeURIComponent(key)}` });
export const keyOfPattern = ({ failure, message }) => `${failure} ${message}`;
