/* The C ABI, used from C, on examples/search. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier) */

#include <ftw.h>
#include <patchvet/patchvet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPO "{\"repo\": \"" PATCHVET_EXAMPLE "\", \"base\": \"WORKTREE\""

enum { kSkipped = 77 };

static int failures = 0;

static void Expect(int holds, int line, const char* seen) {
  if (!holds) fprintf(stderr, "line %d: unexpected: %s\n", line, seen);
  failures += !holds;
}

/* Both free what they are given. */
static void ExpectAnswer(patchvet_error* error, patchvet_buffer** out, const char* part, int line) {
  const char* json = patchvet_buffer_data(*out);
  Expect(error == NULL, line, patchvet_error_message(error));
  Expect(strstr(json, part) != NULL && strlen(json) == patchvet_buffer_size(*out), line, json);
  patchvet_error_free(error);
  patchvet_buffer_free(*out);
}

static void ExpectError(patchvet_error* error, int code, const char* part, int line) {
  const char* message = patchvet_error_message(error);
  Expect(patchvet_error_code(error) == code && strstr(message, part) != NULL, line, message);
  patchvet_error_free(error);
}

#define ANSWERS(call, part) ExpectAnswer((call), &out, (part), __LINE__)
#define REFUSES(call, part) ExpectError((call), PATCHVET_INVALID_ARGUMENT, (part), __LINE__)

typedef struct {
  char bytes[4096];
  size_t size;
} Patch;

static Patch Load(const char* path) {
  Patch patch = {0};
  FILE* file = fopen(path, "rb");
  if (file == NULL) abort();
  patch.size = fread(patch.bytes, 1, sizeof patch.bytes, file);
  fclose(file);
  return patch;
}

static void CancelAtTheTests(void* call, const char* progress_json) {
  if (strstr(progress_json, "\"stage\":\"tests\"") != NULL) patchvet_call_cancel(call);
}

static void TestJobs(patchvet_engine* engine) {
  const Patch right = Load(PATCHVET_EXAMPLE "/right.patch");
  const Patch wrong = Load(PATCHVET_EXAMPLE "/wrong.patch");
  patchvet_buffer* out = NULL;
  ANSWERS(patchvet_verify(engine, REPO "}", right.bytes, right.size, NULL, &out),
          "\"outcome\":\"ACCEPTED\"");
  ANSWERS(patchvet_verify(engine, REPO "}", "\xff\0\1", 3, NULL, &out), "\"failure\":\"EDIT\"");
  ANSWERS(patchvet_check(engine, REPO "}", wrong.bytes, wrong.size, NULL, &out),
          "\"scope\":\"STATIC\"");
  ANSWERS(patchvet_apply(engine, REPO ", \"dry_run\": true}", right.bytes, right.size, NULL, &out),
          "\"files\":[{");
  ANSWERS(patchvet_run(engine, REPO ", \"command\": [\"ls\"]}", NULL, &out), "search.py");

  ANSWERS(patchvet_doctor(engine, REPO "}", NULL, &out), "python3 -m pytest");
  ANSWERS(patchvet_trust(engine, REPO "}", NULL, &out), "\"asks\":[]");
  ANSWERS(patchvet_cache(engine, "{}", NULL, &out), "\"kind\":\"layer\"");

  const void* patches[] = {right.bytes, wrong.bytes};
  const size_t sizes[] = {right.size, wrong.size};
  ANSWERS(patchvet_verify_many(engine, REPO "}", patches, sizes, 2, NULL, &out),
          "},{\"outcome\":\"REJECTED\"");

  patchvet_call* call = patchvet_call_new();
  patchvet_call_set_progress(call, CancelAtTheTests, call);
  ExpectError(patchvet_verify(engine, REPO "}", right.bytes, right.size, call, &out),
              PATCHVET_CANCELLED, "cancelled", __LINE__);
  Expect(out == NULL, __LINE__, "a result beside an error");
  patchvet_call_free(call);
}

#define SUCCEEDS(call) ExpectError((call), PATCHVET_OK, "", __LINE__)

static void KeepErrors(void* kept, int stream, const void* bytes, size_t size) {
  Patch* errors = kept;
  if (stream != 2 || errors->size + size >= sizeof errors->bytes) return;
  memcpy(errors->bytes + errors->size, bytes, size);
  errors->size += size;
}

