#include <syclcache/error.hpp>

namespace syclcache {

error::error(errc code, const std::string& message, int driver_code, std::string build_log)
    : std::runtime_error(message), code_(code), driver_code_(driver_code),
      build_log_(std::make_shared<const std::string>(std::move(build_log))) {}

error::~error() = default;

} // namespace syclcache
