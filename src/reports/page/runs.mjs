// The list of runs. The address holds its filter and the run that was opened last.
/* global addEventListener, history, location */
import { byId, keyOfPattern, make, redraw } from "./elements.mjs";
import { isWaiting, runElement } from "./run.mjs";
import { amount, counted } from "./words.mjs";

const RUNS_AT_A_TIME = 20;
const MOST_ASKED = 50;

// By id: the run, all its text (to search, and to tell a change) and its element.
const entries = new Map();
let latest = { runs: [] };
let mostShown = RUNS_AT_A_TIME;
// On a service's page: asks it for runs, and how far back each filter's pages have come.
let askService = null;
const readUpTo = new Map();

const address = () => new URLSearchParams(location.hash.slice(1));
const chosenPattern = () => latest.overall?.failure_patterns.find((pattern) => keyOfPattern(pattern) === address().get("pattern"));
const textsOf = (value) => (typeof value === "object" ? Object.values(value).flatMap(textsOf) : [value]);
const askByIds = (ids) => (askService && ids.length ? askService(ids.slice(0, MOST_ASKED).map((id) => ["run", id])) : []);

function setAddress(name, value) {
  const parts = address();
  if (value) parts.set(name, value);
  else parts.delete(name);
  if (`${parts}` !== `${address()}`) history.pushState(null, "", `#${parts}`);
}

function take(runs) {
  for (const run of runs) {
    const [old, text] = [entries.get(run.id), textsOf(run).join("\n").toLowerCase()];
    // A long text is cut anew as runs come. That is no reason to replace one that is being read.
    const isRead = old?.element?.open && JSON.stringify(old.run.review) === JSON.stringify(run.review);
    if (old?.text !== text && !isRead) entries.set(run.id, { run, text });
  }
}

function elementOf(entry) {
  if (entry.element) return entry.element;
  const element = runElement(entry.run);
  element.firstChild.addEventListener("click", () => {
    if (!element.open || address().get("run") === entry.run.id) setAddress("run", element.open ? "" : entry.run.id);
  });
  return (entry.element = element);
}

function drawNotes(found, pattern) {
  const [wanted, runsInAll] = [address().get("run"), latest.overall?.runs ?? 0];
  const notes = [
    wanted && !entries.has(wanted) && `The run ${wanted} is not here.`,
    (pattern || found < entries.size) && `${amount(found)} found${pattern ? ` with "${pattern.message}"` : ""}.`,
    entries.size < runsInAll && `This page holds ${amount(entries.size)} of ${counted(runsInAll, "run")}${askService ? "" : "; patchvet report RUN shows any"}.`,
  ].filter(Boolean).join(" ");
  if (byId("run-count").firstChild?.textContent === notes) return;
  byId("run-count").replaceChildren(notes, pattern ? Object.assign(make("a", " Show all"), { href: "#all" }) : "");
}

function drawRuns() {
  const [words, outcome, pattern] = [byId("search").value.toLowerCase().split(/\s+/), byId("outcome").value, chosenPattern()];
  const fits = ({ run, text }) =>
    (outcome === "WAITING" ? isWaiting(run) : !outcome || run.outcome === outcome) &&
    (!pattern || pattern.runs.includes(run.id)) &&
    words.every((word) => text.includes(word));
  const all = [...entries.values()].sort((a, b) => b.run.time - a.run.time);
  const found = all.filter(fits);
  const first = new Set(found.slice(0, mostShown));
  const isPinned = (entry) => entry.run.id === address().get("run") || (entry.element?.open && fits(entry));
  redraw(byId("run-list"), all.filter((entry) => first.has(entry) || isPinned(entry)).map(elementOf));

  byId("more").hidden = found.length <= mostShown && !(askService && !pattern && readUpTo.get(outcome) !== 0 && all.length >= RUNS_AT_A_TIME);
  byId("runs").hidden = entries.size === 0;
  byId("run-filters").hidden = entries.size < 2;
  const waiting = all.filter(({ run }) => isWaiting(run)).length;
  Object.assign(byId("waiting"), { hidden: waiting === 0, textContent: `${counted(waiting, "run")} waiting for a decision` });
  drawNotes(found.length, pattern);
}

async function readOlder() {
  const outcome = byId("outcome").value;
  const until = readUpTo.get(outcome);
  if (!askService || until === 0) return;
  const runs = await askService({ ...(outcome && { outcome }), ...(until && { until: new Date(until * 1000 + 1).toJSON() }) });
  const oldest = runs.at(-1)?.time;
  readUpTo.set(outcome, runs.length < MOST_ASKED || oldest === until ? 0 : oldest);
  take(runs);
}

export function openRun(id) {
  const element = entries.get(id)?.element;
  if (!element) return;
  element.open = true;
  element.firstChild.focus();
}

export async function followAddress() {
  const [wanted, outcome] = [address().get("run"), address().get("outcome") ?? ""];
  byId("outcome").value = outcome;
  take(await askByIds([wanted, ...(chosenPattern()?.runs ?? [])].filter((id) => id && !entries.has(id))));
  if (outcome && !readUpTo.has(outcome)) await readOlder();
  drawRuns();
  if (wanted) openRun(wanted);
  else if (outcome || chosenPattern()) byId("runs").scrollIntoView();
}

export async function showRuns(report, ask) {
  [latest, askService] = [report, ask];
  take(report.runs);
  if (!readUpTo.has("") && report.recent?.length) readUpTo.set("", report.recent.length < report.overall.runs ? report.recent.at(-1).time : 0);
  drawRuns();
  // The report has the runs that wait. One that has left it may have had its decision.
  const held = new Set(report.runs.map((run) => run.id));
  const decided = await askByIds([...entries.keys()].filter((id) => isWaiting(entries.get(id).run) && !held.has(id)));
  take(decided);
  if (decided.length) drawRuns();
}

addEventListener("hashchange", followAddress);
// A second click on one link changes no address.
addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && followAddress());

byId("search").addEventListener("input", () => {
  mostShown = RUNS_AT_A_TIME;
  drawRuns();
});

byId("outcome").addEventListener("input", () => {
  mostShown = RUNS_AT_A_TIME;
  history.pushState(null, "", `#${new URLSearchParams(byId("outcome").value ? { outcome: byId("outcome").value } : {})}`);
  followAddress();
});

byId("more").addEventListener("click", async () => {
  const firstNew = byId("run-list").children.length;
  mostShown += RUNS_AT_A_TIME;
  await readOlder();
  drawRuns();
  byId("run-list").children[firstNew]?.firstChild.focus();
});