static void TestStreams(patchvet_workspace* workspace) {
  patchvet_buffer* out = NULL;
  Patch errors = {0};
  int ends[2];
  if (pipe(ends) != 0 || write(ends[1], "b\0c", 3) != 3 || close(ends[1]) != 0) abort();
  patchvet_call* call = patchvet_call_new();
  patchvet_call_set_output(call, KeepErrors, &errors);
  patchvet_call_set_input(call, ends[0]);
  ANSWERS(patchvet_workspace_run(
              workspace, "{\"command\": [\"sh\", \"-c\", \"tee kept >&2\"], \"stdin\": \"a\"}",
              call, &out),
          "\"exit_code\":0");
  patchvet_call_free(call);
  close(ends[0]);
  Expect(errors.size == 4 && memcmp(errors.bytes, "ab\0c", 4) == 0, __LINE__, errors.bytes);
  SUCCEEDS(patchvet_workspace_read(workspace, "kept", &out));
  Expect(patchvet_buffer_size(out) == 4 && memcmp(patchvet_buffer_data(out), "ab\0c", 4) == 0,
         __LINE__, patchvet_buffer_data(out));
  patchvet_buffer_free(out);
  SUCCEEDS(patchvet_workspace_remove(workspace, "kept", NULL));
  ExpectError(patchvet_workspace_read(workspace, "kept", &out), PATCHVET_NOT_FOUND, "kept",
              __LINE__);
  Expect(out == NULL, __LINE__, "a result beside an error");
}

/* With its engine freed first. */
static void TestWorkspace(const char* options) {
  const Patch right = Load(PATCHVET_EXAMPLE "/right.patch");
  patchvet_engine* engine = NULL;
  patchvet_workspace* workspace = NULL;
  patchvet_workspace* snapshot = NULL;
  patchvet_buffer* out = NULL;
  SUCCEEDS(patchvet_engine_new(options, &engine));
  SUCCEEDS(patchvet_workspace_new(engine, REPO "}", NULL, &workspace));
  patchvet_engine_free(engine);

  TestStreams(workspace);
  ANSWERS(patchvet_workspace_apply(workspace, "{}", right.bytes, right.size, NULL, &out),
          "\"outcome\":\"ACCEPTED\"");
  SUCCEEDS(patchvet_workspace_branch(workspace, &snapshot));
  SUCCEEDS(patchvet_workspace_write(workspace, "tools/new.py", "x = (", 5, 1, NULL));
  ANSWERS(patchvet_workspace_list(workspace, ".", 1, &out), "\"path\":\"tools/new.py\"");
  ANSWERS(patchvet_workspace_diff(workspace, &out), "new file mode 100755");
  ANSWERS(patchvet_workspace_check(workspace, "{}", NULL, &out), "\"failure\":\"SYNTAX\"");
  SUCCEEDS(patchvet_workspace_restore(workspace, snapshot, NULL));
  ANSWERS(patchvet_workspace_verify(workspace, "{}", NULL, &out), "\"evidence\":\"PROVEN\"");

  REFUSES(patchvet_workspace_diff(NULL, &out), "workspace");
  REFUSES(patchvet_workspace_read(workspace, NULL, &out), "path");
  REFUSES(patchvet_workspace_read(workspace, "search.py", NULL), "result");
  REFUSES(patchvet_workspace_write(workspace, "a", NULL, 1, -1, NULL), "content");
  REFUSES(patchvet_workspace_restore(workspace, NULL, NULL), "snapshot");
  REFUSES(patchvet_workspace_verify(workspace, REPO "}", NULL, &out), "repo");
  patchvet_workspace_free(workspace);
  patchvet_workspace_free(snapshot);
  patchvet_workspace_free(NULL);
}

static void TestBadArguments(patchvet_engine* engine) {
  patchvet_buffer* out = NULL;
  patchvet_engine* other = NULL;
  REFUSES(patchvet_engine_new(NULL, NULL), "NULL");
  REFUSES(patchvet_engine_new("{\"hoem\": \"x\"}", &other), "hoem");
  REFUSES(patchvet_verify(NULL, "{}", "x", 1, NULL, &out), "engine");
  REFUSES(patchvet_verify(engine, NULL, "x", 1, NULL, &out), "request");
  REFUSES(patchvet_verify(engine, "{}", "x", 1, NULL, NULL), "result");
  REFUSES(patchvet_verify(engine, "{}", NULL, 1, NULL, &out), "patch");
  REFUSES(patchvet_verify(engine, "{\"repo\": ", "x", 1, NULL, &out), "request");
  REFUSES(patchvet_verify(engine, "[]", "x", 1, NULL, &out), "object");
  REFUSES(patchvet_verify(engine, "{\"repo\": \"\xff\"}", "x", 1, NULL, &out), "UTF-8");
  REFUSES(patchvet_verify(engine, "{\"repo\": 3}", "x", 1, NULL, &out), "repo");
  REFUSES(patchvet_verify(engine, "{\"requier\": []}", "x", 1, NULL, &out), "requier");
  REFUSES(patchvet_verify_many(engine, "{}", NULL, NULL, 2, NULL, &out), "NULL");
  REFUSES(patchvet_run(engine, REPO "}", NULL, &out), "command");
  REFUSES(patchvet_cache(engine, "{\"prune_to\": \"much\"}", NULL, &out), "much");
  patchvet_engine_free(NULL);
  patchvet_call_cancel(NULL);
  patchvet_call_free(NULL);
}

