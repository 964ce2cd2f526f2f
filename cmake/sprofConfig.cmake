# Sample-based profile-guided optimization for the C and C++ sources of a target.
#
#   sprof_profiling(<target> [KIND line|probe])
#     Builds the target so that a profile can be recorded from it.
#
#   sprof_optimize(<target> PROFILE <file> [KIND line|probe] [MODE exact|safe|improved]
#                  [IMPROVEMENTS [no-]<name>...] [REPORT <dir>])
#     Optimizes the target with a profile. KIND defaults to the profile's own, and MODE to
#     improved. <file> is relative to the current source folder, and <dir> to the current build
#     folder.
#
#   SPROF_SOURCE_ROOT
#     Source paths count from this folder (default: CMAKE_SOURCE_DIR), so that a profile fits
#     every checkout. That also shortens __FILE__. Set it to "" to keep whole paths.
#
# The package also gives sprof_PLUGIN, the path of the plugin that fits the compiler, and the
# program sprof::sprofile.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(sprof_FOUND FALSE)
  set(sprof_NOT_FOUND_MESSAGE "sprof needs CMake 3.20 or newer")
  return()
endif()
cmake_policy(VERSION 3.20...3.25)

# Real paths, because /lib may be a link to /usr/lib.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _sprof_prefix)
get_filename_component(_sprof_prefix "${_sprof_prefix}/../../.." ABSOLUTE)
set(sprof_PLUGIN "${_sprof_prefix}/lib/libsprof.so")
set_property(GLOBAL PROPERTY _sprof_plugin "${sprof_PLUGIN}")
set_property(GLOBAL PROPERTY _sprof_sprofile "${_sprof_prefix}/bin/sprofile")
if(NOT TARGET sprof::sprofile)
  add_executable(sprof::sprofile IMPORTED)
  set_property(TARGET sprof::sprofile PROPERTY IMPORTED_LOCATION "${_sprof_prefix}/bin/sprofile")
endif()

# Gives the compiler's major version, which for clang is that of its LLVM.
function(_sprof_llvm_version result)
  string(REGEX MATCH "[0-9]+" version "${CMAKE_C_COMPILER_VERSION} ${CMAKE_CXX_COMPILER_VERSION}")
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

# libsprof.so is a link to one of the plugins, and keeps its name where it is the right one.
_sprof_llvm_version(_sprof_llvm)
set(_sprof_fitting "${_sprof_prefix}/lib/libsprof-${_sprof_llvm}.so")
file(REAL_PATH "${sprof_PLUGIN}" _sprof_default)
if(EXISTS "${_sprof_fitting}" AND NOT _sprof_fitting STREQUAL _sprof_default)
  set(sprof_PLUGIN "${_sprof_fitting}")
endif()
unset(_sprof_default)
unset(_sprof_fitting)
unset(_sprof_llvm)
unset(_sprof_prefix)

