// Sums Collatz sequences for each client of a socket. With a second argument it
// becomes a daemon, and it has far more to do if the file `slow` exists.

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

__attribute__((noinline)) unsigned steps(unsigned long n) {
  unsigned count = 0;
  for (; n > 1; count++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}

int main(int argc, char **argv) {
  struct sockaddr_un address = {AF_UNIX};
  strcpy(address.sun_path, argv[1]);
  unlink(argv[1]);
  if (argc > 2 && daemon(1, 0) != 0)
    return 1;
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1))
    return 1;
  for (int client; (client = accept(listener, 0, 0)) >= 0; close(client)) {
    unsigned long total = 0, limit = access("slow", F_OK) == 0 ? 400000 : 1000;
    for (unsigned long n = 1; n < limit; n++)
      total += steps(n);
    dprintf(client, "%lu\n", total);
  }
}
