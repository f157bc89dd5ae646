set(components Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Python 3.10 REQUIRED COMPONENTS ${components})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The domain keeps its types apart from those of other modules, such as ONNX's.
nanobind_add_module(tenon_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tenon
  extension.cc graph.cc interpreter.cc native.cc)
# The package's command runs in Python's process, so that it can load plugins in Python.
target_link_libraries(tenon_python PRIVATE tenon::tenon tenon_cli)
target_include_directories(tenon_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(tenon_python PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/api/exports.map)

# With build/python on its path, Python imports the package from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/tenon)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/tenon)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${sources} tenon/*.py tenon/*.pyi tenon/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${sources}/${file} ${package}/${file} SYMBOLIC)
endforeach()
