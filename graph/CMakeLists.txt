tenon_library(tenon_graph)
target_link_libraries(tenon_graph PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
include(${PROJECT_SOURCE_DIR}/cmake/onnx_schemas.cmake)
tenon_list_onnx_schemas(tenon_graph)
