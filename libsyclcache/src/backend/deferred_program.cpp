#include "backend/deferred_program.hpp"

#include "os/log.hpp"
#include "os/signals.hpp"

#include <set>

namespace syclcache {
namespace {

class DeferredProgram final : public DriverProgram {
public:
  DeferredProgram(std::shared_ptr<PartedProgram> parted, CodeOpener open, BusyFlag busy_flag,
                  int missing_kernel_code)
      : parted_(std::move(parted)), open_(std::move(open)), busy_flag_(busy_flag),
        missing_kernel_code_(missing_kernel_code) {
    outcome = Outcome::Deferred;
  }

  void* handle() const override { return whole("the program asked for its handle").handle; }
  const std::string& log() const override { return whole("the program asked for its log").log; }

  /// It is counted as large as it can become: the images, and about as much again of code.
  std::uint64_t size() const override { return 2 * image_size(parted_->request().whole()); }

  std::vector<std::string> kernel_names() const override {
    const std::vector<std::string_view>& names = parted_->request().kernels();
    return {names.begin(), names.end()};
  }

  std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const override {
    const auto kernel = parted_->request().number_of(name);
    if (!kernel) {
      throw missing_kernel(name, missing_kernel_code_);
    }
    const HookBypass bypass(busy_flag_);
    const PartedProgram::Code code = parted_->code_for(*kernel);
    std::unique_ptr<DriverKernel> created = open_(code)->create_kernel(name);
    const std::lock_guard lock(mutex_);
    const os::DeferredFork deferred;
    if (used_code_.insert(code.result.get()).second) {
      created->outcome = code.report.outcome;
    }
    return created;
  }

private:
  struct Whole {
    void* handle = nullptr;
    std::string log;
  };

  /// The callers of the public interface cannot throw, so a failure is only logged.
  const Whole& whole(std::string_view why) const {
    const os::DeferredCancellation deferred;
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_asked_, true)) {
      try {
        const HookBypass bypass(busy_flag_);
        const auto program = open_(parted_->whole(why));
        whole_ = {program->handle(), program->log()};
      } catch (const error& failure) {
        log::warning(failure.what());
        whole_.log = failure.build_log();
      } catch (const std::exception& failure) {
        log::warning(failure.what());
      }
    }
    return whole_;
  }

  std::shared_ptr<PartedProgram> parted_;
  CodeOpener open_;
  BusyFlag busy_flag_;
  int missing_kernel_code_;
  mutable os::Mutex mutex_;
  mutable bool has_asked_ = false;
  mutable Whole whole_;
  /// These are the results of the parts from which kernels have been created.
  mutable std::set<const void*> used_code_;
};

} // namespace

std::unique_ptr<DriverProgram> make_deferred_program(std::shared_ptr<PartedProgram> parted,
                                                     CodeOpener open, BusyFlag busy_flag,
                                                     int missing_kernel_code) {
  return std::make_unique<DeferredProgram>(std::move(parted), std::move(open), busy_flag,
                                           missing_kernel_code);
}

} // namespace syclcache
