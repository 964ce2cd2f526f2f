# Installs and packages what cargo builds.

cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)

project(sprof
  VERSION ${version}
  DESCRIPTION "Sample-based profile-guided optimization as an LLVM pass plugin"
  LANGUAGES NONE)

set(LLVM_CONFIG "$ENV{LLVM_CONFIG}" CACHE STRING
  "The llvm-config of each LLVM to build a plugin for (default: those of the compilers on the path)")
set(PREBUILT "" CACHE PATH
  "A folder with the commands and libsprof-VERSION.so, to install in place of building them")

include(cmake/Versions.cmake)
message(STATUS "Plugins for LLVM: ${llvm_versions}")
if(PREBUILT)
  set(programs "${PREBUILT}")
else()
  include(cmake/Cargo.cmake)
endif()

set(share "${PROJECT_BINARY_DIR}/share")
# This always runs, since only cargo knows what is out of date.
add_custom_target(sprof ALL
  ${cargo_builds}
  COMMAND "${CMAKE_COMMAND}" "-DSPROFILE=${programs}/sprofile" "-DSHARE=${share}"
    -P "${PROJECT_SOURCE_DIR}/cmake/WriteManuals.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(sprofConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

# The layout is fixed: sprofile and the CMake package find the other files by relative paths.
install(PROGRAMS "${programs}/sprofile" "${programs}/cargo-sprof" DESTINATION bin)
foreach(llvm IN LISTS llvm_versions)
  install(FILES "${plugin_${llvm}}" DESTINATION lib RENAME libsprof-${llvm}.so)
endforeach()
list(GET llvm_versions 0 first_version)
file(CREATE_LINK libsprof-${first_version}.so "${PROJECT_BINARY_DIR}/libsprof.so" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/libsprof.so" DESTINATION lib)
install(FILES cmake/sprofConfig.cmake "${PROJECT_BINARY_DIR}/sprofConfigVersion.cmake"
  DESTINATION lib/cmake/sprof)
install(DIRECTORY "${share}/" DESTINATION share)
install(FILES LICENSE DESTINATION share/doc/sprof RENAME copyright)
install(DIRECTORY docs/ DESTINATION share/doc/sprof)

include(cmake/Packages.cmake)
