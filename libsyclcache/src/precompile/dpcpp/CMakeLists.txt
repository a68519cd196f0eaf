target_sources(syclcache_precompile PRIVATE
  catalogue.cpp choice.cpp destinations.cpp forecast.cpp links.cpp options.cpp)
