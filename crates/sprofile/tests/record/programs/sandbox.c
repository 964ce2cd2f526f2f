// Usage: sandbox ptrace|perf|execmem COMMAND... Runs a command that is denied
// that ability.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
  unsigned call = !strcmp(argv[1], "ptrace") ? SYS_ptrace
                  : !strcmp(argv[1], "perf") ? SYS_perf_event_open
                                             : SYS_mmap;
  unsigned bits = call == SYS_mmap ? PROT_WRITE | PROT_EXEC : 0;
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
               offsetof(struct seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_AND, bits),
      BPF_JUMP(BPF_JMP | BPF_JEQ, bits, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
    return 97;
  return execv(argv[2], argv + 2);
}
