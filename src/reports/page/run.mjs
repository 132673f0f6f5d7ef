// One run. Its attempts are only built once it is opened.
import { badge, keyed, make } from "./elements.mjs";
import { amount, counted, duration, moment, spelled } from "./words.mjs";

const decisionOn = (run) => run.review && run.review.decision !== "UNSPECIFIED" && run.review.decision;
export const isWaiting = (run) => run.outcome === "NEEDS_REVIEW" && !decisionOn(run);

function facts(pairs) {
  return make("dl.facts", pairs.filter(([, value]) => value).flatMap(([name, value]) => [make("dt", name), make("dd", value)]));
}

function block(heading, text, parts = [make("span", text)]) {
  if (!text?.trim()) return null;
  return make("div", make("h4", heading), Object.assign(make("pre", parts), { tabIndex: 0 }));
}

// One element for each stretch of lines of one kind.
function diffParts(diff) {
  const parts = [];
  let kind = "file";
  for (const line of diff.split(/(?<=\n)/)) {
    if (line.startsWith("diff --git ")) kind = "file";
    else if (line.startsWith("@@")) kind = "hunk";
    else if (kind !== "file") kind = { "+": "added", "-": "removed" }[line[0]] ?? "context";
    if (parts.at(-1)?.kind === kind) parts.at(-1).text += line;
    else parts.push({ kind, text: line });
  }
  return parts.map((part) => make(`span.${part.kind}`, part.text));
}

function spentBy({ input_tokens: input = 0, output_tokens: output = 0, cost = 0 } = {}) {
  return input + output > 0 && `${amount(input)} tokens in, ${amount(output)} out${cost > 0 ? `, costing ${amount(cost)}` : ""}`;
}

const described = ({ rule, path, line, message }) => [rule, path && (line ? `${path}:${line}` : path), message].filter(Boolean).join(": ");

function attemptSection(title, { verdict, reply, remedy }, chosen) {
  const { passed = 0, failed = 0, skipped = 0, fixed = [], blocking = [] } = verdict.tests ?? {};
  return make(
    chosen ? "section.attempt.chosen" : "section.attempt",
    make("h3", title, badge(verdict.outcome, verdict.failure), chosen && make("span.note", "chosen")),
    facts([
      ["Reply", [reply?.model, spentBy(reply)].filter(Boolean).join(", ")],
      ["Tests", passed + failed + skipped > 0 && `${passed} passed, ${failed} failed, ${skipped} skipped`],
      ["Fixed", fixed.join(", ")],
      ["Failing", blocking.join(", ")],
      ["Stages", verdict.stages.filter(({ seconds }) => seconds >= 0.001).map(({ name, seconds }) => `${name} ${duration(seconds)}`).join(", ")],
      ["Next step", remedy],
    ]),
    block("For a person to decide", (verdict.findings ?? []).map(described).join("\n")),
    block("Diff", verdict.diff, diffParts(verdict.diff)),
    block("The text, which could not be read as an edit", reply?.text),
    block("Feedback", verdict.feedback),
  );
}

function attemptSections({ solution, verdict, patch }) {
  if (!solution?.attempts.length) return verdict ? [attemptSection("Verdict", { verdict, reply: { text: patch } })] : [block("Patch", patch)];
  const chosen = solution.attempts.find(({ candidate, attempt }) => candidate === solution.candidate && attempt === solution.attempt);
  const several = solution.attempts.some(({ candidate }) => candidate > 1);
  const sections = solution.attempts.map((one) =>
    attemptSection(several ? `Candidate ${one.candidate}, attempt ${one.attempt}` : `Attempt ${one.attempt}`, one, one === chosen),
  );
  // Hidden tests run only after the choice.
  const isNews = verdict && (verdict.feedback !== chosen?.verdict.feedback || verdict.diff !== chosen.verdict.diff);
  return isNews ? [...sections, attemptSection("Final verdict", { verdict })] : sections;
}

function reviewOf({ decision, reviewer, minutes, lines_changed: lines, note }) {
  return [
    decision !== "UNSPECIFIED" && spelled(decision),
    reviewer && `by ${reviewer}`,
    minutes !== undefined && counted(minutes, "minute"),
    lines !== undefined && `${counted(lines, "line")} changed afterwards`,
    note,
  ].filter(Boolean).join(", ");
}

function runBody(run) {
  return make(
    "div.run-body",
    facts([
      ["Run", make("code", run.id)],
      ["Repository", run.repo],
      ["Base", run.base?.commit && make("code", run.base.commit)],
      ["Model", run.model],
      ["Intent", run.intent],
      ["Labels", run.labels.join(", ")],
      ["Task id", run.task_id && run.task_id + (run.held_out ? " (held out)" : "")],
      ["Evaluation", run.evaluation && `${run.evaluation}: ${run.passed ? "passed" : "failed"}`],
      ["Spent", spentBy(run.solution)],
      ["Summary", run.solution?.summary],
      ["Review", run.review && reviewOf(run.review)],
      ["Pull request", run.pull_requests.join(", ")],
    ]),
    block("Task", run.request?.task),
    attemptSections(run),
  );
}

function titleOf(run) {
  const files = [...(run.verdict?.diff ?? "").matchAll(/^diff --git .{0,300} "?b\/(.*)$/gm)].map((match) => match[1]);
  const about = run.request?.task.trim().split("\n", 1)[0] || files.slice(0, 8).join(", ");
  return [run.task_id, about].filter(Boolean).join(": ").slice(0, 300) || run.id;
}

export function runElement(run) {
  const reasons = isWaiting(run) ? [...new Set((run.verdict?.findings ?? []).map(({ rule }) => rule))] : [];
  const summary = make(
    "summary",
    run.outcome === "NEEDS_REVIEW" ? badge(decisionOn(run) || "WAITING") : badge(run.outcome, run.failure),
    make("span.title", reasons.length > 0 && make("strong", `${reasons.join(", ")}: `), titleOf(run)),
    make("span.aside", run.model),
    make("span.aside", run.solution ? counted(run.solution.attempts.length, "attempt") : run.kind.toLowerCase()),
    make("span.aside", duration(run.seconds)),
    make("span.aside", moment(run.time)),
  );
  const element = make("details.run", keyed(summary, `run ${run.id}`));
  element.addEventListener("toggle", () => element.append(runBody(run)), { once: true });
  return element;
}
