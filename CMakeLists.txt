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
  "The llvm-config of each LLVM to build a plugin for (default: all on the path that have headers)")
set(CARGO_TARGET_DIR "$ENV{CARGO_TARGET_DIR}" CACHE PATH
  "Where cargo builds (default: target, shared with a plain cargo build)")

if(CARGO_TARGET_DIR)
  get_filename_component(target_dir "${CARGO_TARGET_DIR}" ABSOLUTE)
else()
  set(target_dir "${PROJECT_SOURCE_DIR}/target")
endif()

include(cmake/Versions.cmake)
message(STATUS "Building plugins for LLVM: ${llvm_versions}")

# The first plugin is built with the programs. Each other has a folder of its own, since cargo
# would otherwise build them all anew every time.
set(other_versions ${llvm_versions})
list(POP_FRONT other_versions first_version)
if(LLVM_CONFIG)
  set(llvm_choice "LLVM_CONFIG=${llvm_config_${first_version}}")
else()
  set(llvm_choice --unset=LLVM_CONFIG)
endif()
if(NOT first_version EQUAL default_version)
  set(features --no-default-features --features=sprof/llvm${first_version})
endif()
install(FILES "${target_dir}/release/libsprof.so"
  DESTINATION lib RENAME libsprof-${first_version}.so)
foreach(llvm IN LISTS other_versions)
  list(APPEND other_builds
    COMMAND "${CMAKE_COMMAND}" -E env "LLVM_CONFIG=${llvm_config_${llvm}}"
      "${CARGO}" build --release --package=sprof --no-default-features --features=llvm${llvm}
      --target-dir "${target_dir}/llvm-${llvm}")
  install(FILES "${target_dir}/llvm-${llvm}/release/libsprof.so"
    DESTINATION lib RENAME libsprof-${llvm}.so)
endforeach()
file(CREATE_LINK libsprof-${first_version}.so "${PROJECT_BINARY_DIR}/libsprof.so" SYMBOLIC)

set(sprofile "${target_dir}/release/sprofile")
set(share "${PROJECT_BINARY_DIR}/share")

# This always runs, since only cargo knows what is out of date.
add_custom_target(sprof ALL
  COMMAND "${CMAKE_COMMAND}" -E env "${llvm_choice}"
    "${CARGO}" build --release ${features} --target-dir "${target_dir}"
  ${other_builds}
  COMMAND "${CMAKE_COMMAND}" "-DSPROFILE=${sprofile}" "-DSHARE=${share}"
    -P "${PROJECT_SOURCE_DIR}/cmake/WriteManuals.cmake"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(sprofConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

# The layout is fixed: sprofile and the CMake package find the other files by relative paths.
install(PROGRAMS "${sprofile}" "${target_dir}/release/cargo-sprof" DESTINATION bin)
install(FILES "${PROJECT_BINARY_DIR}/libsprof.so" DESTINATION lib)
install(FILES cmake/sprofConfig.cmake "${PROJECT_BINARY_DIR}/sprofConfigVersion.cmake"
  DESTINATION lib/cmake/sprof)
install(DIRECTORY "${share}/" DESTINATION share)
install(FILES LICENSE DESTINATION share/doc/sprof RENAME copyright)
install(DIRECTORY docs/ DESTINATION share/doc/sprof)

include(cmake/Packages.cmake)
