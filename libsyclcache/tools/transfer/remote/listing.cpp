#include "transfer/remote/listing.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace syclcache::transfer {
namespace {

/// Room for a million entries in the wordiest form.
constexpr std::uint64_t max_listing_size = std::uint64_t{1} << 30;

/// Longer than any name of ours.
constexpr std::size_t max_index_word_size = 256;

/// The start of 1970 for what it cannot read.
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
