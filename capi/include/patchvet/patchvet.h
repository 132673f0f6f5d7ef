/* Patchvet's stable C interface: JSON in, JSON out. The messages are those of the patchvet.v1
 * schema, with snake_case names.
 *
 * A call that can fail returns NULL, or an error that the caller frees; its output is then NULL.
 * A failing patch is a verdict, not an error. Every `_free` takes NULL. */
#ifndef PATCHVET_PATCHVET_H_
#define PATCHVET_PATCHVET_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct patchvet_engine patchvet_engine;
typedef struct patchvet_workspace patchvet_workspace;
typedef struct patchvet_call patchvet_call;
typedef struct patchvet_buffer patchvet_buffer;
typedef struct patchvet_error patchvet_error;
typedef struct patchvet_reply patchvet_reply;
typedef struct patchvet_task patchvet_task;

/* The values of patchvet_error_code. Later versions may add others. */
enum {
  PATCHVET_OK = 0,
  PATCHVET_CANCELLED = 1,
  PATCHVET_INVALID_ARGUMENT = 3, /* A bad request or setting. */
  PATCHVET_NOT_FOUND = 5,        /* A workspace has no such file, or the store no such run. */
  PATCHVET_INTERNAL = 13,
  PATCHVET_UNAVAILABLE = 14 /* The host cannot do it, as when `run` gets no sandbox. */
};

/* "MAJOR.MINOR.PATCH", in static storage. */
const char* patchvet_version(void);

/* `options_json` is an EngineOptions, or NULL. An engine may be shared between threads, and gets
 * faster with use. Free it only when no call is under way. */
patchvet_error* patchvet_engine_new(const char* options_json, patchvet_engine** out);
void patchvet_engine_free(patchvet_engine* engine);

/* In each job, `request_json` is a Request and `call` may be NULL.
 * A NULL `patch` with a size of 0 means the request's `edits`, or else the uncommitted work. */

/* Gates the patch, runs the tests and compares them with the base. Gives a Verdict. */
patchvet_error* patchvet_verify(patchvet_engine* engine, const char* request_json,
                                const void* patch, size_t patch_size, patchvet_call* call,
                                patchvet_buffer** out_verdict_json);

/* The same for `count` patches, on all cores. Gives {"verdicts": [...]}, in order. */
patchvet_error* patchvet_verify_many(patchvet_engine* engine, const char* request_json,
                                     const void* const* patches, const size_t* patch_sizes,
                                     size_t count, patchvet_call* call,
                                     patchvet_buffer** out_verdicts_json);

/* Reads the edit and runs the static gates only. Gives a Verdict. */
patchvet_error* patchvet_check(patchvet_engine* engine, const char* request_json, const void* patch,
                               size_t patch_size, patchvet_call* call,
                               patchvet_buffer** out_verdict_json);

/* Writes the edit to the working tree, whole or not at all. Gives a Verdict. */
patchvet_error* patchvet_apply(patchvet_engine* engine, const char* request_json, const void* patch,
                               size_t patch_size, patchvet_call* call,
                               patchvet_buffer** out_verdict_json);

/* Runs the request's `command` in the sandbox. Gives a RunResult. */
patchvet_error* patchvet_run(patchvet_engine* engine, const char* request_json, patchvet_call* call,
                             patchvet_buffer** out_result_json);

/* Generates, judges and repairs patches for the request's `task`. Gives a Solution. The generator
 * is the call's, or else the one that the request names. */
patchvet_error* patchvet_solve(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_solution_json);

/* Judges each of the last `commits` commits against its parent. Gives a Backtest. */
patchvet_error* patchvet_backtest(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_backtest_json);

/* Tries the sandbox and looks at the project, running none of its code. Gives a Diagnosis. */
patchvet_error* patchvet_doctor(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_diagnosis_json);

/* Grants what the project's settings ask of the host, until they change. Gives a Grant. */
patchvet_error* patchvet_trust(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_grant_json);

/* Takes a CacheRequest, and gives a CacheReport. "{}" only looks. */
patchvet_error* patchvet_cache(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_report_json);

