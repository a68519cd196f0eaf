#include "ahead/follower.hpp"

#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// A profile is saved once its program has been quiet for the first time, and after the second at
/// the latest. Both grow so that saving takes no more than one part in `share_of_saving` of the
/// time.
constexpr os::Duration quiet_time_before_saving = 200ms;
constexpr os::Duration longest_time_unsaved = 2s;
constexpr int share_of_saving = 50;

/// This bounds the memory for a program that never stops making up new code.
constexpr std::size_t max_followed_requests = 4 * max_profile_steps;

} // namespace

Follower::Follower(Cache& cache, std::string helper, RunFacts facts)
    : cache_(cache), helper_(std::move(helper)), run_(std::make_shared<Run>(std::move(facts))),
      recorder_(cache, run_->facts) {}

Follower::~Follower() {
  run_->has_ended = true;
  if (recorder_.has_news() || (!has_ended() && recorder_.may_learn_more())) {
    recorder_.save();
  }
}

void Follower::add_process(pid_t id, os::File journal, os::File place) {
  processes_.emplace_back(id, std::move(journal));
  // A verb may be waiting for either.
  places_.push_back(std::move(place));
  since_news_ = {};
}

CoreSet Follower::cores() const {
  CoreSet cores;
  for (const Process& process : processes_) {
    cores |= cores_of(process.id);
  }
  return cores;
}

os::Duration Follower::take_processor_time() {
  os::Duration used{};
  for (Process& process : processes_) {
    const auto before = std::exchange(process.processor_time, os::processor_time_of(process.id));
    used += before && process.processor_time ? *process.processor_time - *before : 0s;
  }
  return used;
}

void Follower::add_request(std::string key, std::string_view record, bool is_miss) {
  recorder_.add(key, record);
  run_->add({std::move(key), is_miss});
  since_news_ = {};
  for (const auto& [kind, builder] : builders_) {
    builder->wake();
  }
}

void Follower::read_note(Process& process, std::string_view name, std::string_view value) {
  const auto is_new = [this](const Digest& key) {
    return keys_.size() < max_followed_requests && keys_.insert(key).second;
  };
  const auto field = [value](std::string_view wanted) {
    return find_field(value, wanted).value_or("");
  };
  if (name == journal_note::device) {
    PresentDevice device = decode_device(value);
    std::shared_ptr<GuessBuilder>& builder = builders_[kind_of(device.profile.identity)];
    if (!builder) {
      builder = std::make_shared<GuessBuilder>(cache_, helper_, run_, std::move(device));
    }
    process.devices.push_back(builder);
  } else if (name == journal_note::hit) {
    const auto key = ByteReader(value).read<Digest>();
    if (const auto summary = is_new(key) ? find_summary(cache_, key) : std::nullopt) {
      add_request(encode_fields(summary->key_fields), {}, false);
    }
  } else if (name == journal_note::miss && is_new(Digest::of(field("key")))) {
    add_request(std::string(field("key")), field("record"), true);
  } else if (name == journal_note::failure) {
    recorder_.remove(value);
  } else if (name == journal_note::image && !field("record").empty() &&
             cache_.settings().ahead != 0 && images_.insert(Digest::of(field("record"))).second) {
    process.devices.at(parse_unsigned(field("device")).value_or(0))
        ->add_opened_image(std::string(field("record")));
  }
}

void Follower::update() {
  std::uint64_t allocated = 0;
  for (const Process& process : processes_) {
    allocated += process.journal.allocated();
  }
  bool is_helping = false;
  bool shares_device = false;
  for (const auto& [kind, builder] : builders_) {
    builder->note_allocated(allocated);
    is_helping |= builder->is_helping();
    shares_device |= builder->has_workers() && builder->max_workers() != UINT64_MAX;
  }
  processes_.remove_if([&](Process& process) {
    const bool has_ended = process.journal.has_ended();
    const std::string notes = process.journal.take();
    try {
      for (ByteReader reader(notes); !reader.at_end();) {
        const auto [name, value] = take_field(reader);
        read_note(process, name, value);
      }
    } catch (const std::exception& error) {
      log::warning("the journal of process ", process.id, " cannot be read: ", error.what());
      return true;
    }
    process.journal.set_helped(is_helping);
    process.journal.set_device_shared(shares_device);
    return has_ended;
  });
  run_->has_ended = has_ended();
  run_->process = has_ended() ? 0 : processes_.front().id;
  save_if_due();
}

void Follower::save_if_due() {
  for (const std::string& file : run_->files_with_images()) {
    recorder_.add_file(file);
  }
  if (!recorder_.has_news() && !(has_ended() && recorder_.may_learn_more())) {
    // A process that has just joined may be about to write its first miss, or have nothing new.
    if (quiet_time() > quiet_time_before_saving) {
      places_.clear();
    }
    return;
  }
  if (!since_unsaved_) {
    since_unsaved_.emplace();
  }
  try {
    if (const auto tree = !places_.empty() ? std::nullopt : Tree::open(cache_.settings().dir);
        tree && tree->is_marked()) {
      places_.push_back(announce_profile(*tree));
    }
  } catch (const std::runtime_error& error) {
    log::debug("nobody will wait for the profile: ", error.what());
  }
  const os::Duration pause = time_to_save_ * share_of_saving;
  if (has_ended() || quiet_time() > std::max(quiet_time_before_saving, pause) ||
      since_unsaved_->elapsed() > std::max(longest_time_unsaved, pause)) {
    const os::Duration before = os::thread_processor_time();
    recorder_.save();
    time_to_save_ = os::thread_processor_time() - before;
    places_.clear();
    since_unsaved_.reset();
  }
}

} // namespace syclcache
