// Makes the library calls that a script asks for, and prints one line for each.
#include "braces.hpp"
#include "driver.hpp"
#include "step.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <future>
#include <latch>
#include <optional>
#include <set>
#include <thread>

#include <pthread.h>
#include <sys/resource.h>

using namespace syclcache;

namespace {

constexpr char usage[] = R"(usage: library_client opencl|level-zero STEP...
A step is `[NAME =] VERB ...`. What is given a name is held until `drop NAME`.
  image FILE [source=yes] [kernels=] [options=] [properties=FILE] [spec=]   NAME is its label
  unregister IMAGE
  context [devices=N,...] [null=yes]        later steps use a new context of the driver
  use N                                     or an earlier one; the first is 0
  kernel KERNEL [in=PROGRAM|BUNDLE] [device=N]              gets and runs it
  run NAME
  argument KERNEL INDEX
  race KERNEL                               16 threads get and run it at once
  cancelled KERNEL                          a thread gets it while its cancellation is pending
  program IMAGE [options=] [constant=VALUE] [device=N]      the constant's id is 1
  source FILE [options=]
  adopt FILE... [unbuilt=yes] [into=CONTEXT]
  input|object|executable [kernels=K,...] [images=I,...] [devices=N,...]
  constant BUNDLE ID|NAME VALUE
  compile|build BUNDLE [options=], link BUNDLE... [options=], join BUNDLE...
  same NAME NAME                            for images, whether their ids are equal
  origin KERNEL|PROGRAM
  chosen KERNEL [in=BUNDLE] [device=N]      gets the kernel's image
  braces IMAGE IMAGE                        passes every kind of braced list; see braces.hpp
  limit FACTOR                              times the average size of the programs in memory
  variants IMAGE COUNT [touching=KERNEL]    gets and runs programs that differ in the constant
  memory
  set VARIABLE VALUE, unset VARIABLE
  copy FILE FILE)";

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string describe(std::vector<std::string> kernels) {
  std::sort(kernels.begin(), kernels.end());
  std::string text;
  for (const std::string& name : kernels) {
    text += (text.empty() ? "" : " ") + name;
  }
  return "kernels [" + text + "]";
}

/// What the action says, or the library's error, on one line.
std::string outcome_of(const std::function<std::string()>& action) {
  constexpr const char* codes[] = {"invalid_argument",  "invalid_image",    "unknown_kernel",
                                   "no_suitable_image", "ambiguous_kernel", "wrong_state",
                                   "wrong_device",      "build_failed",     "not_cached",
                                   "out_of_memory",     "driver_failed"};
  try {
    return action();
  } catch (const error& failure) {
    std::string text = std::string(codes[static_cast<int>(failure.code()) - 1]) + ": " +
                       failure.what() + " [driver code " + std::to_string(failure.driver_code()) +
                       "] [log: " + failure.build_log() + "]";
    std::replace(text.begin(), text.end(), '\n', ' ');
    return text;
  }
}

long peak_mebibytes() {
  rusage use{};
  ::getrusage(RUSAGE_SELF, &use);
  return use.ru_maxrss / 1024;
}

constant_values constant_of(std::uint32_t value) {
  return {{1, std::string(reinterpret_cast<const char*>(&value), sizeof value)}};
}

class Script {
public:
  explicit Script(bool opencl) : opencl_(opencl) { open(Step("context")); }

  std::string perform(const Step& step) {
    using Action = std::string (Script::*)(const Step&);
    static const std::map<std::string, Action> actions = {
        {"image", &Script::add_image},
        {"context", &Script::open},
        {"kernel", &Script::get_kernel},
        {"race", &Script::race},
        {"cancelled", &Script::get_while_cancelled},
        {"program", &Script::get_program},
        {"source", &Script::get_program},
        {"adopt", &Script::adopt},
        {"input", &Script::new_bundle},
        {"object", &Script::new_bundle},
        {"executable", &Script::new_bundle},
        {"compile", &Script::advance},
        {"build", &Script::advance},
        {"link", &Script::advance},
        {"join", &Script::advance},
        {"constant", &Script::specialize},
        {"same", &Script::same},
        {"origin", &Script::origin},
        {"chosen", &Script::chosen},
        {"braces", &Script::braces},
        {"variants", &Script::variants},
        {"memory", &Script::memory},
        {"run", &Script::run},
        {"uneven", &Script::end_with_uneven_launch}};
    const auto action = actions.find(step.verb);
    return (this->*(action != actions.end() ? action->second : &Script::do_chore))(step);
  }

private:
  using Object = std::variant<image, kernel, program, kernel_bundle>;

  Driver& driver() const { return *drivers_.at(current_); }
  const context& owner() const { return contexts_.at(current_); }

  template <class Kind>
  Kind& operand(const Step& step, std::size_t index = 0) {
    return std::get<Kind>(objects_.at(step.operands.at(index)));
  }

  template <class Kind>
  Kind hold(const Step& step, const Kind& object) {
    if (!step.name.empty()) {
      objects_.insert_or_assign(step.name, object);
    }
    return object;
  }

