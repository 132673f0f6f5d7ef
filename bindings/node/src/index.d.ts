/// <reference lib="esnext.disposable" />
// Requests and results have the names of the schema, as in the command line's JSON.
import type * as v1 from "./schema";

export type * from "./schema";

/** Fields that also take another form: seconds or bytes, a file URL, raw bytes, or a table. */
interface OtherForms {
  timeout: number;
  cpu_time: number;
  time_budget: number;
  memory: number;
  disk: number;
  output: number;
  cache_size: number;
  prune_to: number;
  repo: URL;
  data: Uint8Array;
  env: Readonly<Record<string, string>>;
}

/** A message as a caller gives it, with any field left out. */
export type Given<T> = T extends readonly (infer Item)[]
  ? readonly Given<Item>[]
  : T extends object
    ? { [Name in keyof T]?: Given<T[Name]> | (Name extends keyof OtherForms ? OtherForms[Name] : never) }
    : T;

export interface Cancellable {
  /** Stops the call. It fails with an AbortError, once its processes are gone. */
  signal?: AbortSignal;
}

/** If a callback throws, the call is cancelled and fails with that. Its promise is not waited for. */
export interface Hooks extends Cancellable {
  onProgress?: (progress: v1.Progress) => unknown;
}

export interface OutputHook {
  /** All of the command's output, as it comes. */
  onOutput?: (stream: "stdout" | "stderr", bytes: Uint8Array) => unknown;
}

/** With several candidates, it is asked again before it has answered. */
export type Generator = (
  /** `signal` aborts once the answer is not wanted. */
  request: v1.GeneratorRequest & { signal: AbortSignal },
) => Answer | Promise<Answer>;
export type Answer = string | (Given<v1.Reply> & { text: string });

export interface GeneratorHook {
  generator?: Generator;
}

/** A static check of your own. With several patches, it is asked again before it has answered. */
export type Gate = (
  /** `signal` aborts once the answer is not wanted. */
  request: v1.GateRequest & { signal: AbortSignal },
) => readonly Given<v1.Finding>[] | Promise<readonly Given<v1.Finding>[]>;

export interface GateHook {
  /** By name. They run after the built-in gates. If one throws, the call fails with that. */
  gates?: Readonly<Record<string, Gate>>;
}

/** A document of an editor. The TextDocument of VS Code, and of its language servers, is one. */
export type TextBuffer = ({ uri: string | { toString(): string } } | { path: string }) &
  ({ text: string } | { getText(): string });

export type Options<Request = v1.Request> = Given<Request> & Hooks;
export type Patch = string | Uint8Array;
export type ApplyOptions = Options<Pick<v1.Request, "repo" | "edits" | "exclude" | "dry_run">> & { patch?: Patch };
export type RunOptions = Options<Omit<v1.Request, "command" | "stdin">> & OutputHook & { stdin?: string | Uint8Array };
export type JudgeOptions = Options & GateHook & {
  /** With no `patch`, `edits` or `buffers`, the uncommitted work is judged. */
  patch?: Patch;
  /** Their texts are the patch, and `base` defaults to "WORKTREE". Those outside the project are left out. */
  buffers?: Iterable<TextBuffer>;
};

/** Keeps sandboxes and interpreters warm between calls, any number of which may be under way. */
export class Engine {
  constructor(options?: Given<v1.EngineOptions>);

  /** Cancels the calls under way, closes the workspaces, and settles when nothing is left. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;

  /** Gates the patch, runs the tests and compares them with the base. */
  verify(options?: JudgeOptions): Promise<v1.Verdict>;
  /** Judges each patch against the same base, on all cores. The verdicts are in order. */
  verifyMany(options: Options & GateHook & { patches: readonly Patch[] }): Promise<v1.Verdict[]>;
  /** Reads the edit and runs the static gates only. */
  check(options?: JudgeOptions): Promise<v1.Verdict>;
  /** Writes the edit to the working tree, whole or not at all, without judging it. */
  apply(options: ApplyOptions): Promise<v1.Verdict>;
  /** Runs one command in the sandbox, on a throw-away copy of the project. */
  run(command: readonly string[], options?: RunOptions): Promise<v1.RunResult>;
  /** Generates, judges and repairs until a patch is accepted. It writes nothing. */
  solve(options: Options & GeneratorHook & GateHook & { task: string }): Promise<v1.Solution>;
  /** A scratch copy whose files last between commands. `options` hold for all its calls. */
  workspace(options?: Options): Promise<Workspace>;

  /** Judges each of the last `commits` commits against its parent. */
  backtest(options?: Options): Promise<v1.Backtest>;
  /** Tries the sandbox and looks at the project, running none of its code. */
  doctor(options?: Options): Promise<v1.Diagnosis>;
  /** Grants what the base's patchvet.toml asks of the host, until that file changes. */
  trust(options?: Options<Pick<v1.Request, "repo" | "base" | "revoke">>): Promise<v1.Grant>;
  /** What the cache holds, after pruning or clearing it if that is asked. */
  cache(options?: Options<v1.CacheRequest>): Promise<v1.CacheReport>;

