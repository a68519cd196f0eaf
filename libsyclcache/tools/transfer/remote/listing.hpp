#pragma once

#include "transfer/remote/remote.hpp"
#include "transfer/remote/xml_reader.hpp"

// The three forms in which servers say what a folder holds. Each is read as it arrives. What is
// malformed or endless is a FormatError.
namespace syclcache::transfer {

/// Reads the body of one answer.
class ListingReader {
public:
  explicit ListingReader(const NameVisitor& visit);
  ListingReader(const ListingReader&) = delete;
  ListingReader& operator=(const ListingReader&) = delete;
  virtual ~ListingReader() = default;

  const Receiver& receiver() const { return receiver_; }

  /// After a successful answer.
  virtual void finish() = 0;

protected:
  virtual void begin() = 0;
  virtual void take(std::string_view bytes) = 0;

  /// Shows the last name in the path.
  void show(std::string_view path, std::uint64_t size = 0, os::Time modified = {}) const;

private:
  const NameVisitor& visit_;
  std::uint64_t received_ = 0;
  Receiver receiver_;
};

/// What the two in XML share.
class XmlListingReader : public ListingReader {
public:
  using ListingReader::ListingReader;

protected:
  void begin() override;
  void take(std::string_view bytes) override { xml_->feed(bytes); }
  virtual void on_element(std::string_view name, std::string_view text) = 0;

  struct Item {
    std::string path;
    std::uint64_t size = 0;
    os::Time modified;
  };
  void show_item();

  std::optional<XmlReader> xml_;
  Item item_;
};

/// A page of S3's ListObjectsV2.
class BucketPageReader final : public XmlListingReader {
public:
  using XmlListingReader::XmlListingReader;

  void finish() override;

  /// What asks for the next page. Empty after the last.
  std::string continuation() const { return is_truncated_ ? continuation_ : ""; }

private:
  void on_element(std::string_view name, std::string_view text) override;

  bool is_truncated_ = false;
  std::string continuation_;
};

/// WebDAV's answer to PROPFIND. It shows the folder itself too.
class PropertiesReader final : public XmlListingReader {
public:
  using XmlListingReader::XmlListingReader;

  void finish() override { xml_->finish("multistatus"); }

private:
  void on_element(std::string_view name, std::string_view text) override;
};

/// A web server's index of a folder. No standard says what that looks like, in HTML, JSON or plain
/// text, so this shows every word, and relies on our names being unlike any other word.
class IndexReader final : public ListingReader {
public:
  using ListingReader::ListingReader;

  void finish() override { take("\n"); }

private:
  void begin() override { word_.clear(); }
  void take(std::string_view bytes) override;

  std::string word_;
};

} // namespace syclcache::transfer
