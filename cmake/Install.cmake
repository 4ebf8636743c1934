# The headers, the library and the rnnt::rnnt package.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rnnt)
install(TARGETS rnnt EXPORT rnnt)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT rnnt NAMESPACE rnnt:: FILE rnntConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rnntConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rnntConfigVersion.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
