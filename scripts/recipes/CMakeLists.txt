# Starting points that sites copy and adapt, and so not on PATH.
set(recipes ${CMAKE_INSTALL_DATADIR}/syclcache/recipes)
install(PROGRAMS ci-job precompile-array.sbatch staged-job.sbatch DESTINATION ${recipes})
install(FILES Containerfile DESTINATION ${recipes})
