target_sources(syclcache_admin PRIVATE
  catalog.cpp disclosure.cpp listing.cpp removal.cpp verify.cpp)
