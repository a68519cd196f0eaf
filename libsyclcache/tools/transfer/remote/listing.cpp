#include "transfer/remote/listing.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include <expat.h>

namespace syclcache::transfer {
namespace {

// Both are far above what a listing has, and bound what expat and we hold.
constexpr std::size_t max_xml_depth = 32;
constexpr std::size_t max_xml_element_size = 1 << 20;

/// This is enough for a million entries in the wordiest form.
constexpr std::uint64_t max_listing_size = std::uint64_t{1} << 30;

/// No name of ours is this long.
constexpr std::size_t max_index_word_size = 256;

/// Returns the start of 1970 if the text does not match the format.
os::Time parse_server_time(std::string_view text, const char* format) {
  std::tm parts{};
  if (::strptime(std::string(trim(text)).c_str(), format, &parts) == nullptr) {
    return {};
  }
  constexpr auto latest = std::chrono::duration_cast<std::chrono::seconds>(os::Duration::max());
  return os::Time(
      std::chrono::seconds(std::clamp<std::time_t>(::timegm(&parts), 0, latest.count())));
}

bool is_index_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '-' || letter == '.' || letter == '_';
}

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

ListingReader::ListingReader(const NameVisitor& visit) : visit_(visit) {
  receiver_.begin = [this] {
    received_ = 0;
    begin();
  };
  receiver_.take = [this](std::string_view bytes) {
    received_ += bytes.size();
    if (received_ > max_listing_size) {
      throw FormatError("it does not end");
    }
    take(bytes);
    return true;
  };
}

void ListingReader::show(std::string_view path, std::uint64_t size, os::Time modified) const {
  if (path.ends_with('/')) {
    path.remove_suffix(1);
  }
  visit_({path.substr(path.rfind('/') + 1), size, modified});
}

void XmlListingReader::begin() {
  item_ = {};
  xml_.emplace([this](std::string_view name, std::string_view text) { on_element(name, text); });
}

void XmlListingReader::show_item() {
  const Item item = std::exchange(item_, {});
  show(item.path, item.size, item.modified);
}

void BucketPageReader::on_element(std::string_view name, std::string_view text) {
  if (name == "Key" || name == "Prefix") {
    item_.path = text;
  } else if (name == "Size") {
    item_.size = parse_unsigned(trim(text)).value_or(0);
  } else if (name == "LastModified") {
    item_.modified = parse_server_time(text, "%Y-%m-%dT%H:%M:%S");
  } else if (name == "Contents" || name == "CommonPrefixes") {
    last_key_ = std::max(last_key_, item_.path);
    show_item();
  } else if (name == "IsTruncated") {
    is_truncated_ = trim(text) == "true";
  } else if (name == "NextContinuationToken") {
    continuation_ = text;
  }
}

void BucketPageReader::finish() {
  xml_->finish("ListBucketResult");
  if (is_truncated_ && continuation_.empty()) {
    throw FormatError("it is incomplete, and does not say how to ask for the rest");
  }
}

std::optional<Field> BucketPageReader::next_page(bool allows_plus) const {
  if (!is_truncated_) {
    return std::nullopt;
  }
  if (!allows_plus && continuation_.find('+') != std::string::npos && !last_key_.empty()) {
    return Field{"start-after", last_key_};
  }
  return Field{"continuation-token", continuation_};
}

void PropertiesReader::on_element(std::string_view name, std::string_view text) {
  if (name == "href" && item_.path.empty()) {
    item_.path = url_unescaped(trim(text));
  } else if (name == "getcontentlength") {
    item_.size = parse_unsigned(trim(text)).value_or(0);
  } else if (name == "getlastmodified") {
    item_.modified = parse_server_time(text, "%a, %d %b %Y %H:%M:%S");
  } else if (name == "response") {
    show_item();
  }
}

void IndexReader::take(std::string_view bytes) {
  for (const char letter : bytes) {
    if (!is_index_word_letter(letter)) {
      if (!word_.empty()) {
        show(std::exchange(word_, {}));
      }
    } else if (word_.size() < max_index_word_size) {
      word_ += letter;
    }
  }
}

} // namespace syclcache::transfer
