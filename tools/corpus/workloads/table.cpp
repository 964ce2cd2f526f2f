// Formats the rows of a table with {fmt}: integers, floating point, text and
// ranges.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <string>
#include <vector>

int main() {
  const std::string Names[] = {"bolt", "washer", "hexagon nut",
                               "Überwurfmutter"};
  std::vector<int> Recent(4);
  unsigned long long State = 1;
  size_t Size = 0;
  for (int Row = 0; Row < 600000; ++Row) {
    State = State * 6364136223846793005 + 1442695040888963407;
    int Count = static_cast<int>(State >> 44) - 1000;
    double Price = static_cast<double>(State >> 30) / 7919;
    Recent[Row % 4] = Count;

    fmt::memory_buffer Line;
    auto Out = std::back_inserter(Line);
    fmt::format_to(Out, "{:>8} {:<16} {:+} {:#018x}", Row, Names[State >> 62],
                   Count, State);
    fmt::format_to(Out, " {} {:.2f} {:12.4e} {}", Price, Price, Price * Count,
                   Count % 2 == 0);
    Size += Line.size() +
            fmt::format("{} [{}]", Recent, fmt::join(Recent, "; ")).size();
  }
  fmt::print("{}\n", Size);
}
