void fast(void), slow(void), note(void);

void trace(int verbose) {
  if (verbose)
    note();
}

void route(int cached, void (*done)(void)) {
  if (cached)
    fast();
  else
    slow();
  trace(cached);
  done();
}
