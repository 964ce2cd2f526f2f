# Has cargo build the commands, and a plugin for each of llvm_versions.
#
# Sets cargo_builds to the commands that do so, programs to the folder that gets sprofile, and
# plugin_<version> to each plugin.

find_program(CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "cargo was not found: install Rust from https://rustup.rs")
endif()

set(CARGO_TARGET_DIR "$ENV{CARGO_TARGET_DIR}" CACHE PATH
  "Where cargo builds (default: target, shared with a plain cargo build)")
if(CARGO_TARGET_DIR)
  get_filename_component(target_dir "${CARGO_TARGET_DIR}" ABSOLUTE)
else()
  set(target_dir "${PROJECT_SOURCE_DIR}/target")
endif()

# The first plugin is built with the programs.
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
set(cargo_builds
  COMMAND "${CMAKE_COMMAND}" -E env "${llvm_choice}"
    "${CARGO}" build --release ${features} --target-dir "${target_dir}")
set(programs "${target_dir}/release")
set(plugin_${first_version} "${programs}/libsprof.so")

# Each other has a folder of its own, since cargo would otherwise build them all anew every time.
foreach(llvm IN LISTS other_versions)
  list(APPEND cargo_builds
    COMMAND "${CMAKE_COMMAND}" -E env "LLVM_CONFIG=${llvm_config_${llvm}}"
      "${CARGO}" build --release --package=sprof --no-default-features --features=llvm${llvm}
      --target-dir "${target_dir}/llvm-${llvm}")
  set(plugin_${llvm} "${target_dir}/llvm-${llvm}/release/libsprof.so")
endforeach()
