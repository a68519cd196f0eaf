#pragma once

// The whole C++ interface. See syclcache(3).
#include <syclcache/bundle.hpp>
#include <syclcache/cache.hpp>
#include <syclcache/context.hpp>
#include <syclcache/error.hpp>
#include <syclcache/image.hpp>
#include <syclcache/program.hpp>
