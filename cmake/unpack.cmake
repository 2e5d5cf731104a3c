# Unpacks CORPUS/pypto/KIND/NAME.tar.zst as UNPACKED/KIND/NAME, once.
file(GLOB archives RELATIVE ${CORPUS}/pypto ${CORPUS}/pypto/*/*.tar.zst)
foreach(archive ${archives})
  get_filename_component(kind ${archive} DIRECTORY)
  get_filename_component(name ${archive} NAME_WE)
  if(NOT EXISTS ${UNPACKED}/${kind}/${name})
    # An interrupted run must not leave half a dump under the final name.
    file(ARCHIVE_EXTRACT INPUT ${CORPUS}/pypto/${archive} DESTINATION ${UNPACKED}/partial)
    file(MAKE_DIRECTORY ${UNPACKED}/${kind})
    file(RENAME ${UNPACKED}/partial/${name} ${UNPACKED}/${kind}/${name})
  endif()
endforeach()
