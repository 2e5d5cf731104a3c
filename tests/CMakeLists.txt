# Each test_NAME.c is one program. Those under corpus/ read PASSLOUPE_CORPUS, and carry the label
# "corpus" so that they can run against the optimised build.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(PASSLOUPE_UNPACKED ${PROJECT_BINARY_DIR}/corpus CACHE PATH "Where corpus archives are unpacked")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tui PkgConfig::CMOCKA)
set_source_files_properties(support/test.c PROPERTIES COMPILE_DEFINITIONS
  "PL_SOURCE=\"${PROJECT_SOURCE_DIR}\";PL_BUILD=\"${PROJECT_BINARY_DIR}\";\
PL_CORPUS=\"${PASSLOUPE_CORPUS}\";PL_UNPACKED=\"${PASSLOUPE_UNPACKED}\"")

if(PASSLOUPE_CORPUS)
  add_test(NAME unpack_corpus COMMAND ${CMAKE_COMMAND} -DCORPUS=${PASSLOUPE_CORPUS}
    -DUNPACKED=${PASSLOUPE_UNPACKED} -P ${PROJECT_SOURCE_DIR}/cmake/unpack.cmake)
  set_tests_properties(unpack_corpus PROPERTIES FIXTURES_SETUP corpus LABELS corpus)
endif()

add_custom_target(unit_tests)
add_custom_target(corpus_tests)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(${name} installable)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  if(source MATCHES "^corpus/")
    add_dependencies(corpus_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS corpus FIXTURES_REQUIRED corpus
      SKIP_REGULAR_EXPRESSION "no corpus was given")
  else()
    add_dependencies(unit_tests ${name})
  endif()
endforeach()
set_tests_properties(test_report_page PROPERTIES SKIP_REGULAR_EXPRESSION "no browser was found")

add_executable(bench_probe EXCLUDE_FROM_ALL bench/probe.c)
target_link_libraries(bench_probe PRIVATE test_support)
