// Fills its memory on demand with userfaultfd, from one thread, beside more
// workers than there are processors. It fails if a page is not the supplied
// one, and exits with 77 where userfaultfd is forbidden.
#include "work.h"
#include <assert.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 64, WORKERS = 3 };

static int faults;

static void *supply(void *unused) {
  static char contents[PAGE] __attribute__((aligned(PAGE))) = {1};
  for (struct uffd_msg message; read(faults, &message, sizeof message) > 0;) {
    struct uffdio_copy page = {message.arg.pagefault.address & -PAGE,
                               (uintptr_t)contents, PAGE};
    assert(ioctl(faults, UFFDIO_COPY, &page) == 0);
    for (volatile int i = 0; i < 30000; i++)
      ;
  }
  return NULL;
}

__attribute__((noinline)) void consume(volatile char *pages) {
  for (int page = 0; page < PAGES; page++) {
    assert(pages[page * PAGE] == 1);
    for (volatile int i = 0; i < 100000; i++)
      ;
  }
}

static void *work(void *pages) {
  for (int round = 0; round < 30; round++) {
    consume(pages);
    madvise(pages, PAGES * PAGE, MADV_DONTNEED);
  }
  return NULL;
}

int main(void) {
  size_t share = PAGES * PAGE;
  char *memory = mmap(NULL, WORKERS * share, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  faults = syscall(SYS_userfaultfd, O_CLOEXEC);
  struct uffdio_register range = {{(uintptr_t)memory, WORKERS * share},
                                  UFFDIO_REGISTER_MODE_MISSING};
  if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) ||
      ioctl(faults, UFFDIO_REGISTER, &range))
    return 77;

  pthread_t supplier, workers[WORKERS];
  pthread_create(&supplier, NULL, supply, NULL);
  for (int i = 0; i < WORKERS; i++)
    pthread_create(&workers[i], NULL, work, memory + i * share);
  for (int i = 0; i < WORKERS; i++)
    pthread_join(workers[i], NULL);
}
