#pragma once

#include "backend/opencl/query.hpp"

#include <string_view>

// The OpenCL layer. A program of source or SPIR-V cannot be given a binary afterwards, so on a hit
// the host keeps its handle, unbuilt, and a second program made from the binary stands in for it on
// the devices of that call. The layer turns each call that needs the built code to the stand-in,
// and hides the stand-in from each answer. Calls that concern no program or kernel do not pass
// through the layer at all.
namespace syclcache::opencl::layer {

/// The next layer or the loader.
extern Dispatch next;

// Each puts its file's entry points into the layer's table.
void intercept_lifetime(Dispatch& table);
void intercept_constants(Dispatch& table);
void intercept_builds(Dispatch& table);
void intercept_links(Dispatch& table);
void intercept_kernels(Dispatch& table);
void intercept_launches(Dispatch& table);
void intercept_queries(Dispatch& table);
void intercept_extensions(Dispatch& table);

/// Tells a doctor of each program that the host makes of binaries.
void report_binaries(Dispatch& table);

/// Tells a doctor, if there is one, that the loader which holds this code has asked for the layer.
void report_loader(const void* code, bool is_served) noexcept;

/// Comes after the interceptions. Notices changed settings in the calls, other than builds, that
/// read them.
void watch_settings(Dispatch& table);

/// Comes last. Lets the linked library's own builds through as they are.
void allow_bypass(Dispatch& table);

/// Answers a clGet...Info call with these bytes.
cl_int answer(std::string_view value, std::size_t capacity, void* destination, std::size_t* size);

} // namespace syclcache::opencl::layer
