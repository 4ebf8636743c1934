# The headers, the library and the rnnt::rnnt package.

include(CMakePackageConfigHelpers)

if(local_gpus_only)
  install(CODE [[
    if(NOT DEFINED ENV{RNNT_INSTALL_FOR_TESTS})
      message(FATAL_ERROR "`make demo` or `make test` built librnnt for only some GPUs here. Run `cmake --build` first.")
    endif()]])
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rnnt)
install(TARGETS rnnt EXPORT rnnt)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT rnnt NAMESPACE rnnt:: FILE rnntConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rnntConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rnntConfigVersion.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

# Paths are relative to the file, so the prefix can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH relative_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH relative_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(APPLE)
  # The library is found through a program's rpath, and macOS has no default one.
  set(rpath_flag " -Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/rnnt.pc.in rnnt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rnnt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Off every search path, so that they replace an original only on purpose.
foreach(name ${drop_ins})
  install(TARGETS rnnt-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/rnnt/${name})
  install(DIRECTORY compat/${name} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rnnt)
endforeach()
