target_sources(syclcache_admin PRIVATE
  device.cpp folder.cpp folder_walk.cpp hash.cpp inspection.cpp item_files.cpp lock.cpp payload.cpp
  plan.cpp root_files.cpp surgery.cpp tree.cpp upkeep.cpp)
