# What `cmake --install`, the archive and the wheel hold. The wheel leaves out `development`, and
# only it has `python`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

cmake_dependent_option(TENON_BUNDLE_DEPENDENCIES "Install private copies of the shared libraries" ON
  TENON_PROVISIONED OFF)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
set(notices_dir ${CMAKE_INSTALL_DATADIR}/licenses/tenon)

# Makes the installed `target` load the private copies, and look for libraries only in the package.
# Any further arguments are folders to look in first.
function(tenon_bundle target destination component)
  file(RELATIVE_PATH lib /${destination} /${CMAKE_INSTALL_LIBDIR})
  string(JOIN : search_path ${ARGN} $ORIGIN/${lib} $ORIGIN/${lib}/tenon)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${search_path})
  if(TENON_BUNDLE_DEPENDENCIES)
    # The bundler sets the path. CMake would make room for that with empty entries, which have the
    # loader search the current folder.
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
      INSTALL_RPATH "${PROJECT_BINARY_DIR}/runtime/api;${TENON_PROVISIONED}/lib")
    install(CODE "
      include(\"${PROJECT_BINARY_DIR}/bundle.cmake\")
      bundle(\"${destination}/$<TARGET_FILE_NAME:${target}>\" \"${search_path}\")"
      COMPONENT ${component})
  endif()
endfunction()

if(TENON_BUNDLE_DEPENDENCIES)
  configure_file(cmake/bundle.cmake.in bundle.cmake @ONLY)
  install(DIRECTORY ${TENON_PROVISIONED}/static/licenses/ DESTINATION ${notices_dir} COMPONENT runtime)
endif()

install(TARGETS tenon_api EXPORT tenon
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  FILE_SET HEADERS COMPONENT development)
tenon_bundle(tenon_api ${CMAKE_INSTALL_LIBDIR} runtime)
install(FILES LICENSE DESTINATION ${notices_dir} COMPONENT runtime)

install(EXPORT tenon NAMESPACE tenon:: FILE tenon-config.cmake DESTINATION ${config_dir}
  COMPONENT development)
write_basic_package_version_file(tenon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenon-config-version.cmake DESTINATION ${config_dir}
  COMPONENT development)

# Its paths are relative to itself, so that the package can be unpacked anywhere.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  COMPONENT development)

# The loader does not search this folder, so installing tenon shadows no real onnxruntime.
if(TARGET tenon_onnxruntime)
  set(drop_in_dir ${CMAKE_INSTALL_LIBDIR}/onnxruntime)
  install(TARGETS tenon_onnxruntime LIBRARY DESTINATION ${drop_in_dir} COMPONENT onnxruntime)
  # A copy in another package finds a copy of libtenon beside it.
  tenon_bundle(tenon_onnxruntime ${drop_in_dir} onnxruntime $ORIGIN)
  # Older releases have their whole version in their soname.
  set(links ${PROJECT_BINARY_DIR}/onnxruntime_sonames)
  file(MAKE_DIRECTORY ${links})
  foreach(minor RANGE 8 19)
    foreach(patch RANGE 3)
      file(CREATE_LINK libonnxruntime.so.1 ${links}/libonnxruntime.so.1.${minor}.${patch} SYMBOLIC)
    endforeach()
  endforeach()
  install(DIRECTORY ${links}/ DESTINATION ${drop_in_dir} COMPONENT onnxruntime)
endif()

if(TENON_BUILD_COMMAND)
  install(TARGETS tenon COMPONENT runtime)
  tenon_bundle(tenon ${CMAKE_INSTALL_BINDIR} runtime)
endif()

if(SKBUILD)
  install(TARGETS tenon_python DESTINATION . COMPONENT python)
  tenon_bundle(tenon_python . python)
  file(GLOB notices ${NB_DIR}/../nanobind-*.dist-info/licenses/*)
  install(FILES ${notices} DESTINATION ${notices_dir}/nanobind COMPONENT python)
elseif(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tenon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
