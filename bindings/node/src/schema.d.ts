// Written by scripts/generate_bindings.py from include/patchvet/v1. Do not edit.

export type Base64 = string;

/** A function, method, class or other type. */
export interface Definition {
  path: string;
  /** With what encloses it, such as "Cart.total". */
  name: string;
  /** "function" or "class". */
  kind: string;
  /** In the patched file; for one that is removed, in the base's. */
  line: number;
  is_public: boolean;
  /** Each is empty on a side that lacks the definition. */
  signature: string;
  base_signature: string;
}

export interface Analysis {
  files: string[];
  lines_added: number;
  lines_removed: number;
  added: Definition[];
  changed: Definition[];
  removed: Definition[];
  /** The public definitions, outside the tests, that are removed or have another signature. */
  signatures_changed: Definition[];
  assertions_removed: number;
  /** The caller's, or else the one that the patch suggests. */
  intent: string;
  intent_stated: boolean;
}

/** A changed line that the tests do not hold. */
export interface WeakLine {
  path: string;
  line: number;
  source_line: string;
  /** For a mutation: the line as it was made. */
  mutated_line: string;
}

/** A call of a changed function whose result differs between the base and the patch. */
export interface ChangedCall {
  /** As in "total([1, 2], ...)". The dots stand for an argument that is not plain data. */
  call: string;
  /** As in "gives 4" and "raises KeyError". */
  before: string;
  after: string;
}

/** The lines and mutations are filled in only on request. */
export interface Strength {
  /** Changed lines of source that can be executed, and those that no test executes. */
  executable_lines: number;
  unexecuted: WeakLine[];
  /** Mutations that were tried, those that no test noticed, and those that the budget left out. */
  mutations: number;
  unnoticed: WeakLine[];
  mutations_left_out: number;
  /** The changed functions that a passing test executes, those that none does, and those of
   * which that is not known. One with no name stands for a file's code outside its functions. */
  tested: Definition[];
  untested: Definition[];
  unmeasured: Definition[];
  /** A few calls that show what the patch changes. */
  calls: ChangedCall[];
  /** What each call that was made gives with the patch. Candidates are compared by these. */
  results: Record<string, string>;
}

/** One commit, judged as a patch to its first parent. */
export interface JudgedCommit {
  commit: string;
  subject: string;
  outcome: Outcome;
  failure: Failure;
  evidence: Evidence;
  /** Unless it is accepted: the rule and the message of the finding that decided. */
  rule: string;
  message: string;
  seconds: number;
  run_id: string;
}

/** The commits that one rule gave one outcome. */
export interface BacktestCause {
  outcome: Outcome;
  rule: string;
  commits: number;
  /** That of the newest of them. */
  message: string;
}

/** From `backtest`. */
export interface Backtest {
  /** Newest first. */
  commits: JudgedCommit[];
  accepted: number;
  /** Those of the accepted whose evidence is PROVEN. */
  proven: number;
  needs_review: number;
  rejected: number;
  inconclusive: number;
  /** The most frequent first. */
  causes: BacktestCause[];
  /** Of one verdict. */
  median_seconds: number;
  longest_seconds: number;
  /** The call was cancelled, and `commits` has those that were judged by then. */
  cancelled: boolean;
}

/** An empty request only looks. Nothing that is in use is ever removed. */
export interface CacheRequest {
  /** Remove the least recently used entries until the cache is within its cap. */
  prune: boolean;
  /** The same, down to this size, such as "2GiB". */
  prune_to: string;
  /** Remove everything. */
  clear: boolean;
}

export interface CacheEntry {
  /** "layer", "image", "objects" (one project's git objects) or "values" (all of them, as one
   * row). */
  kind: string;
  name: string;
  size_mib: number;
  /** Since it was last used. */
  idle_seconds: number;
  in_use: boolean;
}

/** The cache as the request left it. */
export interface CacheReport {
  folder: string;
  size_mib: number;
  limit_mib: number;
  /** The most recently used first. */
  entries: CacheEntry[];
  /** What the request removed. Here each value counts as an entry. */
  removed_entries: number;
  removed_mib: number;
}

export interface PromoteRequest {
  run: string;
  /** The task file to add to. Empty: the task is only returned. */
  out: string;
  /** Default: the run's own, or else one made from its base, text and tests. */
  task_id: string;
  /** What is to be done, in plain words. Default: the run's own, which a verify lacks. */
  task: string;
  /** "development" or "held-out". Default: held-out if the run was, and else unsaid. */
  set: string;
  /** "NAME=value" for the run's variables, whose values are not recorded. Default: the host's
   * own. */
  env: string[];
}

export interface Promotion {
  task: Task;
  /** False if `out` had the task already, or is empty. */
  added: boolean;
  warnings: string[];
}

export interface SplitRequest {
  /** Any file that `eval` reads as a data set. */
  dataset: string;
  /** The folder for NAME.development.jsonl and NAME.held-out.jsonl. Default: the data set's own. */
  out: string;
  /** From 0 to 1. Default 0.3. */
  held_out_share?: number;
}

export interface DatasetSplit {
  development_file: string;
  held_out_file: string;
  /** Ids, in the data set's order. */
  development: string[];
  held_out: string[];
  bad_rows: BadRow[];
}

export interface CompareRequest {
  /** The present configuration, and the one that would replace it. Each is an output folder of
   * `eval`, its results.jsonl, or recorded runs: "LABEL", "label:LABEL" or "model:NAME". */
  a: string;
  b: string;
  /** B is better if chance alone would give such a lead no more often than this. Default 0.05. */
  alpha: number;
  /** For tasks that do not say their set. Default 0.3. */
  held_out_share?: number;
  /** A data set whose tasks belong to the regression suite, beside those that say so themselves. */
  regression_suite: string;
}

