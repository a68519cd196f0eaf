target_sources(syclcache_transfer PRIVATE
  catalog.cpp export.cpp import.cpp manifest.cpp pack_file.cpp reader.cpp writer.cpp)
