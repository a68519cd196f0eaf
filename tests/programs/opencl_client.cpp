// Builds each file and runs its kernel `compute(global uint* out)`, which must set out[i] to
// i + N. It prints "result N", so a test can tell which code ran.
#include "example/session.hpp"
#include "hold.hpp"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iterator>
#include <map>
#include <stdexcept>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr char usage[] = R"(usage: opencl_client [FLAG...] FILE.cl|FILE.spv...
  --options TEXT        build options
  --constant ID VALUE   set a 32-bit specialization constant
  --kernel NAME         the kernel, if it is not `compute`
  --build-only          create the kernel and print "built", but run nothing
  --log                 print the log of a build that succeeds too
  --own-cache FILE      keep the binary in this file, and load it from there if it exists
  --hold FILE           after the first source, wait for as long as this file exists
  --crunch MILLIONS     meanwhile, do so many steps of arithmetic on each core
  --bare-fork           at the end, let a child exit that was made without the fork handlers
  --die                 end by SIGKILL when the work is done
  --threads N           do all the work in each of N threads at once
  --fork                fork over and over while those threads work)";

struct Request {
  std::vector<std::string> files;
  std::string options;
  std::map<cl_uint, std::uint32_t> constants;
  std::string kernel = "compute";
  bool build_only = false;
  bool log = false;
  std::string own_cache;
  std::string hold;
  int crunch = 0;
  bool bare_fork = false;
  bool die = false;
  int threads = 0;
  bool fork = false;
};

Request parse(char** argument) {
  const auto next = [&argument]() -> std::string {
    if (*argument == nullptr) {
      throw std::runtime_error(usage);
    }
    return *argument++;
  };
  Request request;
  do {
    const std::string word = next();
    if (word == "--options") {
      request.options = next();
    } else if (word == "--constant") {
      const int id = std::stoi(next());
      request.constants[id] = std::stoi(next());
    } else if (word == "--kernel") {
      request.kernel = next();
    } else if (word == "--build-only") {
      request.build_only = true;
    } else if (word == "--log") {
      request.log = true;
    } else if (word == "--own-cache") {
      request.own_cache = next();
    } else if (word == "--hold") {
      request.hold = next();
    } else if (word == "--crunch") {
      request.crunch = std::stoi(next());
    } else if (word == "--bare-fork") {
      request.bare_fork = true;
    } else if (word == "--die") {
      request.die = true;
    } else if (word == "--threads") {
      request.threads = std::stoi(next());
    } else if (word == "--fork") {
      request.fork = true;
    } else if (word.starts_with('-')) {
      throw std::runtime_error(usage);
    } else {
      request.files.push_back(word);
    }
  } while (*argument != nullptr);
  if (request.fork && request.threads == 0) {
    throw std::runtime_error(usage);
  }
  return request;
}

std::uint32_t result_of(const example::Session& session, const example::Kernel& kernel) {
  const std::vector<std::uint32_t> values = session.run(kernel, 256);
  for (std::uint32_t item = 0; item < values.size(); ++item) {
    if (values[item] != values[0] + item) {
      throw std::runtime_error("wrong result for work-item " + std::to_string(item));
    }
  }
  return values[0];
}

template <class Value>
Value ask_program(const example::Program& program, cl_program_info name, Value value = {}) {
  example::check(clGetProgramInfo(program.get(), name, sizeof value, &value, nullptr),
                 "clGetProgramInfo");
  return value;
}

void save_binary(const example::Program& program, const std::string& path) {
  std::string binary(ask_program<std::size_t>(program, CL_PROGRAM_BINARY_SIZES), '\0');
  ask_program<void*>(program, CL_PROGRAM_BINARIES, binary.data());
  std::ofstream(path, std::ios::binary) << binary;
}

/// Makes a program of the binary, for the context and the device of another.
example::Program load_binary(const example::Program& other, std::ifstream& file) {
  const std::vector<unsigned char> binary(std::istreambuf_iterator<char>(file), {});
  const unsigned char* bytes = binary.data();
  const std::size_t size = binary.size();
  auto* const device = static_cast<cl_device_id>(ask_program<void*>(other, CL_PROGRAM_DEVICES));
  auto* const context = static_cast<cl_context>(ask_program<void*>(other, CL_PROGRAM_CONTEXT));
  cl_int error = CL_SUCCESS;
  example::Program program(
      clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &error),
      clReleaseProgram);
  example::check(error, "clCreateProgramWithBinary");
  return program;
}

void work(const example::Session& session, const Request& request) {
  for (const std::string& file : request.files) {
    std::ifstream kept(request.own_cache, std::ios::binary);
    const example::Program program =
        kept ? load_binary(session.load(file), kept) : session.load(file);
    for (const auto& [id, value] : request.constants) {
      example::check(clSetProgramSpecializationConstant(program.get(), id, sizeof value, &value),
                     "clSetProgramSpecializationConstant");
    }
    session.build(program, request.options);
    if (!request.own_cache.empty() && !kept.is_open()) {
      save_binary(program, request.own_cache);
    }
    if (request.log) {
      std::printf("log: %s\n", session.build_log(program).c_str());
    }
    const example::Kernel kernel = example::create_kernel(program, request.kernel);
    if (request.build_only) {
      std::puts("built");
    } else {
      std::printf("result %u\n", result_of(session, kernel));
    }
    if (!request.hold.empty()) {
      hold_while_exists(request.hold.c_str());
    }
  }
}

void crunch(int millions) {
  volatile std::uint64_t value = 1;
  for (std::uint64_t step = 0; step < std::uint64_t{1'000'000} * millions; ++step) {
    value = (value * 3) + 1;
  }
}

/// By default the child leaves by _exit, since drivers' exit handlers wait for threads that it
/// lacks.
void fork_and_wait(pid_t (*make_child)() = ::fork, void (*leave)(int) = ::_exit) {
  const pid_t child = make_child();
  if (child == 0) {
    leave(0);
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error("a forked child failed");
  }
}

void work_in_threads(const example::Session& session, const Request& request) {
  std::vector<std::future<void>> threads(request.threads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] { work(session, request); });
  }
  for (auto& thread : threads) {
    while (request.fork &&
           thread.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
      fork_and_wait();
    }
    thread.get();
  }
}

} // namespace

int main(int, char** argv) {
  try {
    const Request request = parse(argv + 1);
    std::vector<std::jthread> crunchers(request.crunch > 0 ? std::thread::hardware_concurrency()
                                                           : 0);
    for (std::jthread& thread : crunchers) {
      thread = std::jthread(crunch, request.crunch);
    }
    const example::Session session;
    if (request.threads == 0) {
      work(session, request);
    } else {
      work_in_threads(session, request);
    }
    if (request.bare_fork) {
      fork_and_wait(::_Fork, std::exit);
    }
    if (request.die) {
      std::raise(SIGKILL);
    }
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
