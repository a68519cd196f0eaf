target_sources(syclcache_precompile PRIVATE
  bfloat16.cpp constant_block.cpp dpcpp_key.cpp forecast.cpp header_stage.cpp records.cpp
  translation.cpp)
