# Chooses the versions of LLVM that get a plugin: those in PREBUILT, or those of LLVM_CONFIG, or
# else those of the compilers on the path.
#
# Sets llvm_versions and default_version. That version comes first if it is among them, so that
# libsprof.so is for it. The others follow, newest first. Each gets a plugin_<version> if it is
# prebuilt, and otherwise an llvm_config_<version>.

file(STRINGS Cargo.toml supported REGEX "^llvm[0-9]+ = ")
list(TRANSFORM supported REPLACE "^llvm([0-9]+) .*" "\\1")
file(STRINGS Cargo.toml default_version REGEX "^default = ")
string(REGEX MATCH "[0-9]+" default_version "${default_version}")
list(JOIN supported ", " supported_text)

# Sets `result` to the supported versions that a clang or a rustc on the path has.
function(versions_of_compilers result)
  list(TRANSFORM supported PREPEND clang- OUTPUT_VARIABLE compilers)
  set(versions)
  foreach(compiler IN LISTS compilers ITEMS clang rustc "$ENV{CC}" "$ENV{RUSTC}")
    execute_process(COMMAND "${compiler}" --version --verbose OUTPUT_VARIABLE answer ERROR_QUIET)
    if(answer MATCHES "(clang version|LLVM version:) ([0-9]+)" AND CMAKE_MATCH_2 IN_LIST supported)
      list(APPEND versions ${CMAKE_MATCH_2})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES versions)
  set(${result} "${versions}" PARENT_SCOPE)
endfunction()

# Adds the version of each given llvm-config that has headers to llvm_versions.
macro(add_versions_with_headers)
  foreach(candidate IN ITEMS ${ARGN})
    execute_process(COMMAND "${candidate}" --version --includedir --bindir
      OUTPUT_VARIABLE answers ERROR_QUIET)
    string(REGEX MATCH "^([0-9]+)[^\n]*\n([^\n]*)\n([^\n]*)" answers "${answers}")
    set(llvm "${CMAKE_MATCH_1}")
    if(answers AND llvm IN_LIST supported AND IS_DIRECTORY "${CMAKE_MATCH_2}/llvm-c")
      if(NOT llvm IN_LIST llvm_versions)
        list(APPEND llvm_versions ${llvm})
        set(llvm_config_${llvm} "${CMAKE_MATCH_3}/llvm-config")
      endif()
    elseif(LLVM_CONFIG)
      message(FATAL_ERROR "LLVM_CONFIG names ${candidate}, which does not run, has no headers, "
        "or is not of one of these versions: ${supported_text}")
    endif()
  endforeach()
endmacro()

set(llvm_versions)
if(PREBUILT)
  foreach(llvm IN LISTS supported)
    if(EXISTS "${PREBUILT}/libsprof-${llvm}.so")
      list(APPEND llvm_versions ${llvm})
      set(plugin_${llvm} "${PREBUILT}/libsprof-${llvm}.so")
    endif()
  endforeach()
  if(NOT llvm_versions)
    message(FATAL_ERROR "PREBUILT names ${PREBUILT}, which has no libsprof-VERSION.so")
  endif()
elseif(LLVM_CONFIG)
  add_versions_with_headers(${LLVM_CONFIG})
else()
  versions_of_compilers(wanted)
  foreach(llvm IN LISTS supported)
    if(DEFINED ENV{LLVM_SYS_${llvm}1_PREFIX})
      list(APPEND wanted ${llvm})
      add_versions_with_headers("$ENV{LLVM_SYS_${llvm}1_PREFIX}/bin/llvm-config")
    endif()
  endforeach()
  list(TRANSFORM supported PREPEND llvm-config- OUTPUT_VARIABLE candidates)
  add_versions_with_headers(${candidates} llvm-config)

  set(needed)
  foreach(llvm IN LISTS supported)
    if(llvm IN_LIST wanted AND llvm IN_LIST llvm_versions)
      list(APPEND needed ${llvm})
    elseif(llvm IN_LIST wanted)
      message(STATUS "A compiler has LLVM ${llvm}, but gets no plugin without the headers "
        "(Debian: llvm-${llvm}-dev)")
    endif()
  endforeach()
  # Where no compiler fits, the host may be opt or lld, or be on another machine.
  if(needed)
    set(llvm_versions ${needed})
  endif()
endif()
if(NOT llvm_versions)
  message(FATAL_ERROR "No LLVM with headers was found. Run scripts/setup, or set LLVM_CONFIG to "
    "the llvm-config of one of these versions: ${supported_text}")
endif()

list(SORT llvm_versions ORDER DESCENDING)
if(default_version IN_LIST llvm_versions)
  list(PREPEND llvm_versions ${default_version})
  list(REMOVE_DUPLICATES llvm_versions)
endif()
