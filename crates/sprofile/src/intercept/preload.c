// Loaded into every process of a build, this starts sprof's wrapper in the
// place of a compiler, however the build names it. Build systems thus see and
// store only the real compiler's path.
//
// It is C because it runs between vfork and exec, where nothing may allocate.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

typedef char *const Words[];

static __typeof__(execve) *real_execve;
static __typeof__(execvpe) *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

// Another library's constructor may start a program before this one has run,
// so each entry point calls it too.
__attribute__((constructor)) static void find_real_functions(void) {
  if (real_spawnp)
    return;
  real_execve = dlsym(RTLD_NEXT, "execve");
  real_execvpe = dlsym(RTLD_NEXT, "execvpe");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static char *value_of(const char *prefix, Words environment) {
  for (; environment && *environment; environment++)
    if (strncmp(*environment, prefix, strlen(prefix)) == 0)
      return *environment + strlen(prefix);
  return NULL;
}

// Each name in the list ends with a slash.
static bool is_listed(const char *name, size_t length, const char *list) {
  for (const char *end; (end = strchr(list, '/')); list = end + 1)
    if ((size_t)(end - list) == length && memcmp(list, name, length) == 0)
      return true;
  return false;
}

// A tool's name may have a target before it and a version after it, as in
// x86_64-linux-gnu-gcc-12.
static bool is_tool(const char *name, const char *tools) {
  const char *end = strrchr(name, '-');
  if (!end || end[1 + strspn(end + 1, "0123456789.")] != '\0')
    end = name + strlen(name);
  const char *dash = memrchr(name, '-', end - name);
  const char *start = dash ? dash + 1 : name;
  return is_listed(name, strlen(name), tools) ||
         is_listed(start, end - start, tools);
}

// Returns the wrapper if it should run instead of this program.
static char *wrapper_for(const char *program, Words arguments,
                         Words environment) {
  find_real_functions();
  char *wrapper = value_of("SPROF_WRAPPER=", environment);
  const char *tools = value_of("SPROF_WRAPPED_TOOLS=", environment);
  const char *slash = strrchr(program, '/');
  if (!wrapper || !tools || !arguments || !arguments[0] ||
      !is_tool(slash ? slash + 1 : program, tools))
    return NULL;
  // Some callers search the path by trying each folder, and need the failure.
  if (slash && access(program, X_OK) != 0)
    return NULL;
  extern char *program_invocation_name;
  return strcmp(program_invocation_name, wrapper) == 0 ? NULL : wrapper;
}

// The wrapper gets two more arguments, and a null pointer ends them.
static size_t wrapped_length(Words arguments) {
  size_t length = 3;
  while (*arguments++)
    length++;
  return length;
}

static char **wrap(char **wrapped, char *wrapper, const char *program,
                   Words arguments) {
  wrapped[0] = wrapper;
  wrapped[1] = (char *)program;
  memcpy(wrapped + 2, arguments,
         (wrapped_length(arguments) - 2) * sizeof *arguments);
  return wrapped;
}

static int execute(__typeof__(execve) **real, const char *program,
                   Words arguments, Words environment) {
  char *wrapper = wrapper_for(program, arguments, environment);
  if (!wrapper)
    return (*real)(program, arguments, environment);
  char *wrapped[wrapped_length(arguments)];
  return real_execve(wrapper, wrap(wrapped, wrapper, program, arguments),
                     environment);
}

static int spawn(__typeof__(posix_spawn) **real, pid_t *child,
                 const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, Words arguments,
                 Words environment) {
  char *wrapper = wrapper_for(program, arguments, environment);
  if (!wrapper)
    return (*real)(child, program, actions, attributes, arguments, environment);
  char *wrapped[wrapped_length(arguments)];
  return real_spawn(child, wrapper, actions, attributes,
                    wrap(wrapped, wrapper, program, arguments), environment);
}

int execve(const char *program, Words arguments, Words environment) {
  return execute(&real_execve, program, arguments, environment);
}

int execv(const char *program, Words arguments) {
  return execute(&real_execve, program, arguments, environ);
}

int execvpe(const char *program, Words arguments, Words environment) {
  return execute(&real_execvpe, program, arguments, environment);
}

int execvp(const char *program, Words arguments) {
  return execute(&real_execvpe, program, arguments, environ);
}

// The C library's own execl and its kin bypass the functions above.
static int execute_list(__typeof__(execve) **real, const char *program,
                        const char *first, va_list rest, bool has_environment) {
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
  return execute(real, program, arguments,
                 has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, real, has_environment)                                 \
  int name(const char *program, const char *first, ...) {                      \
    va_list rest;                                                              \
    va_start(rest, first);                                                     \
    int result = execute_list(&real, program, first, rest, has_environment);   \
    va_end(rest);                                                              \
    return result;                                                             \
  }

LIST_FORM(execl, real_execve, false)
LIST_FORM(execle, real_execve, true)
LIST_FORM(execlp, real_execvpe, false)

int posix_spawn(pid_t *child, const char *program,
                const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, Words arguments,
                Words environment) {
  return spawn(&real_spawn, child, program, actions, attributes, arguments,
               environment);
}

int posix_spawnp(pid_t *child, const char *program,
                 const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, Words arguments,
                 Words environment) {
  return spawn(&real_spawnp, child, program, actions, attributes, arguments,
               environment);
}
