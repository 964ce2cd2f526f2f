// Two functions with the same machine code, of which only one may be given INT_MAX.

#include <climits>
#include <cstdio>

struct Step {
  virtual int after(int n) const = 0;
};
struct Signed : Step {
  int after(int n) const override;
};
struct Modular : Step {
  int after(int n) const override;
};

int Signed::after(int n) const { return n + 1; }
int Modular::after(int n) const { return int(unsigned(n) + 1); }

[[gnu::noinline]] bool falls(const Step &step, int n) { return step.after(n) < n; }

int main(int argc, char **) {
  bool is_training = argc > 1;
  Signed small;
  Modular any;
  const Step *volatile step = is_training ? static_cast<Step *>(&small) : &any;
  int count = 0;
  for (int i = is_training ? 100'000'000 : 1000; i > 0; i--)
    count += falls(*step, (is_training ? 100 : INT_MAX) - i % 100);
  std::printf("%d\n", count);
}