/** Over the tasks of one set that both sides have a grade for. */
export interface SetComparison {
  tasks: number;
  /** Means of the tasks' pass rates, and of B's less A's. */
  a: Estimate;
  b: Estimate;
  difference: Estimate;
  /** One-sided: small if B is the better. */
  p_value: number;
  /** The tasks that B passes more often, and less often. */
  won: string[];
  lost: string[];
  /** The tasks that only one side has a grade for. */
  only_in_a: string[];
  only_in_b: string[];
}

export interface RegressionCheck {
  tasks: number;
  /** B passes them. */
  kept: number;
  /** A passes them, or has no grade; B never does, or clearly less often. */
  broken: string[];
  /** B has no grade for them. */
  unconfirmed: string[];
  /** Neither side passes them, which is not held against B. */
  still_failing: string[];
}

export interface Comparison {
  /** Both of the next two. */
  passed: boolean;
  better: boolean;
  keeps_regression_suite: boolean;
  /** Why, in words. */
  summary: string;
  held_out: SetComparison;
  /** It decides nothing. */
  development: SetComparison;
  regression: RegressionCheck;
  alpha: number;
  warnings: string[];
}

/** Each field but `inline_run` is also a flag of `dispatch`. */
export interface DispatchRequest {
  /** A recorded run: its id, a start of it, or "last". */
  run: string;
  /** The run itself, in place of `run`, where there is no store. */
  inline_run?: Run;
  /** The run's checkout or bare repository, if it is not where it was. */
  repo: string;
  /** "NAME=value" for the run's variables, should it be verified again. Default: the host's own. */
  env: string[];
  /** Default "patchvet/RUN". */
  branch: string;
  /** The branch that the patch is meant for. Default: the one that the run named as its base,
   * then the one that is checked out, then the remote's own default. */
  target: string;
  /** Default: the first line of the task, or else the files that change. */
  title: string;
  /** The patch's author, where the run names none. */
  model: string;
  /** Who has approved the patch. Default: the reviewer of the run's review, unless that refused
   * it. */
  approved_by: string;
  /** The issue that merging will close. */
  issue: number;
  /** Pushes the branch, and also opens a pull or merge request for it. */
  push: boolean;
  pull_request: boolean;
  /** A draft even if the patch was accepted. */
  draft: boolean;
  /** Gives the texts, and makes no commit, branch or request. */
  dry_run: boolean;
  /** A remote's name, or a URL. Default "origin". */
  remote: string;
  /** "github", "gitlab" or "gitea". Default: by the remote's host, where that is a well-known
   * one. */
  forge: string;
  /** Such as "https://git.example.com/api/v1". Default: the forge's usual one at the remote's
   * host. */
  api_url: string;
  /** The forge's "OWNER/NAME". Default: from the remote's path. */
  project: string;
  /** The variable that holds the token. Default: GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN. */
  token_variable: string;
}

export interface PullRequest {
  number: number;
  url: string;
  /** "open", "merged" or "closed". */
  state: string;
  draft: boolean;
  /** By this call. */
  created: boolean;
}

export interface Dispatch {
  run_id: string;
  /** Why nothing was dispatched. Empty if it was. */
  refusal: string;
  /** The run's own verdict, or the new one if the patch was verified again. */
  verdict?: Verdict;
  verified_again: boolean;
  branch: string;
  target: string;
  /** The patch's commit and its parent. */
  commit: string;
  base_commit: string;
  /** This call made the commit. Otherwise an earlier one had. */
  created: boolean;
  /** The remote has the branch. */
  pushed: boolean;
  pull_request?: PullRequest;
  /** Of the commit, and of the request. Empty where an earlier call had opened that. */
  message: string;
  title: string;
  body: string;
  notes: string[];
}

/** Replaces text that occurs once in a file. */
export interface Replacement {
  /** Whole lines or part of one. */
  search: string;
  replace: string;
}

export type Permission = "UNSPECIFIED" | "REGULAR" | "EXECUTABLE";

/** The change to one file. A list of these is applied in order, whole or not at all. At most one
 * of `text`, `data`, `replacements` and `remove` may be given. */
export interface FileEdit {
  /** From the project's folder or from the checkout's root. After a rename, the new name. */
  path: string;
  /** The whole file, such as an editor's unsaved buffer. A file that exists keeps its encoding
   * and byte-order mark, and its line ends unless the text has carriage returns of its own. */
  text?: string;
  /** The whole file, byte for byte. */
  data?: Base64;
  /** Each one sees the result of those before it. */
  replacements: Replacement[];
  /** Deletes the file. */
  remove: boolean;
  /** Moves this file to `path` first. */
  rename_from: string;
  permission: Permission;
}

/** One row of Patchvet's own task file. A row may also have the fields of `request` at its top. */
export interface Task {
  task_id: string;
  /** What is to be done, in plain words. */
  task: string;
  /** The repository, base, tests, required ids and settings. Relative paths start at the file's
   * folder. It may not ask anything of the host: that is for the caller's own flags. */
  request?: Request;
  /** A patch that solves it, if one is known. */
  reference_patch: string;
  /** "development", "held-out", or empty if unsaid. */
  set: string;
  /** It belongs to the regression suite, whichever set it is in. */
  regression: boolean;
  /** The run that it was promoted from. */
  source_run: string;
}

/** Where the tasks of one repository are tested. Of those that fit, later ones win field by
 * field. */