/* Says that the first prompt is too long, sends the wrong patch, and then the right one. */
static void Generate(void* calls, const char* request_json, patchvet_reply* reply) {
  const int call = ++*(int*)calls;
  Expect(!patchvet_reply_cancelled(reply) && strstr(request_json, "\"purpose\":\"EDIT\"") != NULL,
         __LINE__, request_json);
  if (call == 1) {
    patchvet_reply_set_error(reply, "too long", 1);
    return;
  }
  const Patch patch =
      Load(call == 2 ? PATCHVET_EXAMPLE "/wrong.patch" : PATCHVET_EXAMPLE "/right.patch");
  patchvet_reply_set_text(reply, patch.bytes, patch.size);
  patchvet_reply_set_metadata(reply, "{\"model\": \"scripted\"}");
}

static void TestSolve(patchvet_engine* engine) {
  const char* request = REPO ", \"task\": \"Fix the search\", \"require\": [\"tests\"]}";
  patchvet_buffer* out = NULL;
  REFUSES(patchvet_solve(engine, request, NULL, &out), "one generator");
  int calls = 0;
  patchvet_call* call = patchvet_call_new();
  patchvet_call_set_generator(call, Generate, &calls);
  ANSWERS(patchvet_solve(engine, request, call, &out), "Attempt 2 was accepted");
  Expect(calls == 3, __LINE__, "another number of calls");
  patchvet_call_free(call);
}

/* `user` is the reply to give, if any. */
static void Gate(void* user, const char* request_json, patchvet_reply* reply) {
  Expect(strstr(request_json, "\"gate\":\"mine\"") != NULL &&
             strstr(request_json, "search.py\",\"added_lines\":[{\"number\":6,") != NULL,
         __LINE__, request_json);
  patchvet_reply_set_text(reply, "", 0); /* That is no gate's answer. */
  if (user != NULL) patchvet_reply_set_findings(reply, user);
}

static void FailingGate(void* user, const char* request_json, patchvet_reply* reply) {
  Gate(user, request_json, reply);
  patchvet_reply_set_error(reply, "no licence", 0);
}

static patchvet_error* CheckWithGate(patchvet_engine* engine, patchvet_gate_callback gate,
                                     char* reply, patchvet_buffer** out) {
  const Patch right = Load(PATCHVET_EXAMPLE "/right.patch");
  patchvet_call* call = patchvet_call_new();
  SUCCEEDS(patchvet_call_add_gate(call, "mine", gate, reply));
  patchvet_error* error = patchvet_check(engine, REPO "}", right.bytes, right.size, call, out);
  patchvet_call_free(call);
  return error;
}

static void TestGates(patchvet_engine* engine) {
  patchvet_buffer* out = NULL;
  ANSWERS(CheckWithGate(engine, Gate, "{}", &out), "\"outcome\":\"ACCEPTED\"");
  ANSWERS(CheckWithGate(engine, Gate, "{\"findings\": [{}]}", &out),
          "\"rule\":\"mine\",\"severity\":\"ERROR\"");
  ANSWERS(CheckWithGate(engine, Gate, NULL, &out), "\"outcome\":\"INCONCLUSIVE\"");
  ANSWERS(CheckWithGate(engine, FailingGate, "{}", &out), "the gate `mine` failed: no licence");
  REFUSES(CheckWithGate(engine, Gate, "{\"findigns\": []}", &out), "findigns");
  REFUSES(patchvet_call_add_gate(NULL, "mine", Gate, NULL), "NULL");

  int events = -1;
  patchvet_task* task = patchvet_task_new("check");
  patchvet_task_add_gate(task, "");
  REFUSES(patchvet_task_start(task, 0, &events), "a gate needs a name");
  patchvet_task_free(task);
}

