# Finds the versions of LLVM to build plugins for: those of LLVM_CONFIG, or else all on the path.
#
# Sets llvm_versions, llvm_config_<version> for each, and default_version. That version comes
# first if it is among them, so that libsprof.so is for it. The others follow, newest first.

file(STRINGS Cargo.toml supported REGEX "^llvm[0-9]+ = ")
list(TRANSFORM supported REPLACE "^llvm([0-9]+) .*" "\\1")
file(STRINGS Cargo.toml default_version REGEX "^default = ")
string(REGEX MATCH "[0-9]+" default_version "${default_version}")
list(JOIN supported ", " supported_text)

if(LLVM_CONFIG)
  set(candidates ${LLVM_CONFIG})
else()
  list(TRANSFORM supported PREPEND llvm-config- OUTPUT_VARIABLE candidates)
  list(APPEND candidates llvm-config)
  foreach(llvm IN LISTS supported)
    if(DEFINED ENV{LLVM_SYS_${llvm}1_PREFIX})
      list(PREPEND candidates "$ENV{LLVM_SYS_${llvm}1_PREFIX}/bin/llvm-config")
    endif()
  endforeach()
endif()

set(llvm_versions)
foreach(candidate IN LISTS candidates)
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
if(NOT llvm_versions)
  message(FATAL_ERROR "No LLVM with headers was found. Run scripts/setup, or set LLVM_CONFIG to "
    "the llvm-config of one of these versions: ${supported_text}")
endif()

list(SORT llvm_versions ORDER DESCENDING)
if(default_version IN_LIST llvm_versions)
  list(PREPEND llvm_versions ${default_version})
  list(REMOVE_DUPLICATES llvm_versions)
endif()
