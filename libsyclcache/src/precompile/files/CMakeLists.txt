target_sources(syclcache_precompile PRIVATE
  allowance.cpp descriptors.cpp extraction.cpp host_elf.cpp image_file.cpp library_search.cpp
  loader_cache.cpp loose_files.cpp paged_file.cpp program_files.cpp stored_payload.cpp)
target_link_libraries(syclcache_precompile PRIVATE syclcache_dep_zstd)
