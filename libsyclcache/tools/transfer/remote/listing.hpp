#pragma once

#include "transfer/remote/remote.hpp"

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct XML_ParserStruct;

// These readers parse the three forms in which servers list a folder: S3's XML, WebDAV's XML and a
// web server's index. Each reads the listing as it arrives, and throws FormatError if it is
// malformed or does not end.
namespace syclcache::transfer {

/// XmlReader parses XML as it arrives, and keeps none of it. It throws FormatError.
class XmlReader {
public:
  /// The visitor is called at the end of each element, with its name (without a namespace prefix)
  /// and its text.
  using Visitor = std::function<void(std::string_view name, std::string_view text)>;

  explicit XmlReader(Visitor visit);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;

  void feed(std::string_view bytes) { parse(bytes, false); }

  /// Ends the document. Throws unless its outermost element was named `root`.
  void finish(std::string_view root);

private:
  void parse(std::string_view bytes, bool is_last);
  template <class Step>
  static void call_back(void* reader, const Step& step) noexcept;

  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  Visitor visit_;
  std::string text_;
  std::string last_name_;
  std::size_t depth_ = 0;
  std::size_t bytes_since_element_ = 0;
  std::exception_ptr failure_;
};

/// ListingReader reads the body of one response, and passes each name in it to a visitor.
class ListingReader {
public:
  explicit ListingReader(const NameVisitor& visit);
  ListingReader(const ListingReader&) = delete;
  ListingReader& operator=(const ListingReader&) = delete;
  virtual ~ListingReader() = default;

  const Receiver& receiver() const { return receiver_; }

  /// Ends the listing. Call it after a successful response.
  virtual void finish() = 0;

protected:
  virtual void begin() = 0;
  virtual void take(std::string_view bytes) = 0;

  /// Passes the last name in the path to the visitor.
  void show(std::string_view path, std::uint64_t size = 0, os::Time modified = {}) const;

private:
  const NameVisitor& visit_;
  std::uint64_t received_ = 0;
  Receiver receiver_;
};

/// XmlListingReader is the base of the two readers of XML.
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

/// BucketPageReader reads one page of S3's response to ListObjectsV2.
class BucketPageReader final : public XmlListingReader {
public:
  using XmlListingReader::XmlListingReader;

  void finish() override;

  /// Returns the query parameter that asks for the next page, or nothing after the last page. It is
  /// the server's token, unless that has a '+' and `allows_plus` is false: then it names the last
  /// key of this page. See libcurl_can_sign_plus().
  std::optional<Field> next_page(bool allows_plus) const;

private:
  void on_element(std::string_view name, std::string_view text) override;

  bool is_truncated_ = false;
  std::string continuation_;
  /// The greatest key or common prefix on the page.
  std::string last_key_;
};

/// PropertiesReader reads WebDAV's response to PROPFIND, which lists the folder itself too.
class PropertiesReader final : public XmlListingReader {
public:
  using XmlListingReader::XmlListingReader;

  void finish() override { xml_->finish("multistatus"); }

private:
  void on_element(std::string_view name, std::string_view text) override;
};

/// IndexReader reads a web server's index of a folder. No standard says what that looks like, in
/// HTML, JSON or plain text, so it reports every word, and relies on our names being unlike any
/// other word.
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
