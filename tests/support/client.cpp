#include "support/client.hpp"

#include "os/text.hpp"
#include "support/paths.hpp"

#include <random>

namespace syclcache::test {

Arguments client(Arguments arguments) {
  arguments.insert(arguments.begin(), test_program("opencl_client"));
  return arguments;
}

Arguments many_kernels(int count) {
  return {test_program("many_kernels"), std::to_string(count)};
}

Arguments slow_program() {
  return {paths::example, concat(paths::source_dir, "/apps/example/xtea.cl")};
}

std::string write_kernel(const Scratch& scratch, int value, std::size_t ballast) {
  std::string table;
  std::mt19937 random(value);
  for (std::size_t size = 0; size < ballast; size += sizeof(std::uint32_t)) {
    table += concat(random(), "u,");
  }
  // The compiler cannot know that the second dimension is unused, so it keeps the table.
  return scratch.write(concat("add_", value, ".cl"),
                       concat("constant uint table[] = {0,", table, "};\n",
                              "kernel void compute(global uint* out) {\n",
                              "  out[get_global_id(0)] = get_global_id(0) + ", value,
                              " + table[get_global_id(1)];\n}\n"));
}

std::string write_slow_kernel(const Scratch& scratch, int value, int weight) {
  std::string steps;
  for (int step = 0; step < weight; ++step) {
    steps += concat("    x = sin(x * ", value, ".5f) + exp(x) * log(x + ", step, ");\n");
  }
  // The compiler cannot know that the second dimension is unused.
  return scratch.write(concat("slow_", value, ".cl"),
                       concat("kernel void compute(global uint* out) {\n  float x = 0;\n",
                              "  if (get_global_id(1) > 0) {\n    x = out[0];\n", steps, "  }\n",
                              "  out[get_global_id(0)] = get_global_id(0) + ", value,
                              " + (uint)x;\n}\n"));
}

std::string result_line(int value) {
  return concat("result ", value, '\n');
}

} // namespace syclcache::test