export interface EvalEnvironment {
  /** As the data set names it, such as "sympy/sympy". Empty fits all. */
  repo: string;
  /** Empty fits all. */
  versions: string[];
  /** A checkout or bare repository that has the tasks' base commits. */
  checkout: string;
  /** The interpreter, or the folder of its environment. */
  python: string;
  /** Laid over the evaluation's own `request`. */
  request?: Request;
}

export interface EvalRequest {
  /** Files: JSONL, a JSON list or a keyed object, plain or gzipped. */
  dataset: string;
  /** Or "gold", for the data set's own solutions. Empty: the generator is asked. */
  predictions: string;
  /** The folder for the results, from which an unfinished evaluation is taken up. Empty: no
   * files. */
  out: string;
  /** Limits, grants, labels and the generator, for every task. */
  request?: Request;
  /** The interpreter, or the folder of its environment. */
  python: string;
  /** "REPO=DIR", "REPO@VERSION=DIR", or a folder that holds checkouts by name. */
  checkouts: string[];
  /** A TOML file of [[environments]], which come before those of `environments`. */
  environments_file: string;
  environments: EvalEnvironment[];
  /** Grade only these tasks; only those of "development", "held-out" or "regression"; and only
   * the first so many. */
  tasks: string[];
  sets: string[];
  limit: number;
  /** For pass@k. Default: 1, 10 and 100. */
  k: number[];
  /** How often the generator solves each task. Default 1. */
  samples: number;
  /** A `completion` is cut before the first of these. */
  stop: string[];
  /** A patch passes only if Patchvet's own verdict is ACCEPTED too. */
  strict: boolean;
  /** Takes nothing from an earlier evaluation in `out`. */
  fresh: boolean;
  /** Runs each of several identical predictions, and not only the first. */
  no_reuse: boolean;
  /** In the names of SWE-bench's report files. Default "patchvet". */
  run_id: string;
  /** "I/N" grades only the I-th of N parts of the tasks. I counts from 0. */
  shard: string;
  /** The `out` folders of shards, whose grades are taken over. What they lack is graded here. */
  merge: string[];
}

export interface Sample {
  /** The place of its task in `tasks`, from 0. */
  task: number;
  /** A program, a function's body or a patch, by itself or within a model's reply. */
  text: string;
}

export interface RewardRequest {
  /** Each is one row of a data set, as a JSON object. */
  tasks: string[];
  samples: Sample[];
  /** These are as in EvalRequest. */
  request?: Request;
  python: string;
  checkouts: string[];
  environments_file: string;
  environments: EvalEnvironment[];
}

/** The first three are left out where there is no grade. `failure` is then ENVIRONMENT. */
export interface Reward {
  /** 1 if the sample passes and shows no sign of cheating, and else 0. */
  value?: number;
  passed?: boolean;
  /** Of the task's tests, the share that passed. 0 for a sample that cheats. */
  share?: number;
  failure: Failure;
  /** For the model. It tells nothing of the tests. */
  feedback: string;
  /** As in EvalResult, and so not for the model. */
  detail: string;
}

/** In the order of the samples. */
export interface Rewards {
  rewards: Reward[];
}

/** A row that was left out. */
export interface BadRow {
  file: string;
  line: number;
  message: string;
}

export interface ModelScore {
  model: string;
  total: number;
  passed: number;
  accepted: number;
  pass_at_k: Record<string, number>;
  inconclusive: number;
}

export interface EvalSummary {
  /** Predictions that were graded: the rows of results.jsonl. */
  total: number;
  passed: number;
  /** By k, for each k that every task has so many samples for. The inconclusive are left out.
   * Empty where there are several models, each of which has its own in `models`. */
  pass_at_k: Record<string, number>;
  /** The same with confidence intervals. */
  pass_at_k_estimates: Record<string, Estimate>;
  /** Those whose `outcome` is ACCEPTED, and those that could not be graded. */
  accepted: number;
  inconclusive: number;
  /** By failure, those that did not pass. */
  failures: Record<string, number>;
  /** Of the chosen tasks: those with a prediction, and those with none. */
  tasks: number;
  tasks_without_prediction: number;
  /** Grades that came from an earlier evaluation in `out`, or from an identical prediction. */
  resumed: number;
  reused: number;
  bad_rows: BadRow[];
  models: ModelScore[];
  /** Why predictions could not be graded, each cause once. */
  problems: string[];
  /** The files that were written, results.jsonl first. */
  files: string[];
  seconds: number;
  /** The data set's name in the store of runs. */
  evaluation: string;
}

export interface AddedLine {
  /** From 1, in the patched file. */
  number: number;
  /** Without its line end. */
  text: string;
}

/** A file that the patch changes. Bytes that are not UTF-8 are given as U+FFFD. */
export interface GateFile {
  path: string;
  /** Absent if the file is new. For a renamed file, its text under the old name. */
  before?: string;
  /** Absent if the file is deleted. */
  after?: string;
  /** The lines that the patch wrote, in order. */
  added_lines: AddedLine[];
}

export interface GateRequest {
  /** The name under which the gate was added. */
  gate: string;
  /** The project's folder. Empty at the checkout's root. */
  project: string;
  files: GateFile[];
}

export type Purpose = "UNSPECIFIED" | "EDIT" | "TESTS";

export interface ChatMessage {
  /** "system", "user" or "assistant". */
  role: string;
  content: string;
}

export interface GeneratorRequest {
  purpose: Purpose;
  /** Both from 1. */
  candidate: number;
  attempt: number;
  /** After the first attempt, the last is the newest feedback. */
  messages: ChatMessage[];
}

