#include "store/profile.hpp"

#include "os/compression.hpp"
#include "os/log.hpp"
#include "os/text.hpp"
#include "store/counters.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <set>

// The `binary` of a profile's entry is a zstd frame of these fields. A reader skips other names.
//
//   program   the program's name
//   file      a path, any number of times
//   step      the fields `key`, `kernel` (any number of times), `record` and `asked`, once for each
//             step, in order
namespace syclcache {
namespace {

constexpr std::size_t max_profile_files = 64;
constexpr std::size_t max_step_kernels = 8;

/// This leaves room for the names and lengths of the fields, and for the files.
constexpr std::size_t max_encoded_profile_size = 2 * max_profile_size;

std::size_t size_without_record(const ProfileStep& step) {
  std::size_t size = step.key.size();
  for (const std::string& kernel : step.kernels) {
    size += kernel.size();
  }
  return size;
}

/// Cuts the steps down to the bounds. Records go before steps do, since a step can do without.
void keep_within_bounds(std::vector<ProfileStep>& steps) {
  std::size_t size = 0;
  std::size_t count = 0;
  while (count < std::min(steps.size(), max_profile_steps) &&
         size + size_without_record(steps[count]) <= max_profile_size / 2) {
    size += size_without_record(steps[count++]);
  }
  steps.resize(count);
  for (ProfileStep& step : steps) {
    if (size + step.record.size() > max_profile_size) {
      step.record = {};
    }
    size += step.record.size();
  }
}

ProfileStep decode_step(std::string_view encoded) {
  ProfileStep step;
  for (ByteReader reader(encoded); !reader.at_end();) {
    const auto [name, value] = take_field(reader);
    if (name == "key") {
      // This proves that the key is well formed, so that no user of the step has to.
      decode_fields(value);
      step.key = value;
    } else if (name == "kernel" && step.kernels.size() < max_step_kernels) {
      step.kernels.emplace_back(value);
    } else if (name == "record") {
      step.record = value;
    } else if (name == "asked") {
      step.last_asked = os::Time(
          os::Duration(std::min<std::uint64_t>(parse_unsigned(value).value_or(0), INT64_MAX)));
    }
  }
  return step;
}

} // namespace

void Profile::merge_older(const Profile& older) {
  std::set<Digest> known;
  for (const ProfileStep& step : steps) {
    known.insert(request_digest(step.key));
  }
  for (const ProfileStep& step : older.steps) {
    if (known.insert(request_digest(step.key)).second) {
      steps.push_back(step);
    }
  }
  keep_within_bounds(steps);
  for (const std::string& file : older.files) {
    if (std::ranges::count(files, file) == 0) {
      files.push_back(file);
    }
  }
  files.resize(std::min(files.size(), max_profile_files));
}

std::vector<std::string> sample_of_kernels(const std::vector<std::string>& kernels) {
  std::vector<std::string> sample(std::min(kernels.size(), max_step_kernels));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = kernels[index * kernels.size() / sample.size()];
  }
  return sample;
}

Key profile_key(std::string_view program) {
  for (std::uint64_t number = 0;; ++number) {
    std::string fields;
    append_field(fields, key_field::api, profile_api);
    append_field(fields, key_field::program, program);
    append_field(fields, "number", concat(number));
    if (Key key(std::move(fields)); shard_of(key.digest()) == profile_shard) {
      return key;
    }
  }
}

std::string encode_profile(const Profile& profile) {
  std::string encoded;
  append_field(encoded, "program", profile.program);
  for (const std::string& file : profile.files) {
    append_field(encoded, "file", file);
  }
  for (const ProfileStep& step : profile.steps) {
    std::string fields;
    append_field(fields, "key", step.key);
    for (const std::string& kernel : step.kernels) {
      append_field(fields, "kernel", kernel);
    }
    append_field(fields, "record", step.record);
    append_field(fields, "asked", concat(step.last_asked.time_since_epoch().count()));
    append_field(encoded, "step", fields);
  }
  return compress(encoded);
}

Profile decode_profile(std::string_view binary) {
  const std::string encoded = decompress(binary, max_encoded_profile_size);
  Profile profile;
  for (ByteReader reader(encoded); !reader.at_end();) {
    const auto [name, value] = take_field(reader);
    if (name == "program") {
      profile.program = value;
    } else if (name == "file" && profile.files.size() < max_profile_files) {
      profile.files.emplace_back(value);
    } else if (name == "step" && profile.steps.size() < max_profile_steps) {
      profile.steps.push_back(decode_step(value));
    }
  }
  return profile;
}

std::optional<Profile> read_profile(const std::vector<const Store*>& stores,
                                    std::string_view program) {
  const Key key = profile_key(program);
  std::optional<Profile> profile;
  for (const Store* store : stores) {
    try {
      if (const auto entry = store->find(key, false)) {
        (profile ? *profile : profile.emplace(Profile{std::string(program)}))
            .merge_older(decode_profile(entry->binary));
      }
    } catch (const std::runtime_error& error) {
      log::warning("the profile of ", program, " in ", store->root(),
                   " cannot be read: ", error.what());
    }
  }
  return profile;
}

void write_profile(const Tree& tree, const Profile& profile, std::uint64_t max_size) {
  const Key key = profile_key(profile.program);
  const std::string entry = encode_entry(key, {.created = os::now(), .program = profile.program},
                                         encode_profile(profile), {});
  // A profile only saves time, so it must not crowd the code out of a small cache.
  if (max_size != 0 && !fits_alone(entry.size(), max_size / 8)) {
    return;
  }
  if (const auto count =
          publish(tree, key.digest(), entry, Existing::Replace, max_size).evictions) {
    add_to_counter(tree, Counter::Evictions, count);
  }
}

} // namespace syclcache
