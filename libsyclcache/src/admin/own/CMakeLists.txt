target_sources(syclcache_admin PRIVATE
  catalog.cpp removal.cpp verify.cpp)