function(sprof_profiling target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" KIND "")
  _sprof_check_call(sprof_profiling "${target}")
  _sprof_check_compilers()

  set(request --names=unique)
  if(DEFINED arg_KIND)
    list(APPEND request "--kind=${arg_KIND}")
  endif()
  _sprof_add_compile_flags("${target}" ${request})
  # A unique name hashes the path of the unity file, and that has the name of the target in it.
  target_compile_options("${target}" PRIVATE
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:$<TARGET_PROPERTY:UNITY_BUILD>>>:-fno-unique-internal-linkage-names>")
endfunction()

function(sprof_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROFILE;KIND;MODE;REPORT" IMPROVEMENTS)
  _sprof_check_call(sprof_optimize "${target}")
  if(NOT DEFINED arg_PROFILE)
    message(FATAL_ERROR "sprof_optimize: name the profile, as in PROFILE app.prof")
  endif()
  _sprof_check_compilers()

  get_property(plugin GLOBAL PROPERTY _sprof_plugin)
  cmake_path(ABSOLUTE_PATH arg_PROFILE OUTPUT_VARIABLE profile)
  _sprof_llvm_version(llvm)
  set(request --llvm=${llvm})
  _sprof_append_path(request --plugin "${plugin}")
  _sprof_append_path(request --profile "${profile}")
  if(DEFINED arg_KIND)
    list(APPEND request "--kind=${arg_KIND}")
  endif()
  if(DEFINED arg_MODE)
    list(APPEND request "--mode=${arg_MODE}")
  endif()
  if(DEFINED arg_IMPROVEMENTS)
    list(JOIN arg_IMPROVEMENTS "," improvements)
    list(APPEND request "--improvements=${improvements}")
  endif()
  if(DEFINED arg_REPORT)
    cmake_path(ABSOLUTE_PATH arg_REPORT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    _sprof_append_path(request --report "${arg_REPORT}")
  endif()
  _sprof_add_compile_flags("${target}" ${request})
  _sprof_add_link_flags("${target}" ${request})

  # The flags hold a hash of both files. Computing them again therefore rebuilds the target, and
  # gets past compiler caches, exactly when the contents have changed. Installers
  # backdate files, so an upgrade may show only in the date of the plugin's folder.
  cmake_path(GET plugin PARENT_PATH plugin_folder)
  set(inputs "${profile}" "${plugin}" "${plugin_folder}")
  if(EXISTS "${plugin_folder}/libsprof-${llvm}.so")
    list(APPEND inputs "${plugin_folder}/libsprof-${llvm}.so")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
endfunction()

# Reads the caller's parsed arguments.
function(_sprof_check_call command target)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "${command}: there is no target '${target}'; add it first")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${command}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${command}: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  endif()
endfunction()

function(_sprof_check_compilers)
  if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "sprof: enable the language C or CXX first")
  endif()
  get_property(plugin GLOBAL PROPERTY _sprof_plugin)
  get_property(sprofile GLOBAL PROPERTY _sprof_sprofile)
  foreach(language C CXX)
    get_property(checked GLOBAL PROPERTY _sprof_checked_${language})
    if(checked OR NOT CMAKE_${language}_COMPILER_LOADED)
      continue()
    endif()
    separate_arguments(arguments UNIX_COMMAND "${CMAKE_${language}_COMPILER_ARG1}")
    execute_process(
      COMMAND "${sprofile}" doctor "--plugin=${plugin}"
        -- "${CMAKE_${language}_COMPILER}" ${arguments}
      RESULT_VARIABLE status OUTPUT_VARIABLE findings ERROR_VARIABLE findings)
    if(NOT status EQUAL 0)
      _sprof_fail("the ${language} compiler is unfit. To choose another, configure a new build \
folder with -DCMAKE_${language}_COMPILER=..." "${status}" "${findings}")
    endif()
    _sprof_llvm_version(llvm)
    if(NOT CMAKE_${language}_COMPILER_VERSION MATCHES "^${llvm}\\.")
      message(FATAL_ERROR "sprof: the C compiler is clang ${CMAKE_C_COMPILER_VERSION} and the C++ \
compiler clang ${CMAKE_CXX_COMPILER_VERSION}. Configure a new build folder with one version for both.")
    endif()
    set_property(GLOBAL PROPERTY _sprof_checked_${language} TRUE)
  endforeach()
endfunction()

# Indents what sprofile said, which keeps CMake from rewrapping it.
function(_sprof_fail summary status output)
  if(output STREQUAL "")
    set(output "cannot run sprofile: ${status}")
  endif()
  string(REPLACE "\n" "\n " output "${output}")
  message(FATAL_ERROR "sprof: ${summary}\n ${output}")
endfunction()

function(_sprof_append_path list option path)
  if(path MATCHES "[][;\\$\"]")
    message(FATAL_ERROR "sprof: CMake cannot pass '${path}' on unchanged, because it contains \
'${CMAKE_MATCH_0}'. Rename it, or reach it through a symbolic link.")
  endif()
  set(${list} ${${list}} "${option}=${path}" PARENT_SCOPE)
endfunction()

# Asks `sprofile flags`, and escapes the answer for use in a generator expression.
function(_sprof_flags result)
  # Many targets may share one large profile.
  get_property(flags GLOBAL PROPERTY "_sprof_flags ${ARGN}")
  if(NOT flags)
    get_property(sprofile GLOBAL PROPERTY _sprof_sprofile)
    execute_process(COMMAND "${sprofile}" flags --format=lines ${ARGN}
      RESULT_VARIABLE status OUTPUT_VARIABLE flags ERROR_VARIABLE error
      OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT status EQUAL 0)
      _sprof_fail("cannot work out the flags." "${status}" "${error}")
    endif()
    # CMake would drop a repeated word, unless it is part of a group.
    string(REGEX REPLACE "(-Xclang=-mllvm)\n([^\n]+)" "SHELL:\\1 \"\\2\"" flags "${flags}")
    string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
    string(REPLACE "," "$<COMMA>" flags "${flags}")
    string(REPLACE "\n" ";" flags "${flags}")
    set_property(GLOBAL PROPERTY "_sprof_flags ${ARGN}" "${flags}")
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(_sprof_add_compile_flags target)
  set(request ${ARGN})
  if(NOT DEFINED SPROF_SOURCE_ROOT)
    set(SPROF_SOURCE_ROOT "${CMAKE_SOURCE_DIR}")
  endif()
  if(NOT SPROF_SOURCE_ROOT STREQUAL "")
    cmake_path(ABSOLUTE_PATH SPROF_SOURCE_ROOT NORMALIZE)
    _sprof_append_path(request --source-root "${SPROF_SOURCE_ROOT}")
  endif()
  _sprof_flags(flags ${request})

  # The last -g flag wins, and ours must not take away debug information that the user asked for.
  list(REMOVE_ITEM flags -gline-tables-only)
  foreach(language C CXX)
    _sprof_has_debug_information(has_it ${language})
    target_compile_options("${target}" BEFORE PRIVATE
      "$<$<AND:$<COMPILE_LANGUAGE:${language}>,$<NOT:${has_it}>>:-gline-tables-only>")
  endforeach()
  list(TRANSFORM flags REPLACE ".+" "$<$<COMPILE_LANGUAGE:C,CXX>:\\0>")
  target_compile_options("${target}" PRIVATE ${flags})
  _sprof_keep_quoted_symbols("${target}")
endfunction()

# An alias, an ifunc or assembly code may quote the symbol of a static function, so the sources
# that have one keep their plain names.
function(_sprof_keep_quoted_symbols target)
  get_target_property(sources "${target}" SOURCES)
  get_target_property(folder "${target}" SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.(c|C|cc|cpp|cxx|c\\+\\+)$")
  set(files "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    if(EXISTS "${source}")
      list(APPEND files "${source}")
    endif()
  endforeach()
  if(files STREQUAL "")
    return()
  endif()
  get_property(sprofile GLOBAL PROPERTY _sprof_sprofile)
  execute_process(COMMAND "${sprofile}" flags --format=lines --plain-names-among ${files}
    OUTPUT_VARIABLE quoting OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" quoting "${quoting}")
  foreach(source IN LISTS quoting)
    set_property(SOURCE "${source}" TARGET_DIRECTORY "${target}"
      APPEND PROPERTY COMPILE_OPTIONS -fno-unique-internal-linkage-names)
  endforeach()
endfunction()

# Gives a generator expression: whether the language's own flags turn debug information on.
function(_sprof_has_debug_information result language)
  set(conditions 0)
  foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES ITEMS "${CMAKE_BUILD_TYPE}")
    string(TOUPPER "${config}" suffix)
    separate_arguments(levels UNIX_COMMAND
      "${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${suffix}}")
    list(FILTER levels INCLUDE REGEX "^-g(gdb|lldb|dwarf(-[2-5])?)?[0-3]?$")
    list(POP_BACK levels last)
    if("${last}" MATCHES "[^0]$")
      list(APPEND conditions "$<CONFIG:${config}>")
    endif()
  endforeach()
  list(JOIN conditions "," conditions)
  set(${result} "$<OR:${conditions}>" PARENT_SCOPE)
endfunction()

# LTO can be turned on in too many places to detect, and without it these flags only select lld.
function(_sprof_add_link_flags target)
  _sprof_flags(flags --for=link ${ARGN})
  get_target_property(type "${target}" TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    list(TRANSFORM flags REPLACE ".+" "$<BUILD_INTERFACE:$<$<LINK_LANGUAGE:C,CXX>:\\0>>")
    target_link_options("${target}" INTERFACE ${flags})
  else()
    list(TRANSFORM flags REPLACE ".+" "$<$<LINK_LANGUAGE:C,CXX>:\\0>")
    target_link_options("${target}" PRIVATE ${flags})
  endif()
endfunction()