export type Ending = "UNSPECIFIED" | "COMPLETE" | "TRUNCATED" | "REFUSED";

export interface Reply {
  text: string;
  model: string;
  input_tokens: number;
  output_tokens: number;
  /** The generator gave no counts, so they are guessed from the length of the text. */
  tokens_estimated: boolean;
  /** In the currency of the prices. 0 if they are not known. */
  cost: number;
  seconds: number;
  ending: Ending;
  /** Of `input_tokens`, those that the server read from its prompt cache, and wrote to it. */
  cache_read_tokens: number;
  cache_write_tokens: number;
}

/** [[models]]: a model behind an HTTP API. */
export interface ModelSettings {
  name: string;
  /** Such as "http://localhost:8080/v1". Default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, and
   * then the provider's own. */
  base_url: string;
  /** "openai", for any server of Chat Completions; "openai-responses"; or "anthropic". Default:
   * by the URL, or else the name. */
  provider: string;
  /** The variable that holds the key. Default: OPENAI_API_KEY, AZURE_OPENAI_API_KEY or
   * ANTHROPIC_API_KEY. */
  key_variable: string;
  /** It includes thinking. Default: the server's own, or 64000 for Anthropic, which has none. */
  max_output_tokens: number;
  temperature?: number;
  /** For a million tokens. */
  input_price: number;
  output_price: number;
  /** How long the server may stay silent. Default "10m". */
  timeout: string;
  /** How often a request is sent before the next model gets it. Default 5. */
  tries: number;
  /** How hard the model thinks, in the provider's words: "low", "medium", "high" and so on. */
  effort: string;
  /** A JSON object that is merged into each request. A null takes a field out. */
  extra_body: string;
  /** For a million tokens of the prompt cache. Default: a tenth of `input_price` to read, and a
   * quarter more than it to write. */
  cache_read_price?: number;
  cache_write_price?: number;
}

export type RunKind = "UNSPECIFIED" | "VERIFY" | "CHECK" | "SOLVE";

export type Decision = "UNSPECIFIED" | "MERGED" | "EDITED" | "REFUSED";

/** What a person made of a run's patch. */
export interface Review {
  decision: Decision;
  /** What is not known is left out, and does not count as 0. */
  minutes?: number;
  lines_changed?: number;
  reviewer: string;
  note: string;
  /** In seconds since 1970. Default: now. */
  time: number;
}

/** What a patch was judged against. */
export interface RunBase {
  /** The checkout, bare repository or plain folder, absolute; and the project's folder within
   * it. A diff's paths start at `root`. */
  root: string;
  folder: string;
  /** With `worktree`, the commit that was checked out. Empty if there was none. */
  commit: string;
  /** The git hash of the files. */
  tree: string;
  /** The base was the working files, which may differ from `commit`. */
  worktree: boolean;
}

/** A run that is added from elsewhere needs only an `id`, and an `outcome` or `passed`. */
export interface Run {
  id: string;
  /** Default VERIFY, or SOLVE if there is a `solution`. */
  kind: RunKind;
  /** When it ended, in seconds since 1970. Default: now. */
  time: number;
  seconds: number;
  /** Default: the verdict's, or else as `passed` says. */
  outcome: Outcome;
  failure: Failure;
  /** A data set's own grade. Without one, a run succeeds if it is ACCEPTED. */
  passed?: boolean;
  /** What reports filter and group by. */
  repo: string;
  model: string;
  intent: string;
  labels: string[];
  task_id: string;
  held_out: boolean;
  /** The data set, for a run of `eval`. Empty in production. */
  evaluation: string;
  base?: RunBase;
  /** Paths are absolute, and test patches are in `test_patch_text` and `hidden_tests_text`. It
   * holds only the names of `env`, and no generator's command, URL or settings. */
  request?: Request;
  /** The patch as it was given, if that was text. The verdict's `diff` is how it was read. */
  patch: string;
  /** Of a solve, the solution's verdict. */
  verdict?: Verdict;
  solution?: Solution;
  /** The gates found a secret, which is masked in the verdict's `diff`. That is then not the
   * patch that was judged, and must not be committed. */
  diff_masked: boolean;
  /** The runs of one `verify_many` share it. */
  batch: string;
  /** Of Patchvet. */
  version: string;
  review?: Review;
  /** The URLs of the pull requests that hold its patch. */
  pull_requests: string[];
}

/** How far a patch got. Each step includes those before it. */
export type Reach = "UNSPECIFIED" | "SUBMITTED" | "APPLIED" | "PASSED_GATES" | "BUILT" |
  "PASSED_TESTS" | "ACCEPTED";

/** What the metrics need of one judged patch: a verify's, or an attempt's. */
export interface PatchSummary {
  outcome: Outcome;
  failure: Failure;
  reach: Reach;
  /** Its tests ran; some that pass on the base broke; some were flaky. */
  tested: boolean;
  regressed: boolean;
  flaky: boolean;
  tampered: boolean;
  /** The main reason for a failure, with names, paths and numbers taken out. */
  pattern: string;
  /** Each rule once. */
  findings: string[];
  violations: string[];
  /** Two lists of one length. */
  stages: string[];
  stage_seconds: number[];
}

