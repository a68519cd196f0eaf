syclcache_add_layer(store
  SOURCES bookkeeping_file.cpp copy.cpp counters.cpp draft.cpp entry.cpp entry_check.cpp
          entry_header.cpp eviction.cpp file_digests.cpp history.cpp layout.cpp lease.cpp ring.cpp
          sharing.cpp size_limit.cpp store.cpp tree.cpp trust.cpp usage.cpp work_file.cpp
          wait_notice.cpp writability.cpp write_back_queue.cpp
  USES config key os
  LIBRARIES Threads::Threads)
