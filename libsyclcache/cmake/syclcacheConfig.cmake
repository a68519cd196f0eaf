include("${CMAKE_CURRENT_LIST_DIR}/syclcacheTargets.cmake")