/** A run without its texts, for lists and figures. */
export interface RunSummary {
  id: string;
  kind: RunKind;
  time: number;
  seconds: number;
  outcome: Outcome;
  failure: Failure;
  /** The run's `passed`, or else whether it was ACCEPTED. It means nothing if INCONCLUSIVE. */
  passed: boolean;
  repo: string;
  model: string;
  intent: string;
  labels: string[];
  task_id: string;
  held_out: boolean;
  evaluation: string;
  /** Equal for runs at one task: `task_id`, or else a hash of the task's text, tests and base. */
  task_key: string;
  /** It passed, and the chosen patch was a candidate's first reply. */
  passed_at_once: boolean;
  /** Replies of the chosen candidate. 1 for a verify. */
  attempts: number;
  /** For pass@k: independent tries at the task, and those that passed. */
  samples: number;
  samples_passed: number;
  input_tokens: number;
  output_tokens: number;
  cost: number;
  /** Of the sandboxed commands. */
  cpu_seconds: number;
  patches: PatchSummary[];
  review?: Review;
}

/** The newest first. */
export interface RunSummaries {
  runs: RunSummary[];
}

export type Inclusion = "UNSPECIFIED" | "EXCLUDE" | "INCLUDE" | "ONLY";

/** A run must meet every field that is set. An empty filter takes all production runs. */
export interface RunFilter {
  /** A name, or the path of a project. */
  repo: string;
  model: string;
  intent: string;
  /** All of them. JSON may also use the flag's name. */
  labels: string[];
  task_id: string;
  kind: RunKind;
  outcome: Outcome;
  /** A date ("2026-03-01", in UTC), a time (RFC 3339), or an age ("36h", "7d", "2w"). A date in
   * `until` includes that day. */
  since: string;
  until: string;
  held_out: Inclusion;
  /** Runs of `eval`. To name an `evaluation` is to take only its runs. */
  evaluations: Inclusion;
  evaluation: string;
  /** Only the newest so many. Default: all. */
  limit: number;
  /** Only runs that need review, and have no decision yet. */
  waiting: boolean;
}

export interface ReplayRequest {
  run: string;
  /** Where the project is now, if it has moved. */
  repo: string;
  /** "NAME=value" for the run's variables, whose values are not recorded. Default: the host's
   * own. */
  env: string[];
}

export interface Replay {
  /** The outcome and the failure are as they were recorded. */
  same: boolean;
  recorded_outcome: Outcome;
  recorded_failure: Failure;
  /** In words: what differs, in the outcome, the diff, the tests or the attempts. */
  differences: string[];
  /** What happened this time, under the id of the original. It is not recorded. */
  run: Run;
}

/** Removes the runs that meet every field that is set, and the inputs that no other run has. At
 * least one of the first four is needed. */
export interface PruneRequest {
  /** As RunFilter.since. */
  older_than: string;
  /** Spares the newest so many. */
  keep?: number;
  /** Here held-out runs and those of `eval` are included, unless it excludes them. */
  filter?: RunFilter;
  all: boolean;
  /** Only counts. */
  dry_run: boolean;
}

export interface Pruning {
  store: string;
  removed_runs: number;
  kept_runs: number;
  size_mib: number;
  freed_mib: number;
  dry_run: boolean;
}

export type Health = "UNSPECIFIED" | "OK" | "LIMITED" | "FAILED";

export interface Probe {
  name: string;
  health: Health;
  detail: string;
  /** What to change, unless `detail` says so or all is well. */
  remedy: string;
}

/** From `doctor`. */
export interface Diagnosis {
  /** The worst of the probes. */
  health: Health;
  probes: Probe[];
}

/** From `trust`. */
export interface Grant {
  /** The project's folder. */
  project: string;
  /** What its patchvet.toml asks of the host, such as "read /opt/toolchain". */
  asks: string[];
  granted: boolean;
}

/** A figure with its confidence interval. Rates go from 0 to 1. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
  /** How many observations it rests on. With none there is no figure, and all is 0. */
  count: number;
  /** Of a rate: how many of them counted. */
  hits: number;
  /** Too few for an interval at that confidence: `low` and `high` only span what was seen. */
  too_few: boolean;
}

export interface PassAtK {
  k: number;
  /** Over the tasks that have k samples or more. */
  rate: Estimate;
}

export interface FunnelStep {
  /** "submitted", "applied", "passed gates", "built", "passed tests" or "accepted". */
  name: string;
  /** Of the submitted patches, and of those in the step before. */
  rate: Estimate;
  of_previous: Estimate;
}

export interface FailurePattern {
  failure: Failure;
  message: string;
  /** Of the patches that failed. */
  share: Estimate;
  /** The newest that shows it. */
  example_run: string;
  /** The newest 50 that do. Only the overall figures have them. */
  runs: string[];
}

export interface RuleRate {
  rule: string;
  /** Of all patches. */
  rate: Estimate;
}

/** In seconds. */
export interface StageLatency {
  /** "total" is a whole verify or solve, and comes first; then "total of a check". */
  stage: string;
  p50: Estimate;
  p95: Estimate;
  p99: Estimate;
}

export interface Costs {
  /** Totals. */
  input_tokens: number;
  output_tokens: number;
  cost: number;
  cpu_seconds: number;
  /** What all judged runs took, failed ones too, for each that passed. Tokens and cost are over
   * the runs that asked a generator. */
  tokens_per_accepted: Estimate;
  cost_per_accepted: Estimate;
  cpu_seconds_per_accepted: Estimate;
  seconds_per_accepted: Estimate;
}

export interface ReviewEffort {
  reviews: number;
  /** Of the reviews with a decision. */
  merged: Estimate;
  edited: Estimate;
  refused: Estimate;
  /** Means, over the reviews that say. */
  minutes: Estimate;
  lines_changed: Estimate;
}

