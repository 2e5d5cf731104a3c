# It links only with PASSLOUPE_FUZZ, but clang-tidy needs its flags in the ordinary build too.
add_executable(fuzzer fuzzer.c mutate.c targets.c)
target_link_libraries(fuzzer PRIVATE tui)
set(replaced pl_default_memory_limit pl_array_init pl_onnx_scratch pl_onnx_spend_step pl_guard_init)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer ${replaced})
