// Loaded into every process of a build, this starts sprof's wrapper in the
// place of a compiler, however the build names it. Build systems thus see and
// store only the real compiler's path.
//
// It is C because it runs between vfork and exec, where nothing may allocate.
// The names of the files and variables below are those of plan.rs.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define SESSION "SPROF_SESSION="
#define PRELOAD "LD_PRELOAD="
// Room for the path of a session's folder, and for a name within it.
#define FOLDER_MAX 1024
#define FILE_MAX (FOLDER_MAX + 2 * NAME_MAX)

typedef char *const Words[];

static __typeof__(execve) *real_execve;
static __typeof__(execvpe) *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

// The variable as this process got it, or empty outside a session. It is a
// copy, because a program may clear or overwrite its environment.
static char session_variable[FOLDER_MAX];
static char wrapper[FILE_MAX], library[FILE_MAX];

static char *value_of(const char *prefix, Words environment) {
  for (; environment && *environment; environment++)
    if (strncmp(*environment, prefix, strlen(prefix)) == 0)
      return *environment + strlen(prefix);
  return NULL;
}

static size_t length_of(Words words) {
  size_t length = 0;
  while (words && words[length])
    length++;
  return length;
}

// Returns the end of the path.
static char *in_session(char *path, const char *name) {
  return stpcpy(stpcpy(path, session_variable + strlen(SESSION)), name);
}

// Another library's constructor may start a program before this one has run,
// so each entry point calls it too.
__attribute__((constructor)) static void initialize(void) {
  if (real_spawnp)
    return;
  real_execve = dlsym(RTLD_NEXT, "execve");
  real_execvpe = dlsym(RTLD_NEXT, "execvpe");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
  const char *folder = value_of(SESSION, environ);
  if (!folder || strlen(SESSION) + strlen(folder) >= FOLDER_MAX)
    return;
  strcpy(stpcpy(session_variable, SESSION), folder);
  in_session(wrapper, "/sprof-cc");
  in_session(library, "/sprof-preload.so");
}

// The wrapper decides for itself what its children get. A process that has
// outlived the session, or cannot see its folder, is left alone.
static bool is_active(void) {
  initialize();
  return *session_variable && strcmp(program_invocation_name, wrapper) != 0 &&
         access(wrapper, X_OK) == 0;
}

static bool is_listed(const char *name, size_t length) {
  char path[FILE_MAX];
  if (length == 0 || length > NAME_MAX)
    return false;
  *(char *)mempcpy(in_session(path, "/tools/"), name, length) = '\0';
  return access(path, F_OK) == 0;
}

// A tool's name may have a target before it and a version after it, as in
// x86_64-linux-gnu-gcc-12. The wrapper takes a closer look.
static bool may_be_tool(const char *name) {
  const char *end = strrchr(name, '-');
  if (!end || end[1 + strspn(end + 1, "0123456789.")] != '\0')
    end = name + strlen(name);
  const char *dash = memrchr(name, '-', end - name);
  const char *start = dash ? dash + 1 : name;
  return is_listed(name, strlen(name)) || is_listed(start, end - start);
}

static bool is_on_path(const char *name) {
  const char *folder = value_of("PATH=", environ);
  for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
    size_t length = strcspn(folder, ":");
    char path[length + strlen(name) + 2];
    strcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
    if (access(path, X_OK) == 0)
      return true;
    if (*(folder += length) == '\0')
      return false;
  }
}

// A caller that names a missing program needs to see that fail.
static bool is_wrapped(const char *program, bool searches) {
  const char *slash = strrchr(program, '/');
  if (!may_be_tool(slash ? slash + 1 : program))
    return false;
  return slash ? access(program, X_OK) == 0 : searches && is_on_path(program);
}

// What posix_spawn takes besides the program, unless this is an exec.
struct Spawn {
  bool is_exec;
  pid_t *child;
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
};

