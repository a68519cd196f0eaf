syclcache_add_layer(runtime
  SOURCES bundle.cpp cache.cpp candidate.cpp device_context.cpp diagnosis.cpp error.cpp
          image_choice.cpp image_registry.cpp loaded_program.cpp miss_report.cpp precompiled.cpp
          process_cache.cpp program_cache.cpp resolution.cpp salt.cpp summary_file.cpp tally.cpp
          work.cpp write_back.cpp
  USES config image key os store)
