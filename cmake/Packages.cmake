# Settings for `cpack -G DEB` and `cpack -G TGZ`.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The sprof developers" CACHE STRING "The maintainer of the packages")
set(CPACK_PACKAGE_DESCRIPTION "\
A replacement for the sample profile passes of LLVM in clang, lld, opt and
rustc, with the sprofile command and a CMake package to switch it on.")
set(CPACK_SYSTEM_NAME "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The plugin takes LLVM from its host, so dpkg-shlibdeps cannot see that dependency.
# Any version with a plugin will do. llvm has llvm-profdata, which writes binary profiles.
set(CPACK_DEBIAN_PACKAGE_DEPENDS)
foreach(tool clang lld llvm)
  list(TRANSFORM llvm_versions PREPEND ${tool}- OUTPUT_VARIABLE packages)
  list(JOIN packages " | " alternatives)
  list(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${alternatives}")
endforeach()
list(JOIN CPACK_DEBIAN_PACKAGE_DEPENDS ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
