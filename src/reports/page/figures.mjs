// The figures of a report.
import { axes, barEnds, chart, colour, series } from "./charts.mjs";
import { badge, card, choices, keyOfPattern, make, patternLink, rateBar, table, tile, withInterval } from "./elements.mjs";
import { trendCards } from "./trends.mjs";
import { amount, counted, duration, intervalOf, known, percent, spelled, valueOf } from "./words.mjs";

const MOST_STAGES_DRAWN = 9;

function headline(all) {
  const figure = (name, estimate, unit) =>
    tile(name, valueOf(estimate, unit), intervalOf(estimate, unit) || "too few runs for an interval");
  const costs = all.costs ?? {};
  const spent =
    costs.cost > 0
      ? figure("Cost per accepted", costs.cost_per_accepted, amount)
      : costs.output_tokens > 0
        ? figure("Tokens per accepted", costs.tokens_per_accepted, amount)
        : figure("CPU per accepted", costs.cpu_seconds_per_accepted, duration);
  return make(
    "div.tiles",
    figure("Final success", all.final_success, percent),
    figure("First-attempt success", all.first_attempt_success, percent),
    figure("Mean attempts", all.mean_attempts, amount),
    figure("Regressions", all.regression_rate, percent),
    figure("Median time", all.latency[0]?.p50, duration),
    spent,
  );
}

function funnelCard({ funnel }) {
  const head = { title: "Funnel by stage", note: "How far each patch got. Every attempt is a patch." };
  if (!known(funnel[0]?.rate)) return card(head, make("p.empty", "No patch was judged."));
  const names = funnel.map((step) => spelled(step.name));
  const counts = funnel.map((step) => step.rate.hits);
  const tints = funnel.map((step) => colour(step === funnel.at(-1) ? "good" : "accent"));
  const options = axes(amount, { sideways: true, legend: false, values: { display: false, max: counts[0] } });
  const settings = {
    type: "bar",
    data: { labels: names, datasets: [{ label: "Patches", data: counts, backgroundColor: tints, borderRadius: 3 }] },
    options: { ...options, layout: { padding: { right: 120 } } },
    plugins: [barEnds(funnel.map(({ rate }) => `${amount(rate.hits)} · ${percent(rate.value)}`))],
    height: 260,
  };
  const rows = funnel.map((step, i) => [names[i], amount(counts[i]), withInterval(step.rate, percent), withInterval(step.of_previous, percent)]);
  return card(head, chart("Funnel", settings, table("Funnel", ["Step", ">Patches", "Of all", "Of the step before"], rows)));
}

function patternsCard({ overall }) {
  const head = { title: "Failure patterns", note: "Failed patches, grouped by kind and by message without its names and numbers." };
  const rows = overall.failure_patterns.map(({ failure, message, share }) => [
    make("strong", spelled(failure)),
    patternLink(keyOfPattern({ failure, message }), message || "its runs"),
    amount(share.hits),
    Object.assign(make("span", valueOf(share, percent)), { title: intervalOf(share, percent) }),
  ]);
  return card(head, rows.length ? table(head.title, ["Kind", "~Pattern", ">Patches", ">Share"], rows) : make("p.empty", "No patch failed."));
}

function latencyCard({ latency }) {
  const head = { title: "Latency by stage", note: "The slowest stages, on a logarithmic scale." };
  const timed = latency.filter((stage) => known(stage.p50)).sort((a, b) => b.p95.value - a.p95.value);
  if (!timed.length) return card(head, make("p.empty", "No stage was timed."));
  const drawn = timed.slice(0, MOST_STAGES_DRAWN);
  const seconds = (stage, key) => Math.max(stage[key].value, 1e-4);
  const dots = [["p50", "accent", "circle"], ["p95", "second", "rectRot"], ["p99", "bad", "triangle"]].map(([key, tint, pointStyle]) =>
    series(key, drawn.map((stage) => seconds(stage, key)), tint, { type: "line", showLine: false, pointStyle, pointRadius: 5, clip: false }),
  );
  const spans = series("", drawn.map((stage) => [seconds(stage, "p50"), seconds(stage, "p99")]), "line", { barThickness: 4, order: 1 });
  const all = dots.flatMap(({ data }) => data).map(Math.log10);
  const [least, most] = [Math.floor(Math.min(...all)), Math.floor(Math.max(...all)) + 1];
  const afterBuildTicks = (axis) => (axis.ticks = Array.from({ length: most - least + 1 }, (_, i) => ({ value: 10 ** (least + i) })));
  const values = { type: "logarithmic", beginAtZero: false, min: 10 ** least, max: 10 ** most, afterBuildTicks, ticks: { maxTicksLimit: 10 } };
  const data = { labels: drawn.map(({ stage }) => stage.slice(0, 24)), datasets: [...dots, spans] };
  const rows = timed.map((stage) => [stage.stage, amount(stage.p50.count), ...[stage.p50, stage.p95, stage.p99].map((time) => withInterval(time, duration))]);
  const figures = table("Latency", ["Stage", ">Times", "p50", "p95", "p99"], rows);
  return card(head, chart("Latency", { type: "bar", data, options: axes(duration, { sideways: true, values }) }, figures));
}

