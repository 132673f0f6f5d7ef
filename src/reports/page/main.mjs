// Shows the data that the page holds, or polls for it.
/* global document, matchMedia */
import { drawCharts } from "./charts.mjs";
import { byId, holdsSelection, keepingPlace, redraw } from "./elements.mjs";
import { figureCards } from "./figures.mjs";
import { fetchRuns, liveCards, poll } from "./live.mjs";
import { followAddress, openRun, showRuns } from "./runs.mjs";
import { counted, moment } from "./words.mjs";

let shown = null;

const view = {
  choose: (key) => (choice) => {
    view[key] = choice;
    drawFigures();
  },
};

function drawFigures() {
  if (shown === null) return;
  redraw(byId("figures"), figureCards(shown, view));
  drawCharts();
}

function scopeOf(report) {
  if (!report.overall) return "One run";
  const filter = report.filter ?? {};
  const [first, last] = [report.first_time, report.last_time].map((time) => moment(time).slice(0, 10));
  const named = (key) => filter[key] && filter[key] !== "UNSPECIFIED" && `${key.replace("_", " ")} ${filter[key]}`;
  const included = (key, what) => ({ ONLY: `${what} only`, INCLUDE: `with ${what}` })[filter[key]];
  return [
    counted(report.overall.runs, "run"),
    report.overall.runs > 0 && (first === last ? first : `${first} to ${last}`),
    ...["repo", "model", "intent", "task_id", "kind", "outcome", "since", "until", "evaluation"].map(named),
    ...(filter.labels ?? []).map((label) => `label ${label}`),
    included("held_out", "held-out runs"),
    included("evaluations", "evaluations"),
    report.held_out_left_out > 0 && `${counted(report.held_out_left_out, "held-out run")} left out`,
    report.evaluation_left_out > 0 && `${counted(report.evaluation_left_out, "evaluation run")} left out`,
  ].filter(Boolean).join(" · ");
}

function showReport(report, askService) {
  const withoutTime = (any) => JSON.stringify({ ...any, time: 0 });
  if (!report || withoutTime(report) === withoutTime(shown)) return;
  const isFirst = shown === null;
  shown = report;
  byId("scope").textContent = scopeOf(report);
  drawFigures();
  showRuns(report, askService);
  if (!report.overall) openRun(report.runs[0]?.id);
  else if (isFirst) followAddress();
}

matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", drawFigures);

if (document.body.dataset.url) {
  const { url } = document.body.dataset;
  poll(url, (dashboard) =>
    keepingPlace(() => {
      if (!holdsSelection(byId("live"))) redraw(byId("live"), liveCards(dashboard));
      if (!holdsSelection(byId("figures"))) showReport(dashboard.report, (query) => fetchRuns(url, query));
    }),
  );
} else {
  const { report } = JSON.parse(byId("data").textContent);
  showReport(report);
  if (report.time) byId("status").textContent = `Made ${moment(report.time)} UTC`;
}
