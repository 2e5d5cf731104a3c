# Each top-level folder is a library that sees only the headers of those it links to.

find_program(PROTOC_C protoc-c REQUIRED)

# Compiles each .proto of a room; sources include "NAME.pb-c.h".
function(add_protos room)
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${room}/*.proto)
  set(out ${PROJECT_BINARY_DIR}/generated/${room})
  foreach(proto ${protos})
    get_filename_component(name ${proto} NAME_WE)
    get_filename_component(folder ${proto} DIRECTORY)
    add_custom_command(OUTPUT ${out}/${name}.pb-c.c ${out}/${name}.pb-c.h DEPENDS ${proto}
      COMMAND ${PROTOC_C} --c_out=${out} --proto_path=${folder} ${proto} VERBATIM)
    target_sources(${room} PRIVATE ${out}/${name}.pb-c.c ${out}/${name}.pb-c.h)
    set_source_files_properties(${out}/${name}.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
  endforeach()
endfunction()

# Makes a file's bytes, and a NUL, available as an array initialiser in "NAME.inc".
function(embed_file room file)
  get_filename_component(name ${file} NAME)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${room}/${name}.inc CONTENT "${bytes}0\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endfunction()

# Files in a folder named "embedded" are carried as text, not compiled.
function(add_room room)
  set(folder ${PROJECT_SOURCE_DIR}/${room})
  set(generated ${PROJECT_BINARY_DIR}/generated/${room})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/embedded/[^/]*$|/tui/main\\.c$")
  if(NOT sources)
    add_library(${room} INTERFACE)
    target_link_libraries(${room} INTERFACE ${ARGN})
    return()
  endif()
  file(MAKE_DIRECTORY ${generated})
  add_library(${room} STATIC ${sources})
  target_include_directories(${room} PUBLIC ${folder})
  target_include_directories(${room} SYSTEM PUBLIC ${generated})
  target_link_libraries(${room} PUBLIC ${ARGN})
  add_protos(${room})
  file(GLOB embedded CONFIGURE_DEPENDS ${folder}/embedded/* ${folder}/*/embedded/*)
  foreach(file ${embedded})
    embed_file(${room} ${file})
  endforeach()
endfunction()

# Writes PL_COMMAND(name) for each file in cli/commands.
function(list_commands room)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${room}/cli/commands/*.c)
  list(TRANSFORM files REPLACE "^.*/([a-z]+)\\.c$" "PL_COMMAND(\\1)")
  list(JOIN files "\n" lines)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${room}/commands.inc CONTENT "${lines}\n")
endfunction()