function groupsCard(report, view) {
  const groupings = report.groupings.filter(({ by, groups }) => by !== "day" && groups.some(({ name }) => name));
  if (!groupings.length) return null;
  const names = groupings.map(({ by }) => spelled(by));
  const chosen = names.includes(view.by) ? view.by : names[0];
  const { groups, left_out: leftOut } = groupings[names.indexOf(chosen)];
  const [priced, hasTokens] = [report.overall.costs?.cost > 0, report.overall.costs?.output_tokens > 0];
  const columns = [
    [">Runs", (figures) => amount(figures.runs)],
    ["Final success", (figures) => rateBar(figures.final_success)],
    ["First attempt", (figures) => rateBar(figures.first_attempt_success)],
    [">Attempts", (figures) => valueOf(figures.mean_attempts, amount)],
    [">Median time", (figures) => valueOf(figures.latency[0]?.p50, duration)],
    hasTokens && [">Tokens per accepted", ({ costs }) => valueOf(costs.tokens_per_accepted, amount)],
    priced && [">Cost per accepted", ({ costs }) => valueOf(costs.cost_per_accepted, amount)],
  ].filter(Boolean);
  const rows = groups.map(({ name, figures }) => [name || "(none)", ...columns.map(([, cell]) => cell(figures))]);
  const note = `Where two intervals overlap much, the difference may be chance.${leftOut ? ` ${counted(leftOut, "smaller group")} left out.` : ""}`;
  return card(
    { title: `By ${chosen.toLowerCase()}`, note, wide: true, control: choices("Group by", names, chosen, view.choose("by")) },
    table("Groups", [`~${chosen}`, ...columns.map(([heading]) => heading)], rows),
  );
}

function measuresCard(all) {
  const review = all.review ?? {};
  const rows = [
    ...all.pass_at_k.map(({ k, rate }) => [`pass@${k}`, rate, percent, "task"]),
    ["Needs review", all.needs_review_rate, percent, "run"],
    ["Inconclusive", all.inconclusive_rate, percent, "run"],
    ["Flaky tests", all.flake_rate, percent, "patch"],
    ["Tampering", all.tampering_rate, percent, "patch"],
    ["Merged as it was", review.merged, percent, "review"],
    ["Merged after edits", review.edited, percent, "review"],
    ["Refused", review.refused, percent, "review"],
    ["Minutes of review", review.minutes, amount, "review"],
    ["Lines changed afterwards", review.lines_changed, amount, "review"],
  ]
    .filter(([, estimate]) => known(estimate))
    .map(([name, estimate, unit, over]) => [name, withInterval(estimate, unit), counted(estimate.count, over)]);
  return card({ title: "Quality and review" }, rows.length ? table("Quality", ["~Measure", "Value", ">Over"], rows) : make("p.empty", "No run was judged."));
}

function rulesCard(all) {
  const rowsOf = (rules, kind) => rules.map(({ rule, rate }) => [[rule, kind && " ", kind && badge(kind)], amount(rate.hits), withInterval(rate, percent)]);
  const rows = [...rowsOf(all.findings), ...rowsOf(all.violations, "sandbox")];
  const title = "Findings and sandbox violations";
  return card({ title }, rows.length ? table(title, ["~Rule", ">Patches", "Share"], rows) : make("p.empty", "None."));
}

// `view` has what the reader has chosen, and `view.choose(key)` gives a function that changes it.
export function figureCards(report, view) {
  const all = report.overall;
  if (!all) return [];
  if (!all.runs) return [make("section.card.wide", make("p.empty", "No runs. patchvet verify, check and solve record them."))];
  const { success, volume, cost } = trendCards(report, view);
  return [
    headline(all),
    success,
    volume,
    funnelCard(all),
    patternsCard(report),
    latencyCard(all),
    cost,
    groupsCard(report, view),
    measuresCard(all),
    rulesCard(all),
  ];
}