/* Recorded runs. A `run` is an id, a start of one, the URL of a pull request, or "last". */

/* Takes a RunRequest, and gives a Run. */
patchvet_error* patchvet_get_run(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_run_json);

/* Takes a RunFilter, and gives RunSummaries, the newest first. */
patchvet_error* patchvet_list_runs(patchvet_engine* engine, const char* filter_json,
                                   patchvet_call* call, patchvet_buffer** out_summaries_json);

/* Records {"runs": [...]} that were made elsewhere, all or none. A known id is skipped. */
patchvet_error* patchvet_add_runs(patchvet_engine* engine, const char* runs_json);

/* Takes a ReviewRequest, and gives the RunSummary with the review as it now stands. */
patchvet_error* patchvet_record_review(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_summary_json);

/* From now on, `url` names `run`. */
patchvet_error* patchvet_link_pull_request(patchvet_engine* engine, const char* run,
                                           const char* url);

/* Takes a ReportRequest, and gives a Report. */
patchvet_error* patchvet_report(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_report_json);

/* Takes a ReportRequest too, and gives one HTML page that needs no other file. */
patchvet_error* patchvet_dashboard(patchvet_engine* engine, const char* request_json,
                                   patchvet_call* call, patchvet_buffer** out_html);

/* `type` says what `json` is: "Report", "Run", "RunSummaries" or "Replay". `format` is "text",
 * "json" or "csv"; for the first two types also "prometheus" or "html". */
patchvet_error* patchvet_render(patchvet_engine* engine, const char* type, const char* json,
                                const char* format, patchvet_buffer** out_text);

/* Does a run again from what was recorded. Takes a ReplayRequest, and gives a Replay. */
patchvet_error* patchvet_replay(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_replay_json);

/* Takes a PruneRequest, and gives a Pruning. */
patchvet_error* patchvet_prune_runs(patchvet_engine* engine, const char* request_json,
                                    patchvet_call* call, patchvet_buffer** out_pruning_json);

/* Makes a commit, a branch or a pull request. Takes a DispatchRequest, and gives a Dispatch. */
patchvet_error* patchvet_dispatch(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_dispatch_json);

/* Takes an EvalRequest, and gives an EvalSummary. Without `predictions`, it asks a generator as
 * patchvet_solve does. */
patchvet_error* patchvet_evaluate(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_summary_json);

/* Grades samples from memory. Takes a RewardRequest, and gives Rewards. */
patchvet_error* patchvet_rewards(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_rewards_json);

/* Makes a task of a solved run. Takes a PromoteRequest, and gives a Promotion. */
patchvet_error* patchvet_promote(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_promotion_json);

/* Sets tasks aside as held out. Takes a SplitRequest, and gives a DatasetSplit. */
patchvet_error* patchvet_split_dataset(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_split_json);

/* Whether one configuration beats another. Takes a CompareRequest, and gives a Comparison. */
patchvet_error* patchvet_compare(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_comparison_json);

/* A scratch copy of the base, whose files last from one command to the next and go when it is
 * freed. `request_json` gives the defaults of its calls, whose own requests are laid over it.
 * It may be shared between threads and may outlive its engine. Free it only when no call is under
 * way. Calls that change files take turns; the others do not wait. */
patchvet_error* patchvet_workspace_new(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_workspace** out);
void patchvet_workspace_free(patchvet_workspace* workspace);

/* As patchvet_run and patchvet_apply, on the workspace's present files. */
patchvet_error* patchvet_workspace_run(patchvet_workspace* workspace, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_result_json);
patchvet_error* patchvet_workspace_apply(patchvet_workspace* workspace, const char* request_json,
                                         const void* patch, size_t patch_size, patchvet_call* call,
                                         patchvet_buffer** out_verdict_json);

/* A `path` starts at the project's folder, or is absolute as commands see it. It may not lead
 * outside the workspace. `_read` gives raw bytes, and `_list` a Listing. */
patchvet_error* patchvet_workspace_read(patchvet_workspace* workspace, const char* path,
                                        patchvet_buffer** out_content);
patchvet_error* patchvet_workspace_list(patchvet_workspace* workspace, const char* path,
                                        int recursive, patchvet_buffer** out_listing_json);
