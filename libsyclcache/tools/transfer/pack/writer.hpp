#pragma once

#include "transfer/pack/pack_file.hpp"

#include <exception>
#include <memory>

struct archive;

namespace syclcache::transfer {

/// A .tar.zst whose bytes depend on nothing but its members' names and contents.
class PackWriter {
public:
  /// The sink must outlive it.
  explicit PackWriter(PackSink& sink);
  PackWriter(const PackWriter&) = delete;
  PackWriter& operator=(const PackWriter&) = delete;
  ~PackWriter();

  /// Exactly `size` bytes must follow.
  void begin_member(const std::string& name, std::uint64_t size);
  void write(std::string_view bytes);

  void add_member(const std::string& name, std::string_view bytes);

  /// Ends the stream, and commits the sink.
  void finish();

private:
  static ssize_t deliver(archive* handle, void* self, const void* bytes, std::size_t size) noexcept;
  void require(bool succeeded) const;

  PackSink& sink_;
  /// What deliver() could not throw through libarchive.
  std::exception_ptr failure_;
  bool abandoned_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

} // namespace syclcache::transfer
