tenon_library(tenon_graph)
target_link_libraries(tenon_graph PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
