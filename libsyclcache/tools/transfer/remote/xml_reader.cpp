#include "transfer/remote/xml_reader.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <expat.h>

namespace syclcache::transfer {
namespace {

// Both are far above what a listing has, and bound what expat and we hold.
constexpr std::size_t max_xml_depth = 32;
constexpr std::size_t max_xml_element_size = 1 << 20;

} // namespace

/// No exception may pass through expat, which is C.
template <class Step>
void XmlReader::call_back(void* reader, const Step& step) noexcept {
  XmlReader& self = *static_cast<XmlReader*>(reader);
  try {
    if (!self.failure_) {
      step(self);
    }
  } catch (...) {
    self.failure_ = std::current_exception();
    XML_StopParser(self.parser_.get(), XML_FALSE);
  }
}

XmlReader::XmlReader(Visitor visit)
    : parser_(XML_ParserCreate(nullptr), XML_ParserFree), visit_(std::move(visit)) {
  if (!parser_) {
    throw std::bad_alloc();
  }
  XML_SetUserData(parser_.get(), this);
  XML_SetStartElementHandler(parser_.get(), [](void* reader, const char*, const char**) {
    call_back(reader, [](XmlReader& self) {
      self.text_.clear();
      if (++self.depth_ > max_xml_depth) {
        throw FormatError("its elements are nested too deeply");
      }
    });
  });
  XML_SetCharacterDataHandler(parser_.get(), [](void* reader, const char* text, int size) {
    call_back(reader, [=](XmlReader& self) { self.text_.append(text, size); });
  });
  XML_SetEndElementHandler(parser_.get(), [](void* reader, const char* qualified_name) {
    call_back(reader, [name = std::string_view(qualified_name)](XmlReader& self) {
      self.last_name_ = name.substr(name.rfind(':') + 1);
      self.visit_(self.last_name_, self.text_);
      self.text_.clear();
      self.bytes_since_element_ = 0;
      --self.depth_;
    });
  });
  // It could declare entities, which expand to any size.
  XML_SetStartDoctypeDeclHandler(
      parser_.get(), [](void* reader, const char*, const char*, const char*, int) {
        call_back(reader, [](XmlReader&) { throw FormatError("it is some other document"); });
      });
}

void XmlReader::parse(std::string_view bytes, bool is_last) {
  if (bytes_since_element_ > max_xml_element_size) {
    throw FormatError("one of its elements is too long");
  }
  bytes_since_element_ += bytes.size();
  if (XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), is_last ? 1 : 0) ==
      XML_STATUS_OK) {
    return;
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  throw FormatError(concat("it is not XML: ", XML_ErrorString(XML_GetErrorCode(parser_.get()))));
}

void XmlReader::finish(std::string_view root) {
  parse("", true);
  if (last_name_ != root) {
    throw FormatError("it is some other document");
  }
}

} // namespace syclcache::transfer