  /// A number that the driver has no device for gives the address of something else.
  std::vector<device> devices_in(const Step& step, const std::string& setting) {
    const std::vector<device> all = driver().devices();
    std::vector<device> devices;
    for (const std::string& number : step.list(setting)) {
      const std::size_t index = std::stoul(number);
      devices.push_back(index < all.size() ? all[index] : reinterpret_cast<_cl_device_id*>(this));
    }
    return devices;
  }

  device device_in(const Step& step) {
    return step["device"].empty() ? device() : devices_in(step, "device").front();
  }

  std::string open(const Step& step) {
    std::unique_ptr<Driver> opened = opencl_ ? opencl_driver() : level_zero_driver();
    const auto devices = step["devices"].empty() ? opened->devices() : devices_in(step, "devices");
    contexts_.push_back(step["null"].empty() ? opened->open(registry_, devices)
                                             : opened->open_null(registry_));
    drivers_.push_back(std::move(opened));
    current_ = contexts_.size() - 1;
    return "done";
  }

  std::string add_image(const Step& step) {
    // All images come from one address, as when a library lands where another was unloaded.
    static char place[1 << 20];
    const std::string_view bytes(place, read_file(step.operands.at(0)).copy(place, sizeof place));
    const std::string properties = step["properties"];
    const image added = registry_.register_image(
        {.bytes = bytes,
         .format = step["source"].empty() ? image_format::detect : image_format::source,
         .kernels = step.list("kernels"),
         .compile_options = step["options"],
         .properties = parse_properties(properties.empty() ? "" : read_file(properties)),
         .target_spec = step["spec"],
         .label = step.name});
    std::fill(std::begin(place), std::end(place), '\0');
    return describe(hold(step, added).kernels());
  }

  std::string get_kernel(const Step& step) {
    const std::string& name = step.operands.at(0);
    const Object* from = step["in"].empty() ? nullptr : &objects_.at(step["in"]);
    const kernel found =
        from == nullptr ? owner().get_kernel(name, device_in(step))
        : std::holds_alternative<program>(*from)
            ? std::get<program>(*from).get_kernel(name)
            : std::get<kernel_bundle>(*from).get_kernel(name, owner(), device_in(step));
    return driver().run(hold(step, found));
  }

  std::string run(const Step& step) { return driver().run(operand<kernel>(step)); }

  std::string end_with_uneven_launch(const Step& step) {
    std::printf("> status %d\n", launch_unevenly(operand<kernel>(step)));
    std::fflush(stdout);
    std::_Exit(0);
  }

  std::string race(const Step& step) {
    constexpr int count = 16;
    std::latch start(count);
    std::vector<std::optional<kernel>> kernels(count);
    std::vector<std::future<std::string>> threads;
    threads.reserve(count);
    for (std::optional<kernel>& found : kernels) {
      threads.push_back(std::async(std::launch::async, outcome_of, [&] {
        start.arrive_and_wait();
        found = owner().get_kernel(step.operands.at(0));
        return driver().run(*found);
      }));
    }
    std::set<std::string> outcomes;
    for (auto& thread : threads) {
      outcomes.insert(thread.get());
    }
    const bool agree =
        outcomes.size() == 1 && std::count(kernels.begin(), kernels.end(), kernels[0]) == count;
    return agree ? *outcomes.begin() : "the threads disagree";
  }

  std::string get_while_cancelled(const Step& step) {
    std::optional<kernel> found;
    std::thread([&] {
      ::pthread_cancel(::pthread_self());
      found = owner().get_kernel(step.operands.at(0));
      ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    }).join();
    return found ? driver().run(*found) : "the thread ended early";
  }

  std::string get_program(const Step& step) {
    const std::string constant = step["constant"];
    const program found =
        step.verb == "source"
            ? owner().build_source(read_file(step.operands.at(0)), {}, step["options"])
            : owner().get_program(operand<image>(step), device_in(step), step["options"],
                                  constant.empty() ? constant_values()
                                                   : constant_of(std::stoi(constant)));
    return describe(hold(step, found).kernel_names());
  }

  std::string adopt(const Step& step) {
    std::vector<std::string> modules(step.operands.size());
    std::transform(step.operands.begin(), step.operands.end(), modules.begin(), read_file);
    const context& taker = step["into"].empty() ? owner() : contexts_.at(std::stoul(step["into"]));
    return describe(
        hold(step, driver().build_for(taker, modules, step["unbuilt"].empty())).kernel_names());
  }

  std::string new_bundle(const Step& step) {
    const bundle_state state = step.verb == "input"    ? bundle_state::input
                               : step.verb == "object" ? bundle_state::object
                                                       : bundle_state::executable;
    std::vector<image> images;
    for (const std::string& name : step.list("images")) {
      images.push_back(std::get<image>(objects_.at(name)));
    }
    const std::vector<device> devices = devices_in(step, "devices");
    const kernel_bundle made = images.empty()
                                   ? kernel_bundle(owner(), state, step.list("kernels"), devices)
                                   : kernel_bundle::from_images(owner(), state, images, devices);
    return describe(hold(step, made).kernel_names());
  }

