syclcache_add_layer(doctor
  SOURCES configuration.cpp disk.cpp drivers.cpp findings.cpp ocloc.cpp other_caches.cpp roots.cpp
  USES admin config os precompile store)
