# `cmake --install`, the CMake package, sfjit.pc and the .deb.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sfjit)

install(TARGETS sfjit EXPORT sfjit)
install(DIRECTORY include/sfjit TYPE INCLUDE)
install(EXPORT sfjit NAMESPACE sfjit:: FILE sfjit-targets.cmake DESTINATION ${package_dir})
# A build for a 32-bit core uses the programs of this one.
write_basic_package_version_file(sfjit-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/sfjit-config.cmake cmake/AddKernel.cmake ${PROJECT_BINARY_DIR}/sfjit-config-version.cmake
  DESTINATION ${package_dir})

# Relative to the file itself, so that it is right under any prefix.
file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sfjit.pc.in sfjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sfjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  # The build's own folder serves as sfjit_DIR too.
  export(EXPORT sfjit NAMESPACE sfjit:: FILE sfjit-targets.cmake)
  foreach(file sfjit-config.cmake AddKernel.cmake)
    configure_file(cmake/${file} ${file} COPYONLY)
  endforeach()

  install(DIRECTORY docs examples TYPE DOC)
  install(FILES README.md TYPE DOC)

  sfjit_install_notices(${CMAKE_INSTALL_DOCDIR}/notices FOR libcli11-dev)

  configure_file(cmake/strip.in strip @ONLY)
  set(CMAKE_STRIP ${PROJECT_BINARY_DIR}/strip)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The sfjit maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
