tenon_library(tenon_inference SMALL constraints engine/user_signature explain rules)
tenon_operator_table(tenon_inference Rule inference/facts/rule.h rules)
target_link_libraries(tenon_inference
  PUBLIC tenon_graph
  PRIVATE ${TENON_ONNX})