static void TestHistory(patchvet_engine* engine) {
  patchvet_buffer* out = NULL;
  patchvet_buffer* report = NULL;
  SUCCEEDS(patchvet_add_runs(engine, "{\"runs\": [{\"id\": \"foreign\", \"passed\": true}]}"));
  SUCCEEDS(patchvet_link_pull_request(engine, "foreign", "https://example.com/1"));
  ANSWERS(patchvet_get_run(engine, "{\"run\": \"https://example.com/1\"}", NULL, &out), "foreign");
  ANSWERS(patchvet_dashboard(engine, "{}", NULL, &out), "</html>");
  SUCCEEDS(patchvet_report(engine, "{}", NULL, &report));
  ANSWERS(patchvet_render(engine, "Report", patchvet_buffer_data(report), "prometheus", &out),
          "# TYPE");
  patchvet_buffer_free(report);

  ExpectError(patchvet_get_run(engine, "{\"run\": \"absent\"}", NULL, &out), PATCHVET_NOT_FOUND,
              "absent", __LINE__);
  REFUSES(patchvet_add_runs(engine, NULL), "NULL");
  REFUSES(patchvet_link_pull_request(engine, "foreign", NULL), "NULL");
  REFUSES(patchvet_render(engine, "Verdict", "{}", "text", &out), "Verdict");
  REFUSES(patchvet_render(engine, "Run", "{}", NULL, &out), "NULL");
  REFUSES(patchvet_compare(engine, "{\"c\": 1}", NULL, &out), "c");
  REFUSES(patchvet_evaluate(engine, "{}", NULL, &out), "data");
}

static patchvet_task* NewTask(const char* function, patchvet_engine* engine, const char* request) {
  patchvet_task* task = patchvet_task_new(function);
  patchvet_task_add_engine(task, engine);
  if (request != NULL) patchvet_task_add_bytes(task, request, strlen(request));
  return task;
}

static void TestTasks(patchvet_engine* engine) {
  int events = -1;
  patchvet_task* unknown = NewTask("verfy", engine, "{}");
  patchvet_task* incomplete = NewTask("verify", engine, NULL);
  REFUSES(patchvet_task_start(unknown, 0, &events), "verfy");
  REFUSES(patchvet_task_start(incomplete, 0, &events), "arguments");
  REFUSES(patchvet_task_start(NULL, 0, &events), "task");
  patchvet_task_free(unknown);
  patchvet_task_free(incomplete);

  /* It is freed while the command has more to say than the socket holds. */
  patchvet_task* task = NewTask("run", engine, REPO ", \"command\": [\"yes\"]}");
  SUCCEEDS(patchvet_task_start(task, PATCHVET_EVENT_OUTPUT, &events));
  uint32_t head[3] = {0};
  Expect(recv(events, head, sizeof head, MSG_WAITALL) == sizeof head &&
             head[0] == PATCHVET_EVENT_OUTPUT && head[1] == 1 && head[2] > 0,
         __LINE__, "another event");
  patchvet_task_free(task);
  close(events);
}

static int Remove(const char* path, const struct stat* info, int type, struct FTW* place) {
  (void)info, (void)type, (void)place;
  return remove(path);
}

int main(void) {
  char home[] = "/tmp/patchvet-capi-XXXXXX";
  char options[64];
  if (mkdtemp(home) == NULL) return 1;
  snprintf(options, sizeof options, "{\"home\": \"%s\"}", home);
  patchvet_engine* engine = NULL;
  ExpectError(patchvet_engine_new(options, &engine), PATCHVET_OK, "", __LINE__);
  Expect(strchr(patchvet_version(), '.') != NULL, __LINE__, patchvet_version());
  TestBadArguments(engine);
  TestHistory(engine);

  patchvet_buffer* out = NULL;
  patchvet_error* error = patchvet_run(engine, REPO ", \"command\": [\"true\"]}", NULL, &out);
  const int can_isolate = patchvet_error_code(error) != PATCHVET_UNAVAILABLE;
  if (can_isolate) {
    TestJobs(engine);
    TestSolve(engine);
    TestGates(engine);
    TestTasks(engine);
    TestWorkspace(options);
  } else {
    printf("jobs: Skipped\n%s\n", patchvet_error_message(error));
  }
  patchvet_error_free(error);
  patchvet_buffer_free(out);
  patchvet_engine_free(engine);
  nftw(home, Remove, 16, FTW_DEPTH | FTW_PHYS); /* NOLINT(concurrency-mt-unsafe) */
  return failures != 0 ? 1 : can_isolate ? 0 : kSkipped;
}