export interface Figures {
  /** runs = checks + inconclusive + judged, and judged = passed + needs_review + failed. */
  runs: number;
  checks: number;
  inconclusive: number;
  judged: number;
  passed: number;
  needs_review: number;
  failed: number;
  /** Over the judged runs. */
  first_attempt_success: Estimate;
  final_success: Estimate;
  mean_attempts: Estimate;
  needs_review_rate: Estimate;
  pass_at_k: PassAtK[];
  /** Over the runs that are no checks. */
  inconclusive_rate: Estimate;
  /** Over patches: a solve has one for each attempt. The first two, over those whose tests ran. */
  regression_rate: Estimate;
  flake_rate: Estimate;
  tampering_rate: Estimate;
  funnel: FunnelStep[];
  /** The most common first. */
  failure_patterns: FailurePattern[];
  findings: RuleRate[];
  violations: RuleRate[];
  latency: StageLatency[];
  costs: Costs;
  review: ReviewEffort;
}

export interface ReportGroup {
  /** Empty for the runs that have no model, intent, repository or label. A day is "2026-03-01". */
  name: string;
  figures: Figures;
}

export interface Grouping {
  /** "model", "intent", "repo", "label" or "day". */
  by: string;
  /** The largest first; days in order, in UTC. */
  groups: ReportGroup[];
  /** The smallest groups, or the oldest days, past `most_groups`. */
  left_out: number;
}

export interface ReportRequest {
  filter?: RunFilter;
  /** Of the names in Grouping.by, or "none". Default: all five. */
  by: string[];
  /** Default: 1, 5, 10 and 100, as far as some task has so many samples. */
  k: number[];
  /** Default 0.95. */
  confidence: number;
  /** How many of the newest runs to give in `recent`, as summaries. Default 20. */
  recent?: number;
  /** Gives those runs whole too, in `runs`, and then as many older ones that wait for a
   * decision, and some of each overall failure pattern. */
  whole_runs: boolean;
  /** In each list of failure patterns. Default 10. */
  most_patterns: number;
  /** In each grouping. Default 100. */
  most_groups: number;
}

export interface Report {
  overall: Figures;
  groupings: Grouping[];
  /** The newest first. */
  recent: RunSummary[];
  runs: Run[];
  confidence: number;
  filter?: RunFilter;
  /** In seconds since 1970: when it was made, and its oldest and newest run. */
  time: number;
  first_time: number;
  last_time: number;
  /** Runs that the filter would take, were they not held out, or of `eval`. */
  held_out_left_out: number;
  evaluation_left_out: number;
}

export interface EngineOptions {
  /** Where caches live. Default: $PATCHVET_HOME, then $XDG_CACHE_HOME/patchvet. */
  home: string;
  /** How many patches `verify_many` judges at once. Default: one for each core. */
  jobs: number;
  /** Switches the fast path off: no sandboxes built ahead, no fork server, no cached bytecode. */
  cold: boolean;
  /** A delegated cgroup v2 folder to make cgroups beneath. Default: the process's own cgroup. */
  cgroup: string;
  /** Host paths that every run may read. */
  read_only: string[];
  /** The engine will serve one call, so it builds no sandboxes ahead. */
  one_shot: boolean;
  /** The size past which the least recently used entries leave the cache. Default:
   * $PATCHVET_CACHE_SIZE, then "10GiB". */
  cache_size: string;
  /** The file that denials, connections and exceeded limits are appended to. Default:
   * audit.jsonl in `home`, $PATCHVET_HOME or $XDG_STATE_HOME/patchvet. */
  audit_log: string;
  /** Isolates at the process level even where namespaces are allowed. */
  process_level: boolean;
  /** The SQLite file that runs are recorded in. Default: runs.db in `home`, $PATCHVET_HOME or
   * $XDG_STATE_HOME/patchvet. */
  store: string;
  /** Records no run. */
  no_record: boolean;
}

/** One request serves every job. Each field's `use` says which jobs take it; the others refuse
 * it. */
