// Usage: terminal COMMAND... Runs a command on a new terminal, and copies what
// that shows. Types Ctrl-C once the program is ready and the recorder shows its
// progress.
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  static char screen[1 << 20];
  int terminal, status, has_typed = 0;
  // A background job, as the tests may be, has this signal ignored.
  signal(SIGINT, SIG_DFL);
  pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){24, 80});
  if (child == 0)
    return execv(argv[1], argv + 1);
  size_t length = 0;
  for (ssize_t got; (got = read(terminal, screen + length,
                                sizeof screen - 1 - length)) > 0;) {
    length += got;
    if (!has_typed && strstr(screen, "ready") && strstr(screen, "Recording: "))
      has_typed = write(terminal, "\003", 1);
  }
  fputs(screen, stdout);
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
