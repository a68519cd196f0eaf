target_sources(syclcache_admin PRIVATE
  changed_lines.cpp differences.cpp explain.cpp header_words.cpp kinship.cpp nearest.cpp
  recorded_text.cpp words.cpp)
target_link_libraries(syclcache_admin PRIVATE syclcache_dep_dtl)
