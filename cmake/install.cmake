# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)

install(TARGETS passloupe library)
install(DIRECTORY engine/include/passloupe TYPE INCLUDE)

# The file finds its prefix from its own place, so an installed tree can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/passloupe.pc.in installed/passloupe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/installed/passloupe.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT passloupe.1 DEPENDS passloupe scripts/man_page.sh VERBATIM
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/man_page.sh $<TARGET_FILE:passloupe> passloupe.1)
add_custom_target(installable ALL DEPENDS passloupe.1)
add_dependencies(installable passloupe library)
install(FILES ${PROJECT_BINARY_DIR}/passloupe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES scripts/completion.bash RENAME passloupe
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(DIRECTORY samples DESTINATION ${CMAKE_INSTALL_DATADIR}/passloupe)
install(TARGETS buggy_passes example_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/passloupe)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The passloupe maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Tile compiler, and debugger for pass pipelines")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS graphviz)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev, pkg-config")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
include(CPack)
