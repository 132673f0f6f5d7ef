// Built in the sandbox and preloaded into each test program. It reports the stack when the program
// crashes, calls exit(0), or is still running just before the time limit. A program of which more
// is to be known is first handed to patchvet_program.sh, which starts it again.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kMostFrames = 48, kLongestCommand = 500 };

static pid_t watched;
static char* script;
static char* variables[3];
static char command[kLongestCommand + 1];
static char program[4096];
static char signal_stack[1 << 17];

// Has patchvet_native.sh turn addresses into places. The heap may be broken by now.
static void Report(const char* event, int interrupted) {
  static void* frames[kMostFrames];
  static char addresses[kMostFrames][24];
  static const char* arguments[6 + 2 * kMostFrames] = {"/bin/sh"};
  if (getpid() != watched) return;
  int count = 1;
  arguments[count++] = script;
  arguments[count++] = "stack";
  arguments[count++] = event;
  arguments[count++] = command;
  const int depth = backtrace(frames, kMostFrames);
  for (int i = 0; i < depth; ++i) {
    Dl_info info;
    struct link_map* map = NULL;
    if (!dladdr1(frames[i], &info, (void**)&map, RTLD_DL_LINKMAP)) continue;
    const char* file = map->l_name[0] != '\0' ? map->l_name : program;
    if (i < 2 || strncmp(file, "/lib", 4) == 0 || strncmp(file, "/usr/lib", 8) == 0) continue;
    // A return address is past its call. The interrupted frame has the address itself.
    snprintf(addresses[i], sizeof addresses[i], "%zx",
             (size_t)frames[i] - map->l_addr - (i == interrupted ? 0 : 1));
    arguments[count++] = file;
    arguments[count++] = addresses[i];
  }
  arguments[count] = NULL;
  const pid_t child = vfork();
  if (child == 0) {
    execve(arguments[0], (char* const*)arguments, variables);
    syscall(SYS_exit_group, 1);
  }
  if (child > 0) waitpid(child, NULL, 0);
}

static void OnSignal(int number) {
  const int saved = errno;
  Report(number == SIGRTMAX ? "hang" : "crash", 3);
  if (number != SIGRTMAX) raise(number);
  errno = saved;
}

#define WATCH_EXIT(name)                              \
  void name(int status) {                             \
    if (status == 0) Report("exit", 0);               \
    ((void (*)(int))dlsym(RTLD_NEXT, #name))(status); \
    __builtin_unreachable();                          \
  }
WATCH_EXIT(exit)
WATCH_EXIT(quick_exit)
WATCH_EXIT(_exit)
WATCH_EXIT(_Exit)

static const char* Setting(const char* name) { return getenv(name) ? getenv(name) : ""; }

static char* Variable(const char* name) {
  char* text = NULL;
  return asprintf(&text, "%s=%s", name, Setting(name)) < 0 ? NULL : text;
}

static void WatchSignals(void) {
  const stack_t stack = {.ss_sp = signal_stack, .ss_size = sizeof signal_stack};
  const struct sigaction action = {.sa_handler = OnSignal,
                                   .sa_flags = SA_ONSTACK | SA_RESETHAND | SA_RESTART};
  const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGRTMAX};
  stack_t old_stack;
  if (sigaltstack(NULL, &old_stack) == 0 && old_stack.ss_size == 0) sigaltstack(&stack, NULL);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; ++i) {
    struct sigaction old;
    if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL) {
      sigaction(numbers[i], &action, NULL);
    }
  }
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX};
  const struct itimerspec deadline = {.it_value = {atol(getenv("PATCHVET_DEADLINE")), 0}};
  timer_t timer;
  if (deadline.it_value.tv_sec > time(NULL) && timer_create(CLOCK_REALTIME, &event, &timer) == 0) {
    timer_settime(timer, TIMER_ABSTIME, &deadline, NULL);
  }
}

// CTest or Meson itself, which may be a script.
static int IsDriver(int argc, char** argv) {
  for (int i = 0; i < argc && i < 3; ++i) {
    const char* name = basename(argv[i]);
    if (strcmp(name, "meson") == 0 || (i == 0 && strcmp(name, "ctest") == 0)) return 1;
  }
  return 0;
}

// Under make: whether the project built this program, other than to try the compiler.
static int IsOfTheProject(void) {
  const char* root = Setting("PATCHVET_ROOT");
  if (strncmp(program, root, strlen(root)) != 0 || strstr(program, "/conftest") != NULL) return 0;
  char path[sizeof program];
  snprintf(path, sizeof path, "%s/ran", Setting("PATCHVET_RECORDS"));
  close(open(path, O_WRONLY | O_CREAT, 0644));
  return 1;
}

static int NeedsLaunching(const char* name) {
  if (getenv("PATCHVET_FOLLOW") != NULL) {
    const char* own = program + strlen(Setting("PATCHVET_ROOT"));
    return strcasestr(own, "test") || strcasestr(own, "check") || strcasestr(own, "spec");
  }
  char line[sizeof program];
  const char* report = Setting("PATCHVET_REPORT");
  snprintf(line, sizeof line, "%.*sframeworks", (int)(basename(report) - report), report);
  FILE* list = fopen(line, "re");
  int found = 0;
  while (list != NULL && !found && fgets(line, sizeof line, list) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    found = strchr(line, ' ') != NULL && strcmp(strchr(line, ' ') + 1, name) == 0;
  }
  if (list != NULL) fclose(list);
  return found;
}

static void Launch(int argc, char** argv) {
  const char** arguments = calloc((size_t)argc + 4, sizeof *arguments);
  if (arguments == NULL) return;
  arguments[0] = "/bin/sh";
  arguments[1] = script;
  arguments[2] = "launch";
  memcpy(arguments + 3, argv, (size_t)argc * sizeof *argv);
  if (strchr(argv[0], '/') == NULL || access(argv[0], X_OK) != 0) arguments[3] = program;
  setenv("PATCHVET_COMMAND", command, 1);
  execv(arguments[0], (char* const*)arguments);
}

__attribute__((constructor)) static void Start(int argc, char** argv) {
  const char* preloaded = getenv("LD_PRELOAD");
  if (preloaded == NULL || argc == 0 || IsDriver(argc, argv) ||
      readlink("/proc/self/exe", program, sizeof program - 1) < 0 ||
      (getenv("PATCHVET_FOLLOW") != NULL && !IsOfTheProject())) {
    return;
  }
  // What the test starts is its own business.
  const char* others = strchr(preloaded, ':');
  others != NULL ? setenv("LD_PRELOAD", others + 1, 1) : unsetenv("LD_PRELOAD");
  if (getenv("PATCHVET_SCRIPT") == NULL || getenv("PATCHVET_DEADLINE") == NULL ||
      strncmp(program, "/usr/bin/", 9) == 0) {
    return;
  }
  script = strdup(getenv("PATCHVET_SCRIPT"));
  if (getenv("PATCHVET_COMMAND") != NULL) {
    snprintf(command, sizeof command, "%s", getenv("PATCHVET_COMMAND"));
  } else {
    for (int i = 0; i < argc; ++i) {
      const size_t used = strlen(command);
      snprintf(command + used, sizeof command - used, i == 0 ? "%s" : " %s", argv[i]);
    }
    if (NeedsLaunching(argv[0])) Launch(argc, argv);
  }
  unsetenv("PATCHVET_COMMAND");
  variables[0] = Variable("PATCHVET_REPORT");
  variables[1] = Variable("PATH");
  void* frame = NULL;
  backtrace(&frame, 1);  // The first call loads the unwinder.
  watched = getpid();
  WatchSignals();
}
