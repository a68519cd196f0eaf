syclcache_add_layer(config
  SOURCES config_file.cpp config_value.cpp foreign_homes.cpp load.cpp paths.cpp settings.cpp
          units.cpp
  USES os
  LIBRARIES syclcache_dep_simpleini)