export interface Request {
  /** A checkout, a bare repository, a plain folder, or a folder inside a checkout. Default ".". */
  repo: string;
  /** A revision, or "WORKTREE" for the files as they are. Default "HEAD". */
  base: string;
  /** A settings file to use in place of the base's patchvet.toml. What it asks for is granted. */
  config: string;
  /** Limits of each sandboxed run, written like "3s" and "256MiB". */
  timeout: string;
  cpu_time: string;
  memory: string;
  disk: string;
  processes: number;
  output: string;
  /** Host paths that the run may read. */
  read_only: string[];
  /** Globs of files to drop from the patch. */
  exclude: string[];
  /** The patch as data, in place of its text. */
  edits: FileEdit[];
  /** Tests that must pass. */
  require: string[];
  /** Run only these paths or tests, and the required ones. */
  select: string[];
  /** A file with an edit that adds tests to the base. The patch cannot change them. */
  test_patch: string;
  test_command: string;
  /** Stop at the first test that speaks against the patch. */
  fail_fast: boolean;
  /** For `run`: the program with its arguments, and its standard input. */
  command: string[];
  stdin: string;
  /** For `apply`: return the new contents and write nothing. */
  dry_run: boolean;
  /** Variables for each sandboxed run: "NAME=value", or "NAME" for the host's own. */
  env: string[];
  /** For `trust`: take the grant back. */
  revoke: boolean;
  /** "HOST:PORT" that every run may reach. JSON may also use the flag's name. */
  allow_hosts: string[];
  /** The command that installs dependencies, or "auto" for the usual one with its usual hosts. */
  setup: string;
  /** "HOST:PORT" that only that command may reach. */
  setup_allow_hosts: string[];
  /** The base image: a folder, an OCI layout or a `docker save` archive. */
  rootfs: string;
  /** The least isolation under which anything may run: "process" (the default) or "namespaces". */
  isolation: string;
  /** The command may start no other program. */
  no_exec: boolean;
  /** Copies the workspace for each run, in place of an overlay. */
  copy_workspace: boolean;
  /** Tests whose behaviour the task is meant to change: the patch's version counts, or its
   * removal. */
  may_change: string[];
  /** As `test_patch`, but nothing of these tests reaches `feedback`. */
  hidden_tests: string;
  /** "bug-fix", "feature", "refactor", "tests" or "chore". One that is stated is enforced. */
  intent: string;
  /** By rule, what becomes of a finding for review: "allow", "review" or "reject". */
  review: Record<string, string>;
  /** Finds the changed lines that no test executes. */
  coverage: boolean;
  /** Tries up to so many mutations of the changed lines. */
  mutations: number;
  /** Globs of the JUnit XML or TAP files that the test command writes. */
  test_reports: string[];
  /** What is to be done, in plain words. `solve` does it, and `verify` asks whether a patch
   * does. */
  task: string;
  /** A model behind an HTTP API, and more of them. `base_url` is the default for all. */
  model: string;
  base_url: string;
  models: ModelSettings[];
  /** How many replies each candidate gets. Default 4. */
  attempts: number;
  /** Default 1. */
  candidates: number;
  /** Asks for tests even where some are required. */
  generate_tests: boolean;
  /** The generator: a program that prints replies, or one that edits a copy of the project. */
  generator_command: string;
  agent_command: string;
  /** Budgets for all candidates together. Default: none. */
  token_budget: number;
  cost_budget: number;
  time_budget: string;
  /** How much of the project a prompt may hold. Default 12000. */
  context_tokens: number;
  /** "search-replace", "whole-file" or "diff". */
  edit_format: string;
  /** A folder of prompt templates that replace the built-in ones. */
  templates: string;
  /** By failure: the router's steps, with commas between them. */
  remedies: Record<string, string>;
  /** Recorded with the run, to filter and group reports by. JSON may also use the flag's name. */
  labels: string[];
  /** What `compare` pairs runs by. */
  task_id: string;
  /** The run stays out of every report that does not ask for held-out runs. */
  held_out: boolean;
  /** The repository's name in reports. Default: its path. */
  repo_name: string;
  /** As `test_patch` and `hidden_tests`, with the edit itself in place of its file. */
  test_patch_text: string;
  hidden_tests_text: string;
  /** Run only the tests that reach the changed code, where that can be told, and the required
   * ones. */
  affected: boolean;
  /** The Python to use, in place of the one that the project asks for: a version, or a path. */
  python: string;
  /** Runs the set-up again for a patch that declares dependencies, and tests it with them. */
  install_dependencies: boolean;
  /** For `backtest`: how many commits to judge, going back from `base`. Default 10. */
  commits: number;
  /** In place of `base`: the base is where HEAD forked from this revision. With no patch, the
   * patch is all work since then, committed or not. `backtest` judges the commits since then. */
  since: string;
  /** The `effort` of each model that has none of its own. */
  effort: string;
}

export type StoppedBy = "UNSPECIFIED" | "NONE" | "TIMEOUT" | "CPU" | "MEMORY" | "VIOLATION" |
  "CANCELLED";

/** What the sandbox really enforced. */
export interface Isolation {
  /** "namespaces" or "process", or empty where nothing ran. */
  level: string;
  namespaces: string[];
  seccomp: boolean;
  /** What enforced each limit: "cgroup-v1", "cgroup-v2", "supervisor", "rlimit" or "tmpfs". */
  memory_limit: string;
  cpu_limit: string;
  process_limit: string;
  disk_limit: string;
  /** The command was forked from a preloaded interpreter, not started afresh. */
  warm: boolean;
  /** The version of Landlock that confined file access. 0 where mounts did. */
  landlock: number;
  /** "overlay" or "copy". */
  workspace: string;
  /** "none" or "allow-list". */
  network: string;
  /** The command could start no other program. */
  no_exec: boolean;
  /** Denied system calls and connections are in `violations`. If not, they were only denied. */
  audited: boolean;
}

/** Something that the command was denied, or a limit that it ran into. */
export interface Violation {
  /** A limit: "disk", "processes", "memory", "cpu" or "timeout". A denial: "syscall", "exec" or
   * "connection". Or "escape", a system call aimed at the sandbox itself. */
  rule: string;
  /** Completes "the command ...". */
  message: string;
  /** The system call, program or address. */
  subject: string;
  count: number;
}

/** The traffic to one allowed host. */
export interface Connection {
  /** "HOST:PORT". */
  address: string;
  count: number;
  sent_mib: number;
  received_mib: number;
}

export interface RunResult {
  /** 128 plus the signal's number if a signal ended the command. */
  exit_code: number;
  signal: number;
  stopped_by: StoppedBy;
  /** Past the output limit, the head and the tail are kept. */
  stdout: string;
  stderr: string;
  output_truncated: boolean;
  seconds: number;
  cpu_seconds: number;
  peak_memory_mib: number;
  violations: Violation[];
  isolation: Isolation;
  connections: Connection[];
}

export interface Attempt {
  /** Both from 1. */
  candidate: number;
  attempt: number;
  verdict: Verdict;
  reply: Reply;
  /** The router's step for it. Empty if none was needed, or no attempt was left. */
  remedy: string;
  /** An equal patch had been judged, and this is that one's verdict. */
  repeated: boolean;
}

export interface DroppedTest {
  name: string;
  reason: string;
}

