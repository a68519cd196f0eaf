#pragma once

#include "key/fields.hpp"
#include "key/request.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"

#include <functional>

// What the tests share that hold a claim against many random cases.
namespace syclcache::test {

/// Runs `count` cases, or a hundred times as many in the long mode.
inline void for_random_cases(int count, const std::function<void(Random&)>& check) {
  Random random;
  for (int number = 0; number < (is_long_mode() ? 100 * count : count); ++number) {
    CAPTURE(number);
    check(random);
  }
}

/// Often empty, often short, and with any bytes in it.
inline std::string any_bytes(Random& random, std::size_t most = 300) {
  return random.bytes(random.size(most));
}

template <class Make>
auto some(Random& random, std::size_t most, const Make& make) {
  std::vector<decltype(make())> items;
  for (std::size_t count = random.below(most + 1); count > 0; --count) {
    items.push_back(make());
  }
  return items;
}

inline Fields any_fields(Random& random) {
  return some(random, 6, [&] { return Field{any_bytes(random, 20), any_bytes(random)}; });
}

inline std::string encoded(const Fields& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    append_field(bytes, field.name, field.value);
  }
  return bytes;
}

} // namespace syclcache::test
