// Failures and memory on their way to C.
#include "library/api/c/bridge.hpp"

#include "os/text.hpp"

#include <cstdlib>

#include <pthread.h>

namespace syclcache::c {
namespace {

static_assert(int(errc::invalid_argument) == SYCLCACHE_INVALID_ARGUMENT &&
              int(errc::invalid_image) == SYCLCACHE_INVALID_IMAGE &&
              int(errc::unknown_kernel) == SYCLCACHE_UNKNOWN_KERNEL &&
              int(errc::no_suitable_image) == SYCLCACHE_NO_SUITABLE_IMAGE &&
              int(errc::ambiguous_kernel) == SYCLCACHE_AMBIGUOUS_KERNEL &&
              int(errc::wrong_state) == SYCLCACHE_WRONG_STATE &&
              int(errc::wrong_device) == SYCLCACHE_WRONG_DEVICE &&
              int(errc::build_failed) == SYCLCACHE_BUILD_FAILED &&
              int(errc::not_cached) == SYCLCACHE_NOT_CACHED &&
              int(errc::out_of_memory) == SYCLCACHE_OUT_OF_MEMORY &&
              int(errc::driver_failed) == SYCLCACHE_DRIVER_FAILED);

/// No version's structure will come near this, so a larger size is an uninitialised one.
constexpr std::size_t largest_struct = 4096;

/// It has no destructor, since a program may call us from an atexit handler, after those of its
/// main thread have run. The block that holds both texts belongs to a pthread key instead.
struct LastError {
  const char* message = "";
  const char* build_log = "";
  int driver_code = 0;
};

constinit thread_local LastError last_error;

/// Makes the block this thread's, in place of its previous one.
bool keep_for_thread(char* block) {
  static pthread_key_t key;
  static const bool has_key = ::pthread_key_create(&key, [](void* kept) {
                                last_error = {};
                                std::free(kept);
                              }) == 0;
  if (!has_key) {
    return false;
  }
  void* previous = ::pthread_getspecific(key);
  if (::pthread_setspecific(key, block) != 0) {
    return false;
  }
  std::free(previous);
  return true;
}

syclcache_status note(syclcache_status status, const char* message, int driver_code = 0,
                      const char* build_log = "") {
  const std::size_t message_size = std::strlen(message) + 1;
  const std::size_t log_size = std::strlen(build_log) + 1;
  auto* block = static_cast<char*>(std::malloc(message_size + log_size));
  if (block && keep_for_thread(block)) {
    std::memcpy(block, message, message_size);
    std::memcpy(block + message_size, build_log, log_size);
    last_error = {block, block + message_size, driver_code};
  } else {
    std::free(block);
    last_error = {"there was no memory for the message", "", driver_code};
  }
  return status;
}

template <class T>
T* zeroed_block(std::size_t size) {
  void* block = std::calloc(1, size);
  if (!block) {
    throw std::bad_alloc();
  }
  return static_cast<T*>(block);
}

} // namespace

syclcache_status note_failure() {
  // Cancelling a thread unwinds it with something that is no C++ exception and must go on.
  if (!std::current_exception()) {
    throw;
  }
  try {
    throw;
  } catch (const error& failure) {
    return note(int(failure.code()), failure.what(), failure.driver_code(),
                failure.build_log().c_str());
  } catch (const CallbackFailure& failure) {
    return note(SYCLCACHE_CALLBACK_FAILED, failure.what());
  } catch (const std::bad_alloc&) {
    return note(SYCLCACHE_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::length_error&) {
    return note(SYCLCACHE_INVALID_ARGUMENT, "a size or a count is larger than any memory");
  } catch (const std::exception& failure) {
    // The library throws nothing else, but drivers that are written in C++ do.
    return note(SYCLCACHE_DRIVER_FAILED, failure.what());
  } catch (...) {
    return note(SYCLCACHE_DRIVER_FAILED, "a driver or a callback threw an unknown exception");
  }
}

void refuse(std::string_view name, std::string_view complaint) {
  throw error(errc::invalid_argument, concat(name, ' ', complaint));
}

std::vector<std::string> texts_of(const char* const* first, std::size_t count, const char* name) {
  std::vector<std::string> texts;
  for (const char* text : array(first, count, name)) {
    if (!text) {
      refuse(name, "has an element that is NULL");
    }
    texts.emplace_back(text);
  }
  return texts;
}

char* copy_out(std::string_view bytes) {
  auto* block = zeroed_block<char>(bytes.size() + 1);
  bytes.copy(block, bytes.size());
  return block;
}

char** copy_out(const std::vector<std::string>& names) {
  std::size_t size = sizeof(char*);
  for (const std::string& name : names) {
    size += sizeof(char*) + name.size() + 1;
  }
  auto* list = zeroed_block<char*>(size);
  auto* text = reinterpret_cast<char*>(list + names.size() + 1);
  for (std::size_t index = 0; index < names.size(); ++index) {
    list[index] = text;
    text += names[index].copy(text, names[index].size()) + 1;
  }
  return list;
}

syclcache_device* copy_out(const std::vector<device>& devices) {
  auto* list = zeroed_block<syclcache_device>((devices.size() + 1) * sizeof(syclcache_device));
  for (std::size_t index = 0; index < devices.size(); ++index) {
    list[index] = devices[index].handle();
  }
  return list;
}

void check_struct_size(std::size_t size, std::size_t known, const char* name) {
  if (size < known || size > largest_struct) {
    refuse(name, concat("has the struct_size ", size, "; set that to the size of the structure"));
  }
}

void check_unknown_members(std::string_view whole, std::size_t known, const char* name) {
  if (whole.find_first_not_of('\0', known) != std::string_view::npos) {
    refuse(name,
           "uses a member that needs a later version of libsyclcache than " SYCLCACHE_VERSION);
  }
}

} // namespace syclcache::c

using namespace syclcache::c;

const char* syclcache_version() {
  return SYCLCACHE_VERSION;
}

void syclcache_free(void* memory) {
  std::free(memory);
}

const char* syclcache_last_message() {
  return last_error.message;
}

const char* syclcache_last_build_log() {
  return last_error.build_log;
}

int syclcache_last_driver_code() {
  return last_error.driver_code;
}
