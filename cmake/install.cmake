# What `cmake --install`, the archive and the wheel hold. The wheel leaves out `development`, and
# only it has `python`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

cmake_dependent_option(TENON_BUNDLE_DEPENDENCIES "Install private copies of the shared libraries" ON
  TENON_PROVISIONED OFF)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
set(notices_dir ${CMAKE_INSTALL_DATADIR}/licenses/tenon)

# Makes the installed `target` load the private copies, and look for libraries only in the package.
function(tenon_bundle target destination component)
  file(RELATIVE_PATH lib /${destination} /${CMAKE_INSTALL_LIBDIR})
  set(search_path $ORIGIN/${lib}:$ORIGIN/${lib}/tenon)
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
