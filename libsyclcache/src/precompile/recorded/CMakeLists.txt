target_sources(syclcache_precompile PRIVATE
  bfloat16.cpp forecast.cpp header_stage.cpp records.cpp translation.cpp)