/* Makes folders as needed. `executable` is 1, 0, or -1 to leave that as it is. */
patchvet_error* patchvet_workspace_write(patchvet_workspace* workspace, const char* path,
                                         const void* content, size_t content_size, int executable,
                                         patchvet_call* call);
/* A file, a link, or a folder with all that it holds. */
patchvet_error* patchvet_workspace_remove(patchvet_workspace* workspace, const char* path,
                                          patchvet_call* call);

/* Against the base, for `git apply`, without ignored files. Empty if nothing differs. */
patchvet_error* patchvet_workspace_diff(patchvet_workspace* workspace, patchvet_buffer** out_diff);

/* Judge that diff in a fresh sandbox. Each gives a Verdict. */
patchvet_error* patchvet_workspace_verify(patchvet_workspace* workspace, const char* request_json,
                                          patchvet_call* call, patchvet_buffer** out_verdict_json);
patchvet_error* patchvet_workspace_check(patchvet_workspace* workspace, const char* request_json,
                                         patchvet_call* call, patchvet_buffer** out_verdict_json);

/* Another workspace with the present files. Nothing is copied. Left alone, it is a snapshot. */
patchvet_error* patchvet_workspace_branch(patchvet_workspace* workspace, patchvet_workspace** out);
/* Takes the files of `snapshot`, which must stem from the same patchvet_workspace_new. */
patchvet_error* patchvet_workspace_restore(patchvet_workspace* workspace,
                                           patchvet_workspace* snapshot, patchvet_call* call);

/* Carries cancellation and callbacks into a job. NULL only if memory has run out. */
patchvet_call* patchvet_call_new(void);

/* From any thread or callback, before or during the job; not from a signal handler. It lasts. The
 * job fails with PATCHVET_CANCELLED, except that a command under way gives its RunResult. */
void patchvet_call_cancel(patchvet_call* call);

/* `progress_json` is a Progress, valid until the callback returns. Callbacks may come from another
 * thread, but one at a time, and never after the job has returned. Set it before the job. */
typedef void (*patchvet_progress_callback)(void* user, const char* progress_json);
void patchvet_call_set_progress(patchvet_call* call, patchvet_progress_callback callback,
                                void* user);

/* For a command: all of its output as it comes, raw and valid until the callback returns.
 * `stream` is 1 for standard output and 2 for errors. The rules for progress hold here too. */
typedef void (*patchvet_output_callback)(void* user, int stream, const void* bytes, size_t size);
void patchvet_call_set_output(patchvet_call* call, patchvet_output_callback callback, void* user);

/* For a command: a descriptor, which stays the caller's, to be read as standard input after the
 * request's `stdin`. -1 means none. */
void patchvet_call_set_input(patchvet_call* call, int descriptor);

/* `request_json` is a GeneratorRequest. It and `reply` are valid until the generator returns, by
 * when it has set the reply's text or an error. Unlike the other callbacks, a generator may be
 * called from several threads at once. */
typedef void (*patchvet_generator_callback)(void* user, const char* request_json,
                                            patchvet_reply* reply);
void patchvet_call_set_generator(patchvet_call* call, patchvet_generator_callback callback,
                                 void* user);

/* These three copy what they are given. */
void patchvet_reply_set_text(patchvet_reply* reply, const void* text, size_t size);
/* A Reply: the model, tokens, cost and ending. Its `text`, if it has one, counts too. */
void patchvet_reply_set_metadata(patchvet_reply* reply, const char* reply_json);
/* Ends the candidate; or with `too_long` other than 0, asks for a shorter prompt. */
void patchvet_reply_set_error(patchvet_reply* reply, const char* message, int too_long);
/* Other than 0 once the answer is not wanted: the call is cancelled, or its time is spent. */
int patchvet_reply_cancelled(const patchvet_reply* reply);

/* A static check of the caller's own, which runs after the built-in gates in `verify`,
 * `verify_many`, `check` and `solve`, and in a workspace's `verify` and `check`. `request_json` is
 * a GateRequest. It and `reply` are valid until the gate returns, by when it has set the reply's
 * findings. If it sets an error or nothing, the verdict is INCONCLUSIVE. Like a generator, it may
 * be called from several threads at once. Add it before the job; `name` is copied. */
