// The page of a running service: its token, its polling, its queue and its jobs.
/* global document, history, location, sessionStorage */
import { badge, byId, card, make, runLink, table, tile } from "./elements.mjs";
import { amount, duration } from "./words.mjs";

const POLL_MS = 3000;
const PATIENCE_MS = 20000;
const TOKEN_KEY = "patchvet-token";

let token = "";

function progressOf({ stage, done, total }) {
  return [total > 0 && Object.assign(make("progress"), { max: total, value: done }), stage, total > 0 && ` ${done}/${total}`];
}

export function liveCards({ gauges, jobs }) {
  const rows = jobs.map((job) => [
    badge(job.outcome || job.state),
    make("code", job.run_id ? runLink(job.run_id, job.id) : job.id),
    job.repo,
    job.title,
    job.lane,
    progressOf(job),
    job.seconds > 0 && duration(job.seconds),
  ]);
  const headings = ["State", "Job", "Repository", "~What", "Lane", "Stage", ">Time"];
  return [
    gauges.length > 0 && make("div.tiles", gauges.map(({ name, value, note }) => tile(name, amount(value), note))),
    card({ title: "Jobs", wide: true }, rows.length ? table("Jobs", headings, rows) : make("p.note", "There is none yet.")),
  ];
}

// Screen readers announce each change, so the text stays the same while all is well.
function say(text, trouble = false) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("trouble", trouble);
}

// The token lasts as long as the tab. Where the browser forbids storage, as long as the page.
function rememberedToken(given) {
  try {
    if (given !== undefined) sessionStorage.setItem(TOKEN_KEY, given);
    return sessionStorage.getItem(TOKEN_KEY) ?? "";
  } catch {
    return given ?? "";
  }
}

function tokenFromAddress() {
  const written = /^#token=(.+)/.exec(location.hash)?.[1];
  if (written === undefined) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  return new URLSearchParams(`token=${written.replaceAll("+", "%2B")}`).get("token");
}

function askForToken() {
  byId("sign-in").hidden = false;
  byId("token").focus();
  return new Promise((resolve) => {
    byId("sign-in").onsubmit = (event) => {
      event.preventDefault();
      resolve(byId("token").value.trim());
      Object.assign(byId("sign-in"), { hidden: true }).reset();
    };
  });
}

// Null if the token is refused.
async function fetchDashboard(url) {
  if (/[^\x20-\x7e]/.test(token)) return null; // No header could carry it.
  const response = await fetch(new URL(url, location.origin + location.pathname), {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.status === 401) return null;
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

export async function fetchRuns(url, query) {
  const dashboard = await fetchDashboard(`${url}/runs?${new URLSearchParams(query)}`);
  return dashboard?.report?.runs ?? [];
}

export async function poll(url, show) {
  token = rememberedToken(tokenFromAddress());
  for (;;) {
    try {
      const dashboard = await fetchDashboard(url);
      if (dashboard === null) {
        say(token ? "That token was refused." : "", true);
        token = rememberedToken(await askForToken());
        continue;
      }
      show(dashboard);
      say("Live");
    } catch (error) {
      say(`No news from the service (${error.message}). Trying again.`, true);
    }
    do await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    while (document.hidden);
  }
}
