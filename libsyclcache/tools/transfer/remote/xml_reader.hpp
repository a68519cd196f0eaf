#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct XML_ParserStruct;

namespace syclcache::transfer {

/// Reads a server's XML as it arrives, and keeps none of it. Throws FormatError.
class XmlReader {
public:
  /// Is called at the end of each element, with its name without a namespace prefix, and its text.
  using Visitor = std::function<void(std::string_view name, std::string_view text)>;

  explicit XmlReader(Visitor visit);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;

  void feed(std::string_view bytes) { parse(bytes, false); }

  /// Also throws unless the outermost element had this name.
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

} // namespace syclcache::transfer
