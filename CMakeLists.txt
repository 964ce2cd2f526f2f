# Installs and packages what cargo builds.

cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)

project(sprof
  VERSION ${version}
  DESCRIPTION "Sample-based profile-guided optimization as an LLVM pass plugin"
  LANGUAGES NONE)

find_program(CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "cargo was not found: install Rust from https://rustup.rs")
endif()

set(LLVM_CONFIG "$ENV{LLVM_CONFIG}" CACHE STRING
  "The llvm-config of LLVM 22 (default: the one on the path)")
set(CARGO_TARGET_DIR "$ENV{CARGO_TARGET_DIR}" CACHE PATH
  "Where cargo builds (default: target, shared with a plain cargo build)")

if(CARGO_TARGET_DIR)
  get_filename_component(target_dir "${CARGO_TARGET_DIR}" ABSOLUTE)
else()
  set(target_dir "${PROJECT_SOURCE_DIR}/target")
endif()
if(LLVM_CONFIG)
  set(llvm_choice "LLVM_CONFIG=${LLVM_CONFIG}")
else()
  set(llvm_choice --unset=LLVM_CONFIG)
endif()

set(plugin "${target_dir}/release/libsprof.so")
set(sprofile "${target_dir}/release/sprofile")
set(share "${PROJECT_BINARY_DIR}/share")

# This always runs, since only cargo knows what is out of date.
add_custom_target(sprof ALL
  COMMAND "${CMAKE_COMMAND}" -E env "${llvm_choice}"
    "${CARGO}" build --release --target-dir "${target_dir}"
  COMMAND "${CMAKE_COMMAND}" "-DSPROFILE=${sprofile}" "-DSHARE=${share}"
    -P "${PROJECT_SOURCE_DIR}/cmake/WriteManuals.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(sprofConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

# The layout is fixed: sprofile and the CMake package find the other files by relative paths.
install(PROGRAMS "${sprofile}" "${target_dir}/release/cargo-sprof" DESTINATION bin)
install(FILES "${plugin}" DESTINATION lib)
install(FILES cmake/sprofConfig.cmake "${PROJECT_BINARY_DIR}/sprofConfigVersion.cmake"
  DESTINATION lib/cmake/sprof)
install(DIRECTORY "${share}/" DESTINATION share)
install(FILES LICENSE DESTINATION share/doc/sprof RENAME copyright)
install(DIRECTORY docs/ DESTINATION share/doc/sprof)

include(cmake/Packages.cmake)
