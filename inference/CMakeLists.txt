tenon_library(tenon_inference)
target_link_libraries(tenon_inference
  PUBLIC tenon_graph
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
