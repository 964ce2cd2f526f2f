// Usage: client [LIBRARY]. Works in itself and in a library that it is linked
// with, or loads.
#include "work.h"
#include <dlfcn.h>
#include <unistd.h>

WORK(in_client)

int main(int argc, char **argv) {
  usleep(50000);
  void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : RTLD_DEFAULT;
  in_client();
  ((void (*)(void))dlsym(library, "in_library"))();
}