  /** A `run` is an id, a start of one, the URL of a pull request, or "last". */
  getRun(run?: string): Promise<v1.Run>;
  /** The newest first. */
  listRuns(filter?: Given<v1.RunFilter>): Promise<v1.RunSummary[]>;
  /** Records runs that were made elsewhere, all or none. A known id is skipped. */
  addRuns(runs: readonly Given<v1.Run>[]): Promise<void>;
  /** What a person made of the patch. What is left out of an earlier review stays. */
  recordReview(run: string, review: Given<v1.Review>): Promise<v1.RunSummary>;
  /** From now on, `url` names the run. */
  linkPullRequest(run: string, url: string): Promise<void>;
  /** Figures over the recorded runs. */
  report(options?: Options<v1.ReportRequest>): Promise<v1.Report>;
  /** The same as one HTML page, which needs no other file. */
  dashboard(options?: Options<v1.ReportRequest>): Promise<string>;
  /** As the command line prints it. The last two formats are for a report or a run. */
  render(
    result: v1.Report | v1.Run | v1.Replay | readonly v1.RunSummary[],
    format?: "text" | "json" | "csv" | "prometheus" | "html",
  ): Promise<string>;
  /** Does a run again from what was recorded. No model is asked. */
  replay(options: Options<v1.ReplayRequest>): Promise<v1.Replay>;
  /** Removes recorded runs. */
  pruneRuns(options: Options<v1.PruneRequest>): Promise<v1.Pruning>;
  /** Turns a judged patch into a commit, a branch or a pull request, or gives a `refusal`. */
  dispatch(options: Options<v1.DispatchRequest>): Promise<v1.Dispatch>;
  /** Grades `predictions`, or else a generator, on a data set. */
  evaluate(options: Options<v1.EvalRequest> & GeneratorHook): Promise<v1.EvalSummary>;
  /** Grades samples from memory. Each of `tasks` is a row of a data set, as JSON. */
  rewards(options: Options<v1.RewardRequest>): Promise<v1.Rewards>;
  /** Makes a task for the regression suite of a solved run, and adds it to `out`. */
  promote(options: Options<v1.PromoteRequest>): Promise<v1.Promotion>;
  /** Writes each task to a development file or a held-out one. */
  splitDataset(options: Options<v1.SplitRequest>): Promise<v1.DatasetSplit>;
  /** Whether `b` beats `a`. Each is a folder that `evaluate` wrote, or a label of runs. */
  compare(options: Options<v1.CompareRequest>): Promise<v1.Comparison>;
}

/** A workspace's files at one moment. It is closed with that workspace, if not before. */
export interface Snapshot {
  /** Another workspace with these files. Nothing is copied. It is closed by itself. */
  branch(): Promise<Workspace>;
  /** Cancels the calls under way, and removes the files that no branch shares. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Its files last from one command to the next. Paths start at the project's folder. */
export interface Workspace extends Snapshot {
  /** Keeps what the command wrote, however it ended. */
  run(command: readonly string[], options?: RunOptions): Promise<v1.RunResult>;
  /** An edit that does not fit is REJECTED, and not made. */
  apply(options: ApplyOptions): Promise<v1.Verdict>;
  /** A UTF-8 file, with the line ends that it has. */
  read(path: string): Promise<string>;
  readBytes(path: string): Promise<Uint8Array>;
  /** Makes folders as needed. Without `executable`, a file stays as it was. */
  write(path: string, content: string | Uint8Array, options?: Cancellable & { executable?: boolean }): Promise<void>;
  /** A file, a link, or a folder with all that it holds. */
  remove(path: string, options?: Cancellable): Promise<void>;
  list(path?: string, options?: { recursive?: boolean }): Promise<v1.FolderEntry[]>;
  /** Against the base, for `git apply`, without ignored files. Empty if nothing differs. */
  diff(): Promise<string>;
  /** Judges the diff in a fresh sandbox, which has nothing else of the workspace. */
  verify(options?: Options & GateHook): Promise<v1.Verdict>;
  check(options?: Options & GateHook): Promise<v1.Verdict>;
  snapshot(): Promise<Snapshot>;
  /** Goes back to a snapshot, or takes over the files of a branch. */
  restore(snapshot: Snapshot, options?: Cancellable): Promise<void>;
}

/** From 0, and in UTF-16 code units. */
export interface Position {
  line: number;
  character: number;
}

/** As in the Language Server Protocol. */
export interface Diagnostic {
  range: { start: Position; end: Position };
  /** Error, warning (also for REVIEW) or information. */
  severity: 1 | 2 | 3;
  code: string;
  source: "patchvet";
  message: string;
}

/** The parameters of textDocument/publishDiagnostics. */
export interface FileDiagnostics {
  uri: string;
  diagnostics: Diagnostic[];
}

/** `text` is the patched file. Without it, columns are converted by the finding's `source_line`. */
export function toDiagnostic(finding: v1.Finding, text?: string): Diagnostic;

/**
 * The findings by file, with those of failing tests. Give the `repo` and `buffers` that were
 * judged: each buffer gets an entry, so that an empty one clears what was shown before. What is
 * about no one file stands under the project's URI.
 */
export function toDiagnostics(
  verdict: Pick<v1.Verdict, "findings">,
  options?: Pick<JudgeOptions, "repo" | "buffers">,
): FileDiagnostics[];

export type ErrorCode = "CANCELLED" | "INVALID_ARGUMENT" | "NOT_FOUND" | "UNAVAILABLE" | "INTERNAL";

/** A failing patch is a verdict. This is for calls that gave none. A cancelled one is named "AbortError". */
export class PatchvetError extends Error {
  constructor(code: ErrorCode, message: string, options?: { cause?: unknown });
  code: ErrorCode;
}

/** For a generator to throw. It is then asked again, with a shorter prompt. */
export class PromptTooLongError extends Error {}

/** Of the library that is loaded. */
export function version(): string;
