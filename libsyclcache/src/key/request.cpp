#include "key/request.hpp"

#include "key/fields.hpp"
#include "os/bytes.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>

// A recorded request is a list of fields:
//
//   operation      build, compile or link
//   image.FORMAT   the image's bytes; FORMAT is source, spirv or native
//   options        as given
//   keyed_options  if the key has other options
//   base_options   if there are any
//   constant.ID    the value's bytes
//   header.NAME    the header's text
//   input          a recorded request, once for each input of a link
namespace syclcache {
namespace {

/// Follows the text as a shell would, and as parsers would that only count one kind of quote.
class QuoteTracker {
public:
  bool quoted() const { return escaped_ || shell_quote_ != 0 || odd_single_ || odd_double_; }

  void advance(char next) {
    odd_single_ ^= next == '\'';
    odd_double_ ^= next == '"';
    if (escaped_) {
      escaped_ = false;
    } else if (next == '\\' && shell_quote_ != '\'') {
      escaped_ = true;
    } else if (next == shell_quote_) {
      shell_quote_ = 0;
    } else if (shell_quote_ == 0 && (next == '\'' || next == '"')) {
      shell_quote_ = next;
    }
  }

private:
  char shell_quote_ = 0;
  bool escaped_ = false;
  bool odd_single_ = false;
  bool odd_double_ = false;
};

// Both lists are in the order of their enumerations.
constexpr std::string_view format_names[] = {"source", "spirv", "native"};
constexpr std::string_view operation_names[] = {"build", "compile", "link"};

/// Libraries of libraries are rare, and each level is copied while it is parsed.
constexpr int max_link_depth = 16;

template <class Choice>
Choice named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw FormatError(concat("the recorded inputs name an unknown kind, '", name, '\''));
  }
  return static_cast<Choice>(found - names.begin());
}

BuildRequest parse(std::string_view recorded, int depth) {
  if (depth > max_link_depth) {
    throw FormatError("the recorded links are nested too deeply");
  }
  BuildRequest request;
  for (Field& field : decode_fields(recorded)) {
    const std::size_t dot = field.name.find('.');
    const std::string kind = field.name.substr(0, dot);
    const std::string detail = field.name.substr(dot + 1);
    if (kind == "operation") {
      request.operation = named<Operation>(operation_names, field.value);
    } else if (kind == "image") {
      request.image =
          Image::owning(named<ImageFormat>(format_names, detail), std::move(field.value));
    } else if (kind == "part") {
      request.part = {std::move(field.value), detail};
    } else if (kind == "options") {
      request.options = std::move(field.value);
    } else if (kind == "keyed_options") {
      request.keyed_options = std::move(field.value);
    } else if (kind == "base_options") {
      request.base_options = std::move(field.value);
    } else if (const auto id = parse_unsigned(detail);
               kind == "constant" && id <= UINT32_MAX && id) {
      request.constants[static_cast<std::uint32_t>(*id)] = std::move(field.value);
    } else if (kind == "header") {
      request.headers.push_back(
          {detail, Image::owning(ImageFormat::Source, std::move(field.value))});
    } else if (kind == "input") {
      request.inputs.push_back(parse(field.value, depth + 1));
    } else {
      // Building without it might give other code.
      throw FormatError(concat("the recorded inputs have an unknown field, '", field.name, '\''));
    }
  }
  if (request.operation == Operation::Link ? request.inputs.empty() : !request.image) {
    throw FormatError("the recorded inputs hold nothing to build");
  }
  return request;
}

} // namespace

std::vector<std::string> option_tokens(std::string_view options) {
  std::vector<std::string> tokens;
  QuoteTracker tracker;
  std::size_t start = 0;
  const auto end_token_at = [&](std::size_t end) {
    if (end > start) {
      tokens.emplace_back(options.substr(start, end - start));
    }
    start = end + 1;
  };
  for (std::size_t index = 0; index < options.size(); ++index) {
    const char next = options[index];
    if (next <= ' ' && !tracker.quoted() && white_space.find(next) != std::string_view::npos) {
      end_token_at(index);
    }
    tracker.advance(next);
  }
  end_token_at(options.size());
  return tokens;
}

bool has_odd_spacing(std::string_view options) {
  return options.find_first_of("\t\n\r\f\v") != std::string_view::npos;
}

std::string canonical_options(std::string_view options) {
  return has_odd_spacing(options) ? std::string(options) : join(option_tokens(options), " ");
}

std::string_view name_of(ImageFormat format) {
  return format_names[static_cast<int>(format)];
}

std::string_view name_of(Operation operation) {
  return operation_names[static_cast<int>(operation)];
}

Image Image::owning(ImageFormat format, std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  Image image(format, *owner);
  image.owner_ = std::move(owner);
  return image;
}

Image Image::borrowing(ImageFormat format, std::string_view bytes) {
  return {format, bytes};
}

Image Image::owned() const {
  Image copy = *this;
  if (!owner_) {
    copy.owner_ = std::make_shared<const std::string>(os::copy_large(bytes_));
    copy.bytes_ = *copy.owner_;
  }
  return copy;
}

std::string Image::description() const {
  return concat(name_of(format_), ' ', digest_.hex(), ' ', bytes_.size());
}

std::uint64_t image_size(const BuildRequest& request) {
  std::uint64_t size = request.image ? request.image->bytes().size() : 0;
  for (const BuildRequest& input : request.inputs) {
    size += image_size(input);
  }
  return size;
}

bool has_image_of(ImageFormat format, const BuildRequest& request) {
  return (request.image && request.image->format() == format) ||
         std::any_of(request.inputs.begin(), request.inputs.end(),
                     [format](const BuildRequest& input) { return has_image_of(format, input); });
}

bool has_constants(const BuildRequest& request) {
  return !request.constants.empty() ||
         std::any_of(request.inputs.begin(), request.inputs.end(), has_constants);
}

bool has_part(const BuildRequest& request) {
  return request.part || std::any_of(request.inputs.begin(), request.inputs.end(), has_part);
}

std::string record_request(const BuildRequest& request) {
  std::string recorded;
  append_field(recorded, "operation", name_of(request.operation));
  if (request.image) {
    append_field(recorded, concat("image.", name_of(request.image->format())),
                 request.image->bytes());
  }
  if (request.part) {
    append_field(recorded, "part." + request.part->kernels, request.part->image);
  }
  append_field(recorded, "options", request.options);
  if (request.keyed_options) {
    append_field(recorded, "keyed_options", *request.keyed_options);
  }
  if (!request.base_options.empty()) {
    append_field(recorded, "base_options", request.base_options);
  }
  for (const auto& [id, value] : request.constants) {
    append_field(recorded, concat("constant.", id), value);
  }
  for (const Header& header : request.headers) {
    append_field(recorded, "header." + header.name, header.text.bytes());
  }
  for (const BuildRequest& input : request.inputs) {
    append_field(recorded, "input", record_request(input));
  }
  return recorded;
}

BuildRequest parse_recorded_request(std::string_view recorded) {
  return parse(recorded, 0);
}

} // namespace syclcache
