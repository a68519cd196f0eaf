// Has oneDNN create some layers of a network for the GPU, and runs nothing.
#include <cstdio>
#include <cstdlib>

#include <dnnl.hpp>

int main() try {
  using dnnl::memory;
  const dnnl::engine gpu(dnnl::engine::kind::gpu, 0);
  const auto inference = dnnl::prop_kind::forward_inference;
  const memory::desc image({1, 16, 32, 32}, memory::data_type::f32, memory::format_tag::nchw);
  const memory::desc turned({1, 16, 32, 32}, memory::data_type::f32, memory::format_tag::nhwc);

  const dnnl::eltwise_forward activation(
      {{inference, dnnl::algorithm::eltwise_gelu_tanh, image}, gpu});
  const dnnl::softmax_forward softmax({{inference, image, 1}, gpu});
  const dnnl::lrn_forward normalisation(
      {{inference, dnnl::algorithm::lrn_across_channels, image, 5, 0.1F, 0.75F}, gpu});
  const dnnl::reorder transposition(dnnl::reorder::primitive_desc(gpu, image, gpu, turned));
  std::puts("compiled");
  return EXIT_SUCCESS;
} catch (const dnnl::error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
