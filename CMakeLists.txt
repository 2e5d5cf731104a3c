cmake_minimum_required(VERSION 3.18)
project(passloupe VERSION 0.1.0 LANGUAGES C)

option(PASSLOUPE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(PASSLOUPE_WERROR "Treat warnings as errors" OFF)
option(PASSLOUPE_TESTS "Build the tests" OFF)
option(PASSLOUPE_FUZZ "Build the fuzzer; needs clang and PASSLOUPE_SANITIZE" OFF)
set(PASSLOUPE_CORPUS "" CACHE PATH "Real models and dumps for the corpus tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
# Only what the installed header declares is visible to plugins.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on: a wrong verdict costs more than they do.
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_DEBUG "-Og -g")

add_compile_definitions(_GNU_SOURCE PL_VERSION="${PROJECT_VERSION}")
# Without contraction, results do not depend on whether the processor fuses multiply and add.
add_compile_options(-ffp-contract=off -fno-math-errno
  -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
  -Wundef -Wwrite-strings -Wfloat-conversion -Wno-missing-field-initializers)
if(PASSLOUPE_WERROR)
  add_compile_options(-Werror)
endif()
if(PASSLOUPE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
if(PASSLOUPE_FUZZ)
  # Tracing comparisons would slow the interpreter's loops, and the seeds hold the keywords.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
    -gline-tables-only -Wno-pass-failed)
endif()

find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED)
pkg_check_modules(BLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libcgraph libgvc)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

include(cmake/rooms.cmake)
add_room(engine PkgConfig::BLAS PkgConfig::PROTOBUF PkgConfig::XXHASH OpenMP::OpenMP_C m)
target_include_directories(engine PUBLIC engine/include)
add_room(dump engine PkgConfig::CJSON)
add_room(passes dump ${CMAKE_DL_LIBS})
embed_file(passes ${PROJECT_SOURCE_DIR}/engine/ops/formulas.h)
add_room(viewer dump PkgConfig::GRAPHVIZ)
add_room(tui passes viewer PkgConfig::NCURSES)
list_commands(tui)

# The program carries the plugin interface itself, though nothing in it calls that. The library is
# what a plugin links against.
add_executable(passloupe tui/main.c $<TARGET_OBJECTS:passes>)
target_link_libraries(passloupe PRIVATE tui)
set_target_properties(passloupe PROPERTIES ENABLE_EXPORTS ON)
add_library(library SHARED $<TARGET_OBJECTS:passes>)
target_link_libraries(library PRIVATE passes)
set_target_properties(library PROPERTIES OUTPUT_NAME passloupe SOVERSION 1)

file(GLOB buggy_sources CONFIGURE_DEPENDS samples/buggy/*.c)
add_library(buggy_passes MODULE ${buggy_sources})
add_library(example_plugin MODULE samples/plugin/example.c)
foreach(plugin buggy_passes example_plugin)
  target_include_directories(${plugin} PRIVATE engine/include)
  target_link_libraries(${plugin} PRIVATE m)
  set_target_properties(${plugin} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY samples)
endforeach()
add_dependencies(passloupe buggy_passes example_plugin)

include(cmake/install.cmake)

if(PASSLOUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PASSLOUPE_TESTS OR PASSLOUPE_FUZZ)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
endif()
