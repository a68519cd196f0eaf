syclcache_add_layer(doctor
  SOURCES configuration.cpp disk.cpp drivers.cpp findings.cpp ocloc.cpp other_caches.cpp record.cpp
          remedies.cpp roots.cpp
          program/builds.cpp program/hook_state.cpp program/libraries.cpp program/process_watch.cpp
          program/processes.cpp program/report.cpp
  USES admin config os precompile runtime store)
