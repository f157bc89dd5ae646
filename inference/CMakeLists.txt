tenon_library(tenon_inference)
tenon_operator_table(tenon_inference Rule inference/rule.h rules)
target_link_libraries(tenon_inference
  PUBLIC tenon_graph
  PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
