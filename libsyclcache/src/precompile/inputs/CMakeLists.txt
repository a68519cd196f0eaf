target_sources(syclcache_precompile PRIVATE constants.cpp forecast.cpp)
