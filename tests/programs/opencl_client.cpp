// Builds each file and runs its kernel `compute(global uint* out)`, which must set out[i] to
// i + N. It prints "result N", so a test can tell which code ran.
#include "example/session.hpp"

#include <chrono>
#include <cstdio>
#include <future>
#include <map>
#include <stdexcept>

#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr char usage[] = R"(usage: opencl_client [FLAG...] FILE.cl|FILE.spv...
  --options TEXT        build options
  --constant ID VALUE   set a 32-bit specialization constant
  --kernel NAME         the kernel, if it is not `compute`
  --build-only          create the kernel and print "built", but run nothing
  --log                 print the log of a build that succeeds too
  --threads N           do all the work in each of N threads at once
  --fork                fork over and over while those threads work)";

struct Request {
  std::vector<std::string> files;
  std::string options;
  std::map<cl_uint, std::uint32_t> constants;
  std::string kernel = "compute";
  bool build_only = false;
  bool log = false;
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

void work(const example::Session& session, const Request& request) {
  for (const std::string& file : request.files) {
    const example::Program program = session.load(file);
    for (const auto& [id, value] : request.constants) {
      example::check(clSetProgramSpecializationConstant(program.get(), id, sizeof value, &value),
                     "clSetProgramSpecializationConstant");
    }
    session.build(program, request.options);
    if (request.log) {
      std::printf("log: %s\n", session.build_log(program).c_str());
    }
    const example::Kernel kernel = example::create_kernel(program, request.kernel);
    if (request.build_only) {
      std::puts("built");
    } else {
      std::printf("result %u\n", result_of(session, kernel));
    }
  }
}

/// The child leaves by _exit, since drivers' exit handlers wait for threads that it lacks.
void fork_and_wait() {
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(0);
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
    const example::Session session;
    if (request.threads == 0) {
      work(session, request);
    } else {
      work_in_threads(session, request);
    }
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
