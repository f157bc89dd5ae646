#include "tenon/c_api.h"

#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

using testing::HasSubstr;

std::string MessageOf(TenonError* error) {
  std::string message = tenon_error_message(error);
  tenon_error_free(error);
  return message;
}

std::string Serialized(std::string_view graph) {
  return Take(Take(InferShapes(Source::Text(WithImports(graph)))).ToBytes());
}

TEST(CApiTest, OptimizesAndRunsFromMemory) {
  const std::string bytes = Serialized(R"(g (string[N, K] x, int64 w) => (string[?, ?] y, int64 z)
      <int64 w = {1}> { t = Identity (x) y = Concat <axis = 0> (t, t) z = Neg (w) })");
  std::string log;
  TenonOptions* options = nullptr;
  ASSERT_EQ(MessageOf(tenon_options_create(&options)), "");
  tenon_options_set_dim(options, "K", 2);
  tenon_options_set_logger(
      options,
      [](void* to, TenonSeverity, const char* text) { *static_cast<std::string*>(to) += text; },
      &log);
  TenonModel* model = nullptr;
  ASSERT_EQ(MessageOf(tenon_optimize_bytes(bytes.data(), bytes.size(), options, &model)), "");
  tenon_options_free(options);
  EXPECT_THAT(log, HasSubstr("1 initializer among its inputs"));
  EXPECT_EQ(tenon_model_nodes_before(model), 3);
  EXPECT_EQ(tenon_model_nodes_after(model), 2);
  EXPECT_EQ(tenon_model_validated(model), 1);
  EXPECT_EQ(tenon_model_not_validated(model), 0);

  const void* data = nullptr;
  size_t size = 0;
  TenonSession* session = nullptr;
  ASSERT_EQ(MessageOf(tenon_model_to_bytes(model, &data, &size)), "");
  ASSERT_EQ(MessageOf(tenon_session_create_from_bytes(data, size, nullptr, &session)), "");
  tenon_model_free(model);
  const TenonPort* port = tenon_session_output(session, 0);
  EXPECT_EQ(tenon_port_dtype(port), TENON_STRING);
  EXPECT_STREQ(tenon_port_dim_name(port, 0), "2 * N");
  EXPECT_EQ(tenon_port_dim(port, 1), 2);
  EXPECT_EQ(tenon_port_has_default(tenon_session_input(session, 1)), 1);
  EXPECT_EQ(tenon_session_input(session, 2), nullptr);

  const int64_t shape[] = {1, 2};
  const char* words[] = {"mortise", "tenon"};
  const char* names[] = {"x", "y"};
  TenonTensor* x = nullptr;
  TenonTensor* y = nullptr;
  ASSERT_EQ(MessageOf(tenon_tensor_of_strings(shape, 2, words, nullptr, 2, &x)), "");
  EXPECT_THAT(MessageOf(tenon_session_run(session, names, &x, 1, nullptr, &y, 1)),
              HasSubstr("the model has 2"));
  ASSERT_EQ(MessageOf(tenon_session_run(session, names, &x, 1, names + 1, &y, 1)), "");
  tenon_session_free(session);
  tenon_tensor_free(x);
  EXPECT_EQ(tenon_tensor_shape(y)[0], 2);
  const char* last = tenon_tensor_string(y, 3, &size);
  EXPECT_EQ(std::string_view(last, size), "tenon");
  EXPECT_EQ(tenon_tensor_string(y, 4, &size), nullptr);
  tenon_tensor_free(y);
}

TEST(CApiTest, NullAndOutOfRangeArgumentsAreErrors) {
  const std::string bytes = Serialized("g (float x) => (float y) { y = Neg (x) }");
  TenonOptions* options = nullptr;
  TenonSession* session = nullptr;
  TenonTensor* tensor = nullptr;
  ASSERT_EQ(MessageOf(tenon_options_create(&options)), "");
  tenon_options_set_level(options, 17);
  tenon_options_set_level(nullptr, 1);
  const std::pair<TenonError*, const char*> rows[] = {
      {tenon_session_create_from_bytes(bytes.data(), bytes.size(), options, &session),
       "17 is not a level"},
      {tenon_session_create_from_bytes(nullptr, 5, nullptr, &session), "empty"},
      {tenon_session_create(nullptr, nullptr, &session), "path is empty"},
      {tenon_session_create("model.onnx", nullptr, nullptr), "`out` is null"},
      {tenon_session_run(nullptr, nullptr, nullptr, 0, nullptr, &tensor, 1), "session is null"},
      {tenon_tensor_view(TENON_FLOAT, nullptr, 2, nullptr, 0, &tensor), "shape is null"},
      {tenon_tensor_view(257, nullptr, 0, bytes.data(), 4, &tensor), "257 is not an element type"},
      {tenon_model_save(nullptr, "model.onnx"), "null"}};
  for (const auto& [error, reason] : rows) {
    EXPECT_EQ(tenon_error_code(error), TENON_INVALID);
    EXPECT_THAT(MessageOf(error), HasSubstr(reason));
  }
  EXPECT_EQ(tenon_port_rank(tenon_session_input(session, 0)), -1);
  EXPECT_EQ(tenon_tensor_data(tensor), nullptr);
  tenon_options_free(options);
}

TEST(CApiTest, TakesAndGivesMaps) {
  const std::string text = R"(<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
      g (map(int64, float) x) => (seq(map(string, float)) y) {
        v = ai.onnx.ml.DictVectorizer <int64_vocabulary = [4, 5]> (x)
        y = ai.onnx.ml.ZipMap <classlabels_strings = ["no", "yes"]> (v) })";
  TenonSession* session = nullptr;
  ASSERT_EQ(MessageOf(tenon_session_create_from_bytes(text.data(), text.size(), nullptr, &session)),
            "");
  EXPECT_EQ(tenon_port_key_dtype(tenon_session_output(session, 0)), TENON_STRING);
  const int64_t count = 1;
  const int64_t key = 5;
  const float value = 2.5;
  TenonTensor* keys = nullptr;
  TenonTensor* values = nullptr;
  TenonTensor* map = nullptr;
  ASSERT_EQ(MessageOf(tenon_tensor_view(TENON_INT64, &count, 1, &key, sizeof(key), &keys)), "");
  ASSERT_EQ(MessageOf(tenon_tensor_view(TENON_FLOAT, &count, 1, &value, sizeof(value), &values)),
            "");
  ASSERT_EQ(MessageOf(tenon_tensor_with_keys(values, keys, &map)), "");
  const char* name = "x";
  TenonTensor* y = nullptr;
  EXPECT_THAT(MessageOf(tenon_session_run(session, &name, &values, 1, nullptr, &y, 1)),
              HasSubstr("must be map(int64, float)"));
  ASSERT_EQ(MessageOf(tenon_session_run(session, &name, &map, 1, nullptr, &y, 1)), "");
  tenon_session_free(session);
  size_t length = 0;
  const char* second = tenon_tensor_string(tenon_tensor_keys(y), 1, &length);
  EXPECT_EQ(std::string(second, length), "yes");
  EXPECT_EQ(tenon_tensor_rank(y), 2);
  EXPECT_EQ(static_cast<const float*>(tenon_tensor_data(y))[1], value);
  EXPECT_EQ(tenon_tensor_keys(values), nullptr);
  for (TenonTensor* tensor : {keys, values, map, y}) tenon_tensor_free(tensor);
}

}  // namespace
}  // namespace tenon
