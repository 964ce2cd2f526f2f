// The training never calls this code, in which a plain build inlines every helper.

struct Reader {
  const char *at, *end;
  char separator;
};

static bool is_digit(char c, int base) {
  int value = c >= 'a' ? 10 + c - 'a' : c >= 'A' ? 10 + c - 'A' : c - '0';
  return 0 <= value && value < base;
}

static bool advance(Reader &reader, int base) {
  const char *at = ++reader.at;
  if (reader.separator && reader.end - at > 1 && *at == reader.separator &&
      is_digit(at[-1], base) && is_digit(at[1], base))
    reader.at++;
  return reader.at != reader.end;
}

extern "C" unsigned long time_of_day(const char *text, int length, char separator) {
  Reader reader{text, text + length, separator};
  unsigned long value = 0;
#define TAKE value = 10 * value + (*reader.at - '0'); if (!advance(reader, 10)) return value;
  TAKE TAKE TAKE TAKE TAKE TAKE TAKE TAKE
  return value;
}
