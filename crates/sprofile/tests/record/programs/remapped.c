// Copies its own code to anonymous memory at the same address, as programs do
// that want huge pages, and then works there. It may also be a library.
#include "work.h"
#include <assert.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

WORK(on_huge_pages)

static int remap(struct dl_phdr_info *binary, size_t size, void *unused) {
  for (int i = 0; i < binary->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
    uintptr_t start = binary->dlpi_addr + segment->p_vaddr;
    if ((uintptr_t)remap - start >= segment->p_memsz)
      continue;
    size_t length = segment->p_memsz + start % 4096;
    void *code = (void *)(start & -4096ul);
    void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memcpy(copy, code, length), length, PROT_READ | PROT_EXEC);
    return mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, code) ==
           code;
  }
  return 0;
}

int main(void) {
  assert(dl_iterate_phdr(remap, NULL));
  on_huge_pages();
}
