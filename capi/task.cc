// The patchvet_task functions.
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>

#include "base/background.h"
#include "base/child_process.h"
#include "shim.h"
#include "task_functions.h"

using patchvet::InvalidArgument;
using patchvet::capi::Boundary;

struct patchvet_task {
  static constexpr const char* kName = "task";

  explicit patchvet_task(const char* function) : name(function) {}

  ~patchvet_task() {
    patchvet_call_cancel(&call);
    if (socket) shutdown(socket.get(), SHUT_RDWR);  // Ends a wait for room in it.
    if (thread.joinable()) thread.join();
    patchvet_workspace_free(made);
    patchvet_error_free(bad_gate);
  }

  absl::Status Start(int events, int& out_socket) {
    if (thread.joinable()) return InvalidArgument("the task has been started already");
    if (out_of_memory) return absl::InternalError("out of memory");
    RETURN_IF_ERROR(flaw);
    if (bad_gate != nullptr) return InvalidArgument("{}", bad_gate->message);
    ASSIGN_OR_RETURN(const auto function, patchvet::capi::FindTaskFunction(name, arguments));
    ASSIGN_OR_RETURN(patchvet::FdPair ends, patchvet::SocketPair(SOCK_STREAM));
    socket = std::move(ends.ours);
    Listen(events);
    arguments.call = &call;
    thread = patchvet::StartQuietThread([this, function] { Perform(function); });
    out_socket = ends.theirs.Release();
    return absl::OkStatus();
  }

  void Listen(int events) {
    call.progress_user = call.output_user = call.generator_user = this;
    if ((events & PATCHVET_EVENT_PROGRESS) != 0) {
      call.on_progress = [](void* task, const char* json) {
        static_cast<patchvet_task*>(task)->Send(PATCHVET_EVENT_PROGRESS, 0, json);
      };
    }
    if ((events & PATCHVET_EVENT_OUTPUT) != 0) {
      call.on_output = [](void* task, int stream, const void* bytes, size_t size) {
        static_cast<patchvet_task*>(task)->Send(PATCHVET_EVENT_OUTPUT, stream,
                                                {static_cast<const char*>(bytes), size});
      };
    }
    if ((events & PATCHVET_EVENT_QUESTION) != 0) {
      call.generator = AskHost;
    }
  }

  static void AskHost(void* task, const char* json, patchvet_reply* reply) {
    static_cast<patchvet_task*>(task)->Ask(json, reply);
  }

  void Perform(patchvet::capi::TaskFunction function) {
    patchvet_error* error = nullptr;
    patchvet_error* thrown = Boundary([&] {
      error = function(arguments);
      return absl::OkStatus();
    });
    if (thrown != nullptr) error = thrown;
    made = arguments.made;
    if (error != nullptr) {
      Send(PATCHVET_EVENT_ERROR, error->code, error->message);
    } else {
      Send(PATCHVET_EVENT_RESULT, 0,
           {patchvet_buffer_data(arguments.out), patchvet_buffer_size(arguments.out)});
    }
    patchvet_error_free(error);
    patchvet_buffer_free(arguments.out);
  }

