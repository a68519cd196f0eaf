target_sources(syclcache_admin PRIVATE
  folders.cpp item.cpp names.cpp removal.cpp total.cpp tree.cpp verify.cpp)
