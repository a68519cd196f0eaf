syclcache_add_layer(key
  EXCEPT avx2
  USES os
  LIBRARIES syclcache_dep_xxhash Threads::Threads)

# Hashing is most of our own time in a hit, so it is optimised in every build type, and compiled a
# second time for processors with AVX2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(syclcache_key PRIVATE digest_avx2.cpp)
  set_source_files_properties(digest_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2")
endif()
set_source_files_properties(digest.cpp PROPERTIES COMPILE_OPTIONS -O2)
