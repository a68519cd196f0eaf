#pragma once

#include <syclcache/syclcache.h>
#include <syclcache/syclcache.hpp>

#include <cstring>

// A C handle is one reference to the C++ object.
struct syclcache_properties {
  std::vector<syclcache::property_set> value;
};
struct syclcache_registry {
  syclcache::registry value;
};
struct syclcache_image {
  syclcache::image value;
};
struct syclcache_context {
  syclcache::context value;
};
struct syclcache_program {
  syclcache::program value;
};
struct syclcache_kernel {
  syclcache::kernel value;
};
struct syclcache_kernel_lock {
  syclcache::kernel_lock value;
};
struct syclcache_bundle {
  syclcache::kernel_bundle value;
};

// These helpers handle the arguments, the result and the failures of every function of the C
// interface. A parameter `name` is that of the C function's argument, for the message.
namespace syclcache::c {

/// The failure of a caller's build callback.
struct CallbackFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Keeps the current exception as the thread's last error, and returns its status. Call it in a
/// catch block.
syclcache_status note_failure();

[[noreturn]] void refuse(std::string_view name, std::string_view complaint);

template <class Action>
syclcache_status guarded(const Action& action) {
  try {
    action();
    return SYCLCACHE_SUCCESS;
  } catch (...) {
    return note_failure();
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (!pointer) {
    refuse(name, "is NULL");
  }
  return pointer;
}

/// Sets `*result` to what `make` returns, or to zero if that fails.
template <class T, class Make>
syclcache_status deliver(T* result, const Make& make) {
  return guarded([&] {
    *required(result, "the place for the result") = T{};
    *result = make();
  });
}

template <class Handle, class Make>
syclcache_status deliver_handle(Handle** result, const Make& make) {
  return deliver(result, [&] { return new Handle{make()}; });
}

template <class T>
std::span<T> array(T* first, std::size_t count, const char* name) {
  return {count > 0 ? required(first, name) : first, count};
}

inline std::string_view bytes_of(const void* first, std::size_t size, const char* name) {
  return {array(static_cast<const char*>(first), size, name).data(), size};
}

inline const char* optional_text(const char* text) {
  return text ? text : "";
}

std::vector<std::string> texts_of(const char* const* first, std::size_t count, const char* name);

/// These copy a value into a block for syclcache_free(). Each block ends with a NUL or a null
/// pointer.
char* copy_out(std::string_view bytes);
char** copy_out(const std::vector<std::string>& names);
syclcache_device* copy_out(const std::vector<device>& devices);

/// Refuses a `struct_size` that is less than `known`, or too large to be meant.
void check_struct_size(std::size_t size, std::size_t known, const char* name);

/// Refuses a structure from a later version's header unless the members that we do not know are
/// zero. Ignoring one could mean building something other than what was asked for.
void check_unknown_members(std::string_view whole, std::size_t known, const char* name);

template <class Struct>
const Struct& read_struct(const Struct* given, const char* name) {
  check_struct_size(required(given, name)->struct_size, sizeof(Struct), name);
  check_unknown_members(bytes_of(given, given->struct_size, name), sizeof(Struct), name);
  return *given;
}

/// Fills in a caller's structure. Members that this version does not know become zero.
template <class Struct>
void write_struct(Struct* given, Struct value, const char* name) {
  value.struct_size = required(given, name)->struct_size;
  check_struct_size(value.struct_size, sizeof(Struct), name);
  std::memset(given, 0, value.struct_size);
  *given = value;
}

} // namespace syclcache::c
