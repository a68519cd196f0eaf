syclcache_add_layer(image
  SOURCES archive.cpp built_ins.cpp device_image.cpp named_constants.cpp native_binary.cpp
          payload.cpp properties.cpp requirements.cpp selection.cpp spirv.cpp targets.cpp
  USES key os
  LIBRARIES syclcache_dep_spirv)
