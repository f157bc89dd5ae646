# What `cmake --install`, the archive and the wheel hold. The wheel leaves out `development`, and
# only it has `python`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(from_conda OFF)
if(TENON_CONDA_PREFIX)
  set(from_conda ON)
endif()
option(TENON_BUNDLE_DEPENDENCIES "Install private copies of the conda libraries" ${from_conda})

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
set(notices_dir ${CMAKE_INSTALL_DATADIR}/licenses/tenon)
set(private_dir ${CMAKE_INSTALL_LIBDIR}/tenon)

# Makes the installed `target` load the private copies, and look for libraries only in `search_dir`.
function(tenon_bundle target destination search_dir component)
  file(RELATIVE_PATH relative /${destination} /${search_dir})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${relative})
  if(TENON_BUNDLE_DEPENDENCIES)
    # The bundler sets the path. CMake would make room for that with empty entries, which have the
    # loader search the current folder.
    set_target_properties(${target} PROPERTIES
      INSTALL_RPATH ${TENON_CONDA_PREFIX}/lib BUILD_WITH_INSTALL_RPATH ON)
    install(CODE "
      include(\"${PROJECT_BINARY_DIR}/bundle.cmake\")
      bundle(\"${destination}/$<TARGET_FILE_NAME:${target}>\" \"$ORIGIN/${relative}\")"
      COMPONENT ${component})
  endif()
endfunction()

if(TENON_BUNDLE_DEPENDENCIES)
  if(NOT from_conda)
    message(FATAL_ERROR "TENON_BUNDLE_DEPENDENCIES needs libraries from a conda environment")
  endif()
  configure_file(cmake/bundle.cmake.in bundle.cmake @ONLY)
  install(CODE "include(\"${PROJECT_BINARY_DIR}/bundle.cmake\")\ninstall_notices()" COMPONENT runtime)
endif()

install(TARGETS tenon_api EXPORT tenon
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  FILE_SET HEADERS COMPONENT development)
tenon_bundle(tenon_api ${CMAKE_INSTALL_LIBDIR} ${private_dir} runtime)
install(FILES LICENSE DESTINATION ${notices_dir} COMPONENT runtime)

install(EXPORT tenon NAMESPACE tenon:: FILE tenon-config.cmake DESTINATION ${config_dir}
  COMPONENT development)
write_basic_package_version_file(tenon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenon-config-version.cmake DESTINATION ${config_dir}
  COMPONENT development)

if(TENON_BUILD_COMMAND)
  install(TARGETS tenon COMPONENT runtime)
  tenon_bundle(tenon ${CMAKE_INSTALL_BINDIR} ${private_dir} runtime)
endif()

if(SKBUILD)
  install(TARGETS tenon_python DESTINATION . COMPONENT python)
  tenon_bundle(tenon_python . ${CMAKE_INSTALL_LIBDIR} python)
  file(GLOB notices ${NB_DIR}/../nanobind-*.dist-info/licenses/*)
  install(FILES ${notices} DESTINATION ${notices_dir}/nanobind COMPONENT python)
elseif(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tenon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
