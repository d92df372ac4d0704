# The library, its headers, and packages for CMake and pkg-config. The prefix may be moved later.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fdsc)
get_target_property(library_type fdsc TYPE)

install(TARGETS fdsc EXPORT fdsc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/fdsc TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(FILES third_party/eigen/COPYING.APACHE third_party/eigen/COPYING.MPL2
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/eigen)

install(EXPORT fdsc NAMESPACE fdsc:: FILE fdsc-targets.cmake DESTINATION ${package_dir})
configure_file(cmake/fdsc-config.cmake.in fdsc-config.cmake @ONLY)
write_basic_package_version_file(fdsc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fdsc-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/fdsc-config-version.cmake DESTINATION ${package_dir})

# A static library stands alone, so what it needs is listed whether or not --static is asked.
if(library_type STREQUAL STATIC_LIBRARY)
  set(needs ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER needs INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(APPEND needs ${CMAKE_DL_LIBS})
  list(TRANSFORM needs PREPEND -l)
  if(uses_openmp)
    list(APPEND needs ${OpenMP_CXX_FLAGS})
  endif()
  list(JOIN needs " " needs)
  set(static_needs " ${needs} -pthread")
else()
  set(static_needs "")
endif()
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/fdsc.pc.in fdsc.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fdsc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
