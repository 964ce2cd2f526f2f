void open_input(void), read_byte(void), check(void), flush(void), close_input(void);

__attribute__((noinline)) static void refill(int bytes) {
  open_input();
  if (bytes)
    read_byte();
  check();
  flush();
  close_input();
}

void scan(int bytes) {
  check();
  refill(bytes);
  flush();
}
