// Runs image filters through OpenCV's OpenCL path, checks each against OpenCV's CPU code, and
// prints a checksum of each result.
#include <opencv2/core/ocl.hpp>
#include <opencv2/imgproc.hpp>

#include <cstdio>
#include <functional>
#include <stdexcept>

namespace {

using Filter = std::function<void(cv::InputArray, cv::OutputArray)>;

unsigned checksum_of(const cv::Mat& image) {
  unsigned sum = 0;
  for (const uchar* byte = image.datastart; byte != image.dataend; ++byte) {
    sum = sum * 31 + *byte;
  }
  return sum;
}

void compare(const std::string& name, const cv::Mat& image, const Filter& filter) {
  cv::Mat expected;
  filter(image, expected);

  cv::UMat input;
  cv::UMat output;
  image.copyTo(input);
  filter(input, output);
  // OpenCV falls back to the CPU in silence, and that leaves the newest copy on the host.
  if (output.u->handle == nullptr || !output.u->hostCopyObsolete()) {
    throw std::runtime_error(name + " did not run through OpenCL");
  }
  cv::Mat actual;
  output.copyTo(actual);
  // The two paths round differently.
  if (cv::norm(expected, actual, cv::NORM_INF) > 1) {
    throw std::runtime_error(name + " differs from the CPU's result");
  }
  std::printf("%s correct, checksum %08x\n", name.c_str(), checksum_of(actual));
}

void run_filters() {
  if (!cv::ocl::useOpenCL()) {
    throw std::runtime_error(
        "OpenCV has no OpenCL device; for a CPU set OPENCV_OPENCL_DEVICE=:CPU:");
  }
  cv::Mat image(256, 256, CV_8UC3);
  cv::RNG(1).fill(image, cv::RNG::UNIFORM, 0, 256);
  compare("gray", image, [](auto& in, auto& out) { cv::cvtColor(in, out, cv::COLOR_BGR2GRAY); });
  compare("median", image, [](auto& in, auto& out) { cv::medianBlur(in, out, 3); });
  compare("resize", image, [](auto& in, auto& out) { cv::resize(in, out, {192, 160}); });
  compare("threshold", image,
          [](auto& in, auto& out) { cv::threshold(in, out, 100, 255, cv::THRESH_BINARY); });
}

} // namespace

int main() {
  try {
    run_filters();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opencv_filters: %s\n", error.what());
    return 1;
  }
}
