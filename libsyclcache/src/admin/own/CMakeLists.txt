target_sources(syclcache_admin PRIVATE
  catalog.cpp listing.cpp removal.cpp verify.cpp)
