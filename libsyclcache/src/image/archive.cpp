#include "image/archive.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <ar.h>
#include <elf.h>

// libarchive would do this, but a guest in other people's processes cannot bring it along.
namespace syclcache {

bool is_archive(std::string_view bytes) {
  return bytes.starts_with(ARMAG);
}

std::vector<ArchiveMember> binaries_in_archive(std::string_view archive) {
  std::vector<ArchiveMember> members;
  for (ByteReader reader = ByteReader(archive).skip(SARMAG); !reader.at_end();) {
    const std::string_view header = reader.take(sizeof(ar_hdr));
    const auto size =
        parse_unsigned(trim(header.substr(offsetof(ar_hdr, ar_size), sizeof(ar_hdr::ar_size))));
    if (!size || !header.ends_with(ARFMAG)) {
      throw FormatError("a member of the archive has a damaged header");
    }
    const std::string_view field = trim(header.substr(0, sizeof(ar_hdr::ar_name)));
    const ArchiveMember member{field.substr(0, field.find('/')), reader.take(*size)};
    if (*size % 2 != 0 && !reader.at_end()) {
      reader.skip(1);
    }
    if (member.bytes.starts_with(ELFMAG) && member.name != "generic_ir") {
      members.push_back(member);
    }
  }
  return members;
}

} // namespace syclcache