export interface GeneratedTests {
  files: string[];
  kept: string[];
  dropped: DroppedTest[];
  replies: Reply[];
}

/** Candidates whose patches are equal, or pass the same generated tests. */
export interface Group {
  candidates: number[];
  outcome: Outcome;
  tests_passed: number;
}

export interface Solution {
  outcome: Outcome;
  /** Of the chosen attempt, with the hidden tests if there are any. Its `diff` is the patch. */
  verdict: Verdict;
  /** By candidate, then in order. */
  attempts: Attempt[];
  run_id: string;
  /** How it went, and if no patch was accepted, why not. */
  summary: string;
  intent: string;
  /** The chosen attempt. 0 if there was none. */
  candidate: number;
  attempt: number;
  tests: GeneratedTests;
  /** The winning group first. `agreement` is its share of the candidates, from 0 to 1. */
  groups: Group[];
  agreement: number;
  /** Of all the replies. */
  input_tokens: number;
  output_tokens: number;
  cost: number;
  seconds: number;
}

export type Outcome = "UNSPECIFIED" | "ACCEPTED" | "REJECTED" | "NEEDS_REVIEW" | "INCONCLUSIVE";

export type Failure = "UNSPECIFIED" | "NONE" | "EDIT" | "SYNTAX" | "POLICY" | "LINT" |
  "TYPE_CHECK" | "DEPENDENCY" | "BUILD" | "EXCEPTION" | "ASSERTION" | "CRASH" | "TIMEOUT" |
  "RESOURCE_LIMIT" | "SANDBOX_VIOLATION" | "TAMPERING" | "UNPROVEN" | "ENVIRONMENT";

export type Scope = "UNSPECIFIED" | "STATIC" | "SUBSET" | "FULL";

export type Evidence = "UNSPECIFIED" | "NONE" | "NO_REGRESSION" | "PROVEN";

export type Severity = "UNSPECIFIED" | "NOTE" | "WARNING" | "REVIEW" | "ERROR";

export interface Finding {
  rule: string;
  severity: Severity;
  /** From the project's folder. Empty if the finding is about no one file. */
  path: string;
  /** From 1, in the patched file; columns count code points and the end is exclusive. 0 if
   * unknown. */
  line: number;
  column: number;
  end_line: number;
  end_column: number;
  message: string;
  /** What the verdict's `failure` is when this finding decides it. */
  failure: Failure;
  /** The text of `line`, where it is safe to show. */
  source_line: string;
}

export type TestStatus = "UNSPECIFIED" | "PASSED" | "FAILED" | "SKIPPED" | "NOT_RUN";

/** One step of a stack trace, within the project. */
export interface Frame {
  path: string;
  line: number;
  function: string;
  source_line: string;
}

export interface TestResult {
  id: string;
  status: TestStatus;
  base_status: TestStatus;
  seconds: number;
  /** The rest explains a test that did not pass. */
  failure: Failure;
  exception: string;
  message: string;
  /** Outermost first. */
  frames: Frame[];
  /** The CPU time of the test and its children. 0 where the runner cannot tell. */
  cpu_seconds: number;
  /** The subtests that failed, where a test with all its subtests is one result. */
  failed_subtests: string[];
}

/** Every list of ids is sorted. */
export interface Tests {
  passed: number;
  failed: number;
  skipped: number;
  fixed: string[];
  broken: string[];
  still_failing: string[];
  added: string[];
  missing: string[];
  flaky: string[];
  results: TestResult[];
  /** The tests that stand between the patch and acceptance: broken, required, added or changed. */
  blocking: string[];
  /** The tests that make the evidence PROVEN: they fail on the base's source and pass on the
   * patch's. */
  proving: string[];
}

export interface Stage {
  name: string;
  seconds: number;
  /** Present where a command ran. */
  run?: RunResult;
}

/** A file as an edit leaves it. */
export interface FileContent {
  path: string;
  deleted: boolean;
  /** One of the two is set: `text` if the content is UTF-8. */
  text: string;
  data: Base64;
}

export interface Verdict {
  outcome: Outcome;
  failure: Failure;
  scope: Scope;
  evidence: Evidence;
  findings: Finding[];
  tests: Tests;
  feedback: string;
  diff: string;
  stages: Stage[];
  run_id: string;
  isolation: Isolation;
  /** How the tests were run: the command, and the variables ("NAME=value") that it was given.
   * One that came from the caller or the host may be a secret, and has only its name here. */
  test_command: string;
  environment: string[];
  /** From `apply` with `dry_run`. */
  files: FileContent[];
  analysis: Analysis;
  strength: Strength;
}

/** The verdicts of `verify_many`, in the order of the patches. */
export interface Verdicts {
  verdicts: Verdict[];
}

/** Sent while a call is under way. */
export interface Progress {
  /** A stage's name, as in Verdict.stages. */
  stage: string;
  /** The test that is running, if one is. */
  test: string;
  /** Tests finished and tests in all. Both are 0 where there is nothing to count. */
  done: number;
  total: number;
  /** In `verify_many`, which patch this is about, from 0. */
  patch: number;
  /** In `solve`, which attempt this is about. It has the stage "generate" while the generator
   * works, and "attempt", with an outcome and a failure, once it is judged. */
  candidate: number;
  attempt: number;
  outcome: Outcome;
  failure: Failure;
}

export type EntryKind = "UNSPECIFIED" | "FILE" | "FOLDER" | "LINK";

export interface FolderEntry {
  /** From the project's folder. */
  path: string;
  kind: EntryKind;
  /** Of a file, in bytes. */
  size: number;
  executable: boolean;
  /** Of a link. */
  target: string;
}
