// Loaded into a stable rustc, this lets it accept sprof's unstable options, and
// keeps it a stable compiler in every other way.
//
// With RUSTC_BOOTSTRAP in its environment, rustc would compile other code: it
// sets more cfgs, mangles symbols differently, and shows the variable to the
// crate and its macros. But rustc asks for the variable anew for each purpose,
// and first to check its options. So only that question gets the answer.
// rustc.rs tests that a compiler does behave so before it relies on this.

#define _GNU_SOURCE
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

char *getenv(const char *name) {
  static atomic_flag was_asked = ATOMIC_FLAG_INIT;
  if (strcmp(name, "RUSTC_BOOTSTRAP") == 0 &&
      !atomic_flag_test_and_set(&was_asked))
    return "1";
  size_t length = strlen(name);
  for (char **entry = environ; entry && *entry; entry++)
    if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
      return *entry + length + 1;
  return NULL;
}
