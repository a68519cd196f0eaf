# Chooses between own/, dpcpp/ and driver/, which admin/ itself knows only as a Catalog.
target_sources(syclcache_admin PRIVATE places.cpp)
