syclcache_add_layer(key
  SOURCES code_settings.cpp compiler_files.cpp digest.cpp digester.cpp fields.cpp
          file_hash.cpp headers.cpp include_options.cpp key.cpp options.cpp request.cpp
          source_scan.cpp
  USES os
  LIBRARIES syclcache_dep_xxhash Threads::Threads)

# Hashing is most of our own time in a hit, so it is optimised in every build type, and compiled a
# second time for processors with AVX2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(syclcache_key PRIVATE digest_avx2.cpp)
  set_source_files_properties(digest_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2")
endif()
set_source_files_properties(digest.cpp digester.cpp PROPERTIES COMPILE_OPTIONS -O2)
