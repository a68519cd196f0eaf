#include <syclcache/cache.hpp>

#include "cache/process_cache.hpp"

namespace syclcache {
namespace {

class CallbackBuilder final : public Builder {
public:
  explicit CallbackBuilder(const std::function<std::string()>& callback) : callback_(callback) {}

  bool load(Entry entry) override {
    bytes = entry.binary;
    return true;
  }

  bool build(std::string_view /*salt*/) override {
    bytes = callback_();
    return true;
  }

  BuildProduct read_back() override { return {Buffer(bytes)}; }

  std::string bytes;

private:
  const std::function<std::string()>& callback_;
};

} // namespace

std::string_view version() noexcept {
  return SYCLCACHE_VERSION;
}

std::string get_or_build(std::span<const key_part> fields,
                         const std::function<std::string()>& build) {
  if (fields.empty() || !build) {
    throw error(errc::invalid_argument, "get_or_build() needs at least one field and a callback");
  }
  std::vector<std::pair<std::string_view, std::string_view>> parts;
  for (const key_part& field : fields) {
    parts.emplace_back(field.name, field.value);
  }
  CallbackBuilder builder(build);
  const BuildResult result = process_cache().get_or_build(make_custom_key(parts), builder);
  if (result.outcome == Outcome::Denied) {
    throw error(errc::not_cached, result.reason);
  }
  return std::move(builder.bytes);
}

} // namespace syclcache