static int start_really(struct Spawn how, bool searches, const char *program,
                        Words arguments, Words environment) {
  if (how.is_exec)
    return (searches ? real_execvpe : real_execve)(program, arguments,
                                                   environment);
  return (searches ? real_spawnp : real_spawn)(
      how.child, program, how.actions, how.attributes, arguments, environment);
}

// The wrapper gets the program, and then all of its arguments.
static int start_wrapped(struct Spawn how, bool searches, const char *program,
                         Words arguments, Words environment) {
  size_t length = length_of(arguments);
  if (length == 0 || !is_wrapped(program, searches))
    return start_really(how, searches, program, arguments, environment);
  char *wrapped[length + 3];
  wrapped[0] = wrapper;
  wrapped[1] = (char *)program;
  memcpy(wrapped + 2, arguments, (length + 1) * sizeof *arguments);
  return start_really(how, false, wrapper, wrapped, environment);
}

// A build may clear the environment, or set LD_PRELOAD for its own ends. Its
// children then get the two variables of the session back.
static int start(struct Spawn how, bool searches, const char *program,
                 Words arguments, Words environment) {
  if (!is_active())
    return start_really(how, searches, program, arguments, environment);
  const char *others = value_of(PRELOAD, environment);
  others = others ? others : "";
  if (value_of(SESSION, environment) && strstr(others, library))
    return start_wrapped(how, searches, program, arguments, environment);

  char preload[sizeof PRELOAD + strlen(others) + 1 + strlen(library)];
  char *end = stpcpy(stpcpy(preload, PRELOAD), others);
  if (!strstr(others, library))
    strcpy(stpcpy(end, *others ? " " : ""), library);
  size_t length = length_of(environment), kept = 0;
  char *restored[length + 3];
  for (size_t i = 0; i < length; i++)
    if (strncmp(environment[i], PRELOAD, strlen(PRELOAD)) != 0 &&
        strncmp(environment[i], SESSION, strlen(SESSION)) != 0)
      restored[kept++] = environment[i];
  restored[kept++] = preload;
  restored[kept++] = session_variable;
  restored[kept] = NULL;
  return start_wrapped(how, searches, program, arguments, restored);
}

static const struct Spawn Exec = {.is_exec = true};

int execve(const char *program, Words arguments, Words environment) {
  return start(Exec, false, program, arguments, environment);
}

int execv(const char *program, Words arguments) {
  return start(Exec, false, program, arguments, environ);
}

int execvpe(const char *program, Words arguments, Words environment) {
  return start(Exec, true, program, arguments, environment);
}

int execvp(const char *program, Words arguments) {
  return start(Exec, true, program, arguments, environ);
}

// The C library's own execl and its kin bypass the functions above.
static int execute_list(bool searches, const char *program, const char *first,
                        va_list rest, bool has_environment) {
  va_list copy;
  va_copy(copy, rest);
  size_t length = 1;
  for (const char *word = first; word; word = va_arg(copy, char *))
    length++;
  va_end(copy);
  char *arguments[length];
  arguments[0] = (char *)first;
  for (size_t i = 1; i < length; i++)
    arguments[i] = va_arg(rest, char *);
  return start(Exec, searches, program, arguments,
               has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, searches, has_environment)                             \
  int name(const char *program, const char *first, ...) {                      \
    va_list rest;                                                              \
    va_start(rest, first);                                                     \
    int result =                                                               \
        execute_list(searches, program, first, rest, has_environment);         \
    va_end(rest);                                                              \
    return result;                                                             \
  }

LIST_FORM(execl, false, false)
LIST_FORM(execle, false, true)
LIST_FORM(execlp, true, false)

int posix_spawn(pid_t *child, const char *program,
                const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, Words arguments,
                Words environment) {
  struct Spawn how = {false, child, actions, attributes};
  return start(how, false, program, arguments, environment);
}

int posix_spawnp(pid_t *child, const char *program,
                 const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, Words arguments,
                 Words environment) {
  struct Spawn how = {false, child, actions, attributes};
  return start(how, true, program, arguments, environment);
}
