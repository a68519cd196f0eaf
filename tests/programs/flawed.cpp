// Makes the mistake that its argument names, for a sanitizer to find.
#include <climits>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::string_view mistake = argc == 2 ? argv[1] : "";
  std::vector<int> numbers(1, INT_MAX);
  if (mistake == "heap-overflow") {
    numbers[1] = 0;
  } else if (mistake == "integer-overflow") {
    numbers[0] += argc;
  } else if (mistake == "leak") {
    // No stack is left to hold a stale copy of the pointer.
    std::thread([] { new std::vector<int>; }).join();
  } else if (mistake == "race") {
    const std::jthread other([&numbers] { numbers[0] = 1; });
    numbers[0] = 2;
  }
}
