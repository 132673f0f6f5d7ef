// Only compiled, by scripts/check-bindings: what callers may write, and what they may not.
import { Engine, toDiagnostics, type Verdict } from "patchvet";
import type { Diagnostic, TextDocument } from "vscode-languageserver-types";

export async function use(documents: TextDocument[], signal: AbortSignal): Promise<Diagnostic[]> {
  await using engine = new Engine({ cache_size: 1 << 30 });
  const verdict: Verdict = await engine.verify({ buffers: documents, timeout: 30, env: { A: "b" }, signal });
  await engine.check({ edits: [{ path: "a.png", data: new Uint8Array(), permission: "REGULAR" }] });
  await engine.solve({ task: "Fix it", generator: async ({ messages }) => ({ text: messages[0].content }) });
  await engine.check({ gates: { frozen: ({ files }) => files.map(({ path }) => ({ path, severity: "REVIEW" })) } });
  await engine.addRuns([await engine.getRun()]);

  // @ts-expect-error: there is no such field.
  await engine.verify({ requier: ["a"] });
  // @ts-expect-error: there is no such outcome.
  if (verdict.outcome === "PASSED") return [];
  // @ts-expect-error: not every stage runs a command.
  if (verdict.stages[0].run.exit_code) return [];

  return toDiagnostics(verdict, { buffers: documents })[0].diagnostics;
}
