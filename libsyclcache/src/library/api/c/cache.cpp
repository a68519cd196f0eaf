// get_or_build, whose callback leads from C++ back into C.
#include "library/api/c/bridge.hpp"

#include "os/text.hpp"

struct syclcache_output {
  std::string bytes;
  /// A callback may overlook that an append failed, and a part of a result must not be stored.
  bool incomplete = false;
};

namespace syclcache::c {
namespace {

/// A callback that is written in C++ may throw. That is its failure, whatever the type.
int call(syclcache_build_callback build, void* user_data, syclcache_output& output) {
  try {
    return build(user_data, &output);
  } catch (const std::exception& failure) {
    throw CallbackFailure(concat("the build callback threw: ", failure.what()));
  }
}

std::string run_callback(syclcache_build_callback build, void* user_data) {
  syclcache_output output;
  if (const int code = call(build, user_data, output); code != 0) {
    throw CallbackFailure(concat("the build callback returned ", code));
  }
  if (output.incomplete) {
    throw CallbackFailure("the build callback returned 0 after syclcache_output_append had failed");
  }
  return std::move(output.bytes);
}

} // namespace
} // namespace syclcache::c

using namespace syclcache::c;

syclcache_status syclcache_output_append(syclcache_output* output, const void* bytes, size_t size) {
  const syclcache_status status =
      guarded([&] { required(output, "output")->bytes += bytes_of(bytes, size, "bytes"); });
  if (output && status != SYCLCACHE_SUCCESS) {
    output->incomplete = true;
  }
  return status;
}

syclcache_status syclcache_get_or_build(const syclcache_key_part* fields, size_t field_count,
                                        syclcache_build_callback build, void* user_data,
                                        char** bytes, size_t* size) {
  return deliver(bytes, [&] {
    *required(size, "size") = 0;
    required(build, "build");
    std::vector<syclcache::key_part> parts;
    for (const syclcache_key_part& field : array(fields, field_count, "fields")) {
      parts.push_back({required(field.name, "a field's name"),
                       bytes_of(field.value, field.size, "a field's value")});
    }
    const std::string result =
        syclcache::get_or_build(parts, [&] { return run_callback(build, user_data); });
    char* copy = copy_out(result);
    *size = result.size();
    return copy;
  });
}
