# It links only with PASSLOUPE_FUZZ, but clang-tidy needs its flags in the ordinary build too.
add_executable(fuzzer fuzzer.c mutate.c targets.c)
target_link_libraries(fuzzer PRIVATE tui)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer
  LINKER:--wrap=pl_default_memory_limit,--wrap=pl_array_init,--wrap=pl_guard_init)
