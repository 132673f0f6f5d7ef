/* Patchvet's stable C interface: JSON in, JSON out. The messages are those of the patchvet.v1
 * schema, with snake_case names.
 *
 * A call that can fail returns NULL, or an error that the caller frees; its output is then NULL.
 * A failing patch is a verdict, not an error. Every `_free` takes NULL. */
#ifndef PATCHVET_PATCHVET_H_
#define PATCHVET_PATCHVET_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct patchvet_engine patchvet_engine;
typedef struct patchvet_call patchvet_call;
typedef struct patchvet_buffer patchvet_buffer;
typedef struct patchvet_error patchvet_error;

/* The values of patchvet_error_code. Later versions may add others. */
enum {
  PATCHVET_OK = 0,
  PATCHVET_CANCELLED = 1,
  PATCHVET_INVALID_ARGUMENT = 3, /* A bad request or setting. */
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

/* Tries the sandbox and looks at the project, running none of its code. Gives a Diagnosis. */
patchvet_error* patchvet_doctor(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_diagnosis_json);

/* Grants what the project's settings ask of the host, until they change. Gives a Grant. */
patchvet_error* patchvet_trust(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_grant_json);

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

void patchvet_call_free(patchvet_call* call);

/* NUL-terminated UTF-8. The size does not count the NUL. */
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