  std::string advance(const Step& step) {
    std::vector<kernel_bundle> from;
    from.reserve(step.operands.size());
    for (std::size_t index = 0; index < step.operands.size(); ++index) {
      from.push_back(operand<kernel_bundle>(step, index));
    }
    const kernel_bundle made = step.verb == "compile" ? compile(from.at(0), step["options"])
                               : step.verb == "build" ? build(from.at(0), step["options"])
                               : step.verb == "link"  ? link(from, step["options"])
                                                      : join(from);
    return describe(hold(step, made).kernel_names());
  }

  std::string specialize(const Step& step) {
    const std::string& which = step.operands.at(1);
    const std::uint32_t value = std::stoi(step.operands.at(2));
    if (std::isdigit(which.front()) != 0) {
      operand<kernel_bundle>(step).set_constant(std::stoi(which), sizeof value, &value);
    } else {
      operand<kernel_bundle>(step).set_constant(which, sizeof value, &value);
    }
    return "done";
  }

  std::string same(const Step& step) {
    const Object& first = objects_.at(step.operands.at(0));
    const bool equal = std::holds_alternative<image>(first)
                           ? operand<image>(step).id() == operand<image>(step, 1).id()
                       : std::holds_alternative<kernel>(first)
                           ? operand<kernel>(step) == operand<kernel>(step, 1)
                           : operand<program>(step) == operand<program>(step, 1);
    return equal ? "yes" : "no";
  }

  std::string origin(const Step& step) {
    constexpr const char* names[] = {"memory",       "disk",     "build",
                                     "native_image", "deferred", "adopted"};
    const bool is_kernel = std::holds_alternative<kernel>(objects_.at(step.operands.at(0)));
    return names[static_cast<int>(is_kernel ? operand<kernel>(step).origin()
                                            : operand<program>(step).origin())];
  }

  std::string chosen(const Step& step) {
    const std::string& name = step.operands.at(0);
    hold(step,
         step["in"].empty()
             ? owner().image_for(name, device_in(step))
             : std::get<kernel_bundle>(objects_.at(step["in"])).image_for(name, device_in(step)));
    return "done";
  }

  std::string braces(const Step& step) {
    return try_braced_lists(registry_, driver(), operand<image>(step), operand<image>(step, 1));
  }

  std::string variants(const Step& step) {
    const long before = peak_mebibytes();
    for (int value = 100; value < 100 + std::stoi(step.operands.at(1)); ++value) {
      const program variant = owner().get_program(operand<image>(step), {}, "", constant_of(value));
      const std::string result = driver().run(variant.get_kernel("compute"));
      if (result != "ready" && result != "result " + std::to_string(value)) {
        return result + " in place of " + std::to_string(value);
      }
      if (owner().memory().bytes > limit_) {
        return "over the limit";
      }
      if (!step["touching"].empty()) {
        owner().get_kernel(step["touching"]);
      }
    }
    return "within the limit; growth in MiB: " + std::to_string(peak_mebibytes() - before);
  }

  std::string memory(const Step& /*step*/) {
    const memory_use use = owner().memory();
    return "holds " + std::to_string(use.programs) + ", evicted " + std::to_string(use.evictions) +
           '.';
  }

  std::string do_chore(const Step& step) {
    if (step.verb == "unregister") {
      registry_.unregister_image(operand<image>(step));
    } else if (step.verb == "drop") {
      objects_.erase(step.operands.at(0));
    } else if (step.verb == "use") {
      current_ = std::stoul(step.operands.at(0));
    } else if (step.verb == "argument") {
      kernel_lock(operand<kernel>(step)).set_argument(std::stoi(step.operands.at(1)), 8, nullptr);
    } else if (step.verb == "copy") {
      std::ofstream(step.operands.at(1)) << read_file(step.operands.at(0));
    } else if (step.verb == "set") {
      ::setenv(step.operands.at(0).c_str(), step.operands.at(1).c_str(), 1);
    } else if (step.verb == "unset") {
      ::unsetenv(step.operands.at(0).c_str());
    } else if (step.verb == "limit") {
      const memory_use use = owner().memory();
      limit_ = static_cast<std::uint64_t>(std::stod(step.operands.at(0)) *
                                          static_cast<double>(use.bytes) /
                                          static_cast<double>(use.programs));
      owner().set_memory_limit(limit_);
    } else {
      throw std::runtime_error(usage);
    }
    return "done";
  }

  bool opencl_;
  registry registry_;
  // Each outlives what comes after it.
  std::vector<std::unique_ptr<Driver>> drivers_;
  std::vector<context> contexts_;
  std::map<std::string, Object> objects_;
  std::size_t current_ = 0;
  std::uint64_t limit_ = 0;
};

} // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) {
      throw std::runtime_error(usage);
    }
    Script script(std::string_view(argv[1]) == "opencl");
    for (const char* line : std::span(argv + 2, argv + argc)) {
      // Drivers print too, so our lines are marked.
      std::printf("\n> %s\n", outcome_of([&] { return script.perform(Step(line)); }).c_str());
      std::fflush(stdout);
    }
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