  // If nobody reads any more, the job is cancelled.
  void Send(uint32_t kind, uint32_t number, std::string_view bytes) {
    if (bytes.size() > UINT32_MAX) {
      return Send(PATCHVET_EVENT_ERROR, PATCHVET_UNAVAILABLE, "the result is too large");
    }
    const std::array<uint32_t, 3> head = {kind, number, static_cast<uint32_t>(bytes.size())};
    const std::lock_guard lock(sending);
    const std::string_view head_bytes(reinterpret_cast<const char*>(head.data()), sizeof head);
    for (std::string_view rest : {head_bytes, bytes}) {
      while (!rest.empty()) {
        const ssize_t sent =
            TEMP_FAILURE_RETRY(send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
        if (sent < 0) return patchvet_call_cancel(&call);
        rest.remove_prefix(sent);
      }
    }
  }

  void Ask(const char* json, patchvet_reply* reply) {
    std::unique_lock lock(asking);
    const uint32_t number = ++questions_asked;
    questions[number] = reply;
    lock.unlock();
    Send(reply->of_gate ? PATCHVET_EVENT_GATE : PATCHVET_EVENT_QUESTION, number, json);
    lock.lock();
    if (answered.wait(lock, reply->stop, [&] { return !questions.contains(number); })) return;
    questions.erase(number);
    lock.unlock();
    Send(PATCHVET_EVENT_WITHDRAWN, number, {});
  }

  void Answer(uint32_t number, const auto& set) {
    const std::lock_guard lock(asking);
    if (const auto question = questions.extract(number)) set(question.mapped());
    answered.notify_all();
  }

  // A mistake in the arguments is kept for patchvet_task_start to report.
  void Add(char kind, const auto& store) noexcept {
    if (thread.joinable()) return;
    try {
      arguments.shape += kind;
      store(arguments);
    } catch (const std::exception&) {
      out_of_memory = true;
    }
  }

  std::string name;
  patchvet::capi::TaskArguments arguments;
  absl::Status flaw;
  patchvet_error* bad_gate = nullptr;
  bool out_of_memory = false;
  patchvet_call call;
  std::atomic<patchvet_workspace*> made = nullptr;

  patchvet::UniqueFd socket;
  std::mutex sending;

  std::mutex asking;
  std::condition_variable_any answered;
  std::map<uint32_t, patchvet_reply*> questions;
  uint32_t questions_asked = 0;

  std::jthread thread;
};

patchvet_task* patchvet_task_new(const char* function) {
  try {
    return new patchvet_task(function != nullptr ? function : "");
  } catch (const std::exception&) {
    return nullptr;
  }
}

void patchvet_task_add_engine(patchvet_task* task, patchvet_engine* engine) {
  if (task != nullptr) task->Add('e', [&](auto& given) { given.engine = engine; });
}

void patchvet_task_add_workspace(patchvet_task* task, patchvet_workspace* workspace) {
  if (task != nullptr) task->Add('w', [&](auto& given) { given.workspaces.push_back(workspace); });
}

void patchvet_task_add_bytes(patchvet_task* task, const void* bytes, size_t size) {
  if (task == nullptr) return;
  task->Add('b', [&](auto& given) {
    if (bytes == nullptr && size != 0) {
      task->flaw = InvalidArgument("an argument is NULL, but its size is {}", size);
    } else {
      given.bytes.emplace_back(std::string_view(static_cast<const char*>(bytes), size));
    }
  });
}

void patchvet_task_add_int(patchvet_task* task, int number) {
  if (task != nullptr) task->Add('i', [&](auto& given) { given.number = number; });
}

void patchvet_task_add_gate(patchvet_task* task, const char* name) {
  if (task == nullptr || task->thread.joinable()) return;
  patchvet_error* error = patchvet_call_add_gate(&task->call, name, patchvet_task::AskHost, task);
  if (task->bad_gate == nullptr) std::swap(task->bad_gate, error);
  patchvet_error_free(error);
}

patchvet_error* patchvet_task_start(patchvet_task* task, int events, int* out_socket) {
  return Boundary([&]() -> absl::Status {
    if (out_socket == nullptr) return InvalidArgument("the pointer for the socket is NULL");
    *out_socket = -1;
    RETURN_IF_ERROR(patchvet::capi::CheckHandle(task));
    return task->Start(events, *out_socket);
  });
}

void patchvet_task_cancel(patchvet_task* task) {
  if (task != nullptr) patchvet_call_cancel(&task->call);
}

void patchvet_task_reply(patchvet_task* task, uint32_t question, const char* reply_json) {
  if (task == nullptr) return;
  task->Answer(question, [&](auto* reply) {
    (reply->of_gate ? patchvet_reply_set_findings : patchvet_reply_set_metadata)(reply, reply_json);
  });
}

void patchvet_task_refuse(patchvet_task* task, uint32_t question, const char* message,
                          int too_long) {
  if (task == nullptr) return;
  task->Answer(question, [&](auto* reply) { patchvet_reply_set_error(reply, message, too_long); });
}

patchvet_workspace* patchvet_task_take_workspace(patchvet_task* task) {
  return task != nullptr ? task->made.exchange(nullptr) : nullptr;
}

void patchvet_task_free(patchvet_task* task) { delete task; }
