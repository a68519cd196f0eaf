#pragma once

#include "backend/opencl/query.hpp"

#include <string_view>

// The OpenCL layer sits between a host program and its drivers, and takes the host's builds through
// the cache. Calls that concern no program or kernel are passed on unchanged.
//
// Stand-ins. The host creates a program from source or SPIR-V, and has its handle before it asks
// for a build. OpenCL cannot give such a program a binary afterwards. So on a hit the host's
// program stays unbuilt, and the layer creates a second program from the cached binary: the
// stand-in. The layer sends each call that needs the built code to the stand-in, and hides it from
// each answer.
//
// For each of its devices, a program is in one of these states:
//
//                                clCreateProgramWithSource, clCreateProgramWithIL
//                                       |
//                                       v
//           +----------------------- UNBUILT -----------------------+
//           | a hit on a compile        | a miss, or a              | any other
//           | of SPIR-V                 | build that is             | hit
//           v                           v uncacheable               v
//        DEFERRED ------------------> OWN CODE -----------------> STAND-IN
//                  a link misses, or           a further build
//                  a constant is set           that is cacheable
//
//   OWN CODE  The driver has built the host's program, and answers all queries itself.
//   STAND-IN  A second program has the code. After a hit, the layer answers for the build's log
//             and options from the entry. A further build that misses is made on a copy of the
//             program, because a driver may otherwise reuse the code of the first build.
//   DEFERRED  Nothing has been compiled, since an object's binary need not hold the specialization
//             constants. If the link that takes the object hits too, nothing ever is.
//
// A first build or a link of a large image that misses leads to one more state, IN PARTS. Nothing
// has been compiled, and each kernel comes from a part of the image (see cache/parts.hpp). A call
// that needs the whole image, such as one for its binary, leads from there to STAND-IN.
//
// A later build or compile replaces the state of the devices that it names, and a failure is kept
// in the same way. clLinkProgram needs no stand-in: the host has no handle yet, so it simply gets
// the program that was made from binaries.
//
// Where to look:
//   routes.hpp      how calls come in from each loader, and the list of the functions that do
//   drivers.hpp     the wrappers in a driver's own table, for loaders that do not load the layer
//   registry.hpp    the state of each program (CallResults), and the lives of programs and kernels
//   build.cpp       clBuildProgram, clCompileProgram and specialization constants
//   binaries.hpp    programs of binaries whose SPIR-V the driver would compile
//   link.cpp        clLinkProgram
//   kernels.hpp     kernels, also of a program whose devices have different stand-ins
//   parts.hpp       programs that are in parts
//   queries.cpp     the answers that hide a stand-in
//   extensions.cpp  extension functions, which a host calls past the loader

namespace syclcache::opencl::layer {

/// The functions of the next layer, the loader or the driver, whichever follows on the calling
/// thread's route. Only those that routes.cpp lists are there.
extern Dispatch next;

// Each of these puts one group of entry points into the layer's table.
void intercept_lifetime(Dispatch& table);
void intercept_constants(Dispatch& table);
void intercept_allocations(Dispatch& table);
void intercept_builds(Dispatch& table);
void intercept_links(Dispatch& table);
void intercept_kernels(Dispatch& table);
void intercept_launches(Dispatch& table);
void intercept_queries(Dispatch& table);
void intercept_extensions(Dispatch& table);

/// Answers a clGet...Info call with these bytes.
cl_int answer(std::string_view value, std::size_t capacity, void* destination, std::size_t* size);

} // namespace syclcache::opencl::layer