typedef void (*patchvet_gate_callback)(void* user, const char* request_json, patchvet_reply* reply);
patchvet_error* patchvet_call_add_gate(patchvet_call* call, const char* name,
                                       patchvet_gate_callback callback, void* user);
/* A GateReply, which is copied: {"findings": [...]}, or "{}" to let the patch pass. */
void patchvet_reply_set_findings(patchvet_reply* reply, const char* gate_reply_json);

void patchvet_call_free(patchvet_call* call);

/* For hosts with an event loop. A task makes one of the calls above on a thread of the library's
 * own, and tells of it through a socket: nothing waits, and nothing is called back.
 *
 * `function` is the call's name without "patchvet_": a job, a workspace's function other than
 * `_branch`, or "engine_free". NULL only if memory has run out. */
patchvet_task* patchvet_task_new(const char* function);

/* Add the function's arguments in order, without `call` and the result. Text and bytes are copied;
 * handles must last until the task has ended. Leave a NULL patch out, and add those of
 * `verify_many` one by one. Bytes after the request of a `run` are its standard input. */
void patchvet_task_add_engine(patchvet_task* task, patchvet_engine* engine);
void patchvet_task_add_workspace(patchvet_task* task, patchvet_workspace* workspace);
void patchvet_task_add_bytes(patchvet_task* task, const void* bytes, size_t size);
void patchvet_task_add_int(patchvet_task* task, int number);

/* As patchvet_call_add_gate. The gate is asked by PATCHVET_EVENT_GATE. */
void patchvet_task_add_gate(patchvet_task* task, const char* name);

/* An event is three uint32_t in the host's byte order, its kind, a number and a size, and then so
 * many bytes. The last is a result or an error. */
enum {
  PATCHVET_EVENT_RESULT = 1,     /* What the function gives in its buffer, if anything. */
  PATCHVET_EVENT_ERROR = 2,      /* The number is the code, and the bytes are the message. */
  PATCHVET_EVENT_PROGRESS = 4,   /* A Progress. */
  PATCHVET_EVENT_OUTPUT = 8,     /* The number is the stream. */
  PATCHVET_EVENT_QUESTION = 16,  /* A GeneratorRequest, to be answered under its number. */
  PATCHVET_EVENT_WITHDRAWN = 32, /* That question's answer is not wanted any more. */
  PATCHVET_EVENT_GATE = 64       /* A question for a gate: a GateRequest. */
};

/* `events` is the sum of the kinds that are wanted, of progress, output and questions. The caller
 * reads them from `*out_socket`, and closes it. The job waits while the socket is full. */
patchvet_error* patchvet_task_start(patchvet_task* task, int events, int* out_socket);

/* As patchvet_call_cancel, patchvet_reply_set_metadata and patchvet_reply_set_error; for a
 * gate, `reply_json` is a GateReply. A question that is answered or withdrawn is passed over. */
void patchvet_task_cancel(patchvet_task* task);
void patchvet_task_reply(patchvet_task* task, uint32_t question, const char* reply_json);
void patchvet_task_refuse(patchvet_task* task, uint32_t question, const char* message,
                          int too_long);

/* After the result of "workspace_new": the workspace, which is then the caller's. Else NULL. */
patchvet_workspace* patchvet_task_take_workspace(patchvet_task* task);

/* Before the last event, this cancels the task and waits for it. */
void patchvet_task_free(patchvet_task* task);

/* NUL-terminated, and UTF-8 unless it is a file's content. The size does not count the NUL. */
const char* patchvet_buffer_data(const patchvet_buffer* buffer);
size_t patchvet_buffer_size(const patchvet_buffer* buffer);
void patchvet_buffer_free(patchvet_buffer* buffer);

int patchvet_error_code(const patchvet_error* error);
const char* patchvet_error_message(const patchvet_error* error);
void patchvet_error_free(patchvet_error* error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PATCHVET_PATCHVET_H_ */
