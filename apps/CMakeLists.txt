add_subdirectory(example)
