# Writes what libonnxruntime.so derives from onnxruntime's headers and from its release numbers.

# Appends to `lists` a macro that applies its argument to each function of the struct `table`.
function(tenon_list_functions header table)
  file(READ ${header} text)
  string(FIND "${text}" "\nstruct ${table} {" start)
  string(SUBSTRING "${text}" ${start} -1 text)
  string(FIND "${text}" "\n};" end)
  string(SUBSTRING "${text}" 0 ${end} text)

  # A member starts a line. It is declared by one of three macros, or as a plain pointer.
  set(name "[A-Za-z0-9_]+")
  string(REGEX REPLACE "\n  ORT_CLASS_RELEASE\\((${name})" "\n@Release\\1 " text "${text}")
  string(REGEX REPLACE "\n  ORT_API2_STATUS\\([ \n]*(${name})" "\n@\\1 " text "${text}")
  string(REGEX REPLACE "\n  ORT_API_T\\([^,]+,[ \n]*(${name})" "\n@\\1 " text "${text}")
  string(REGEX REPLACE "\n  [a-zA-Z][^(\n]*\\(ORT_API_CALL ?\\* ?(${name})" "\n@\\1 " text "${text}")
  string(REGEX MATCHALL "\n@${name}" functions "${text}")
  list(TRANSFORM functions REPLACE "\n@(.+)" " \\\\\n  F(\\1)")
  list(JOIN functions "" functions)
  set(lists "${lists}#define FOR_EACH_OF_${table}(F)${functions}\n" PARENT_SCOPE)
endfunction()

# Writes onnxruntime_lists.h and the linker's exports.map to `folder`. Each release up to
# 1.`newest` has a symbol version, and the headers' own is the default.
function(tenon_write_onnxruntime_lists headers newest folder)
  set(c_api ${headers}/onnxruntime_c_api.h)
  set(ep_api ${headers}/onnxruntime_ep_c_api.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${c_api} ${ep_api})
  file(STRINGS ${c_api} definition REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" own "${definition}")

  string(CONCAT lists "#pragma once\n"
    "#define TENON_ORT_HEADER_VERSION \"1.${own}\"\n"
    "#define TENON_ORT_NEWEST_API ${newest}\n"
    "#define TENON_ORT_NEWEST_VERSION \"1.${newest}.0\"\n")
  foreach(table OrtApi OrtCompileApi OrtInteropApi OrtModelEditorApi)
    tenon_list_functions(${c_api} ${table})
  endforeach()
  tenon_list_functions(${ep_api} OrtEpApi)

  string(APPEND lists "#define FOR_EACH_SYMBOL_VERSION(F, name)")
  foreach(minor RANGE 1 ${newest})
    foreach(patch RANGE 5)
      set(version VERS_1.${minor}.${patch})
      if(minor EQUAL own AND patch EQUAL 0)
        string(APPEND lists " \\\n  F(name, \"@@${version}\")")
        string(APPEND script "${version} { global: Ort*; local: *; };\n")
      else()
        string(APPEND lists " \\\n  F(name, \"@${version}\")")
        string(APPEND script "${version} {};\n")
      endif()
    endforeach()
  endforeach()

  file(CONFIGURE OUTPUT ${folder}/onnxruntime_lists.h CONTENT "@lists@\n" @ONLY)
  file(CONFIGURE OUTPUT ${folder}/exports.map CONTENT "@script@" @ONLY)
endfunction()
