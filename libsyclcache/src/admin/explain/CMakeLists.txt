target_sources(syclcache_admin PRIVATE
  differences.cpp explain.cpp header_words.cpp nearest.cpp words.cpp)
