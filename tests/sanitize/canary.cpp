// Commits the fault that it is told to: "address" or "undefined".
#include <limits>
#include <string_view>
#include <vector>

int main(int count, char** arguments) {
  if (count != 2) return 2;
  if (std::string_view{arguments[1]} == "undefined") return std::numeric_limits<int>::max() - 1 + count;
  const std::vector<int> numbers(count);
  return *numbers.end();
}
