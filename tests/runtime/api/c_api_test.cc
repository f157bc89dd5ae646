#include "tenon/c_api.h"

#include <unistd.h>

#include <fstream>
#include <thread>

#include "runtime/api/c/handles.h"
#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string MessageOf(TenonError* error) {
  std::string message = tenon_error_message(error);
  tenon_error_free(error);
  return message;
}

std::string Serialized(std::string_view graph) {
  return Take(Take(InferShapes(Source::Text(WithImports(graph)))).ToBytes());
}

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// `create` takes the handle's address last. A failure ends the test.
template <class Handle>
Owned<Handle> Make(void (*free)(Handle*), auto create, auto... arguments) {
  Handle* handle = nullptr;
  if (TenonError* error = create(arguments..., &handle)) throw std::runtime_error(MessageOf(error));
  return {handle, free};
}

Owned<TenonSession> Load(std::string_view text, const TenonOptions* options = nullptr) {
  return Make(tenon_session_free, tenon_session_create_from_bytes, text.data(), text.size(),
              options);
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

TEST(CApiTest, TellsWhatTheModelSaysOfItself) {
  const auto session = Load(R"(<ir_version: 10, opset_import: ["" : 18], producer_name: "maker",
      producer_version: "1.2", domain: "acme", model_version: 7, doc_string: "Negates",
      metadata_props: ["rate" : "16000", "labels" : "no,yes"]>
      g (float x) => (float y) { y = Neg (x) })");
  std::vector<std::string> texts;
  for (TenonMetadataField field = 0; field <= TENON_GRAPH_DESCRIPTION; ++field)
    texts.emplace_back(tenon_session_metadata(session.get(), field));
  EXPECT_THAT(texts, ElementsAre("maker", "1.2", "acme", "Negates", "g", ""));
  EXPECT_EQ(tenon_session_model_version(session.get()), 7);
  EXPECT_EQ(tenon_session_num_properties(session.get()), 2);
  EXPECT_STREQ(tenon_session_property_key(session.get(), 1), "rate");
  EXPECT_STREQ(tenon_session_property(session.get(), "rate"), "16000");

  for (const char* absent :
       {tenon_session_metadata(session.get(), -1), tenon_session_metadata(session.get(), 6),
        tenon_session_metadata(nullptr, 0), tenon_session_property_key(session.get(), 2),
        tenon_session_property(session.get(), "size"),
        tenon_session_property(session.get(), nullptr)})
    EXPECT_EQ(absent, nullptr);
}

TEST(CApiTest, AnotherThreadCancelsARun) {
  const auto session = Load(WithImports(R"(g () => (float y) <bool go = {1}, float one = {1}> {
      y = Loop ("", go, one) <body = b (int64 i, bool c, float v) => (bool d, float w) {
        d = Identity (c)  w = Neg (v) }> })"));
  const auto options = Make(tenon_run_options_free, tenon_run_options_create);
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    tenon_run_options_cancel(options.get());
  });
  for (int run = 0; run < 2; ++run) {
    TenonTensor* y = nullptr;
    TenonError* error =
        tenon_session_run_with(session.get(), options.get(), nullptr, nullptr, 0, nullptr, &y, 1);
    EXPECT_EQ(tenon_error_code(error), TENON_CANCELLED) << tenon_error_message(error);
    tenon_error_free(error);
  }
}

TEST(CApiTest, WritesAnOutputIntoABuffer) {
  const auto session = Load(WithImports("g (float[N] x) => (float[N] y) { y = Neg (x) }"));
  const auto options = Make(tenon_run_options_free, tenon_run_options_create);
  float memory[] = {1, 2, 3};
  const int64_t size = 2;
  const auto x = Make(tenon_tensor_free, tenon_tensor_view, TENON_FLOAT, &size, 1, memory, 8);
  const auto set = [&](const char* name, void* data, size_t bytes) {
    return MessageOf(tenon_run_options_set_output_buffer(options.get(), name, data, bytes));
  };
  const void* written = nullptr;
  const auto run = [&] {
    const char* name = "x";
    TenonTensor* input = x.get();
    TenonTensor* y = nullptr;
    TenonError* error =
        tenon_session_run_with(session.get(), options.get(), &name, &input, 1, nullptr, &y, 1);
    written = tenon_tensor_data(y);
    tenon_tensor_free(y);
    return MessageOf(error);
  };

  ASSERT_EQ(set("y", memory, 4), "");
  EXPECT_THAT(run(), HasSubstr("takes 8 bytes, and its buffer has 4"));
  ASSERT_EQ(set("y", memory, sizeof(memory)), "");
  ASSERT_EQ(run(), "");
  EXPECT_EQ(written, memory);
  EXPECT_THAT(memory, ElementsAre(-1, -2, 3));
  ASSERT_EQ(set("y", nullptr, 0), "");
  ASSERT_EQ(run(), "");
  EXPECT_THAT(memory, ElementsAre(-1, -2, 3));

  EXPECT_THAT(set("y", nullptr, 8), HasSubstr("the buffer is null"));
  EXPECT_THAT(set(nullptr, memory, 8), HasSubstr("name are null"));
  ASSERT_EQ(set("z", memory, 8), "");
  EXPECT_THAT(run(), HasSubstr("'z'"));
}

TEST(CApiTest, BytesFindTheirWeightsInTheDataFolder) {
  const std::filesystem::path folder = testing::TempDir();
  const std::string name = "tenon-c-" + std::to_string(getpid()) + ".data";
  std::ofstream(folder / name) << "abcd";
  const std::string text =
      WithImports(R"(g () => (uint8[4] w) <uint8[4] w = ["location": ")" + name + R"("]> {})");
  EXPECT_THROW(Load(text), std::runtime_error);

  const auto options = Make(tenon_options_free, tenon_options_create);
  tenon_options_set_data_folder(options.get(), folder.c_str());
  const auto session = Load(text, options.get());
  const auto w = Make(tenon_tensor_free, [&](TenonTensor** out) {
    return tenon_session_run(session.get(), nullptr, nullptr, 0, nullptr, out, 1);
  });
  EXPECT_EQ(std::string_view(static_cast<const char*>(tenon_tensor_data(w.get())), 4), "abcd");
  EXPECT_NO_THROW(
      Make(tenon_model_free, tenon_optimize_bytes, text.data(), text.size(), options.get()));
  std::filesystem::remove(folder / name);
}

TEST(CApiTest, ListsViolations) {
  const std::string text =
      WithImports("g (float[N] x) => (float[N] y) { t = Sin (x) y = Neg (t) }");
  const auto options = Make(tenon_options_free, tenon_options_create);
  tenon_options_set_logger(options.get(), [](void*, TenonSeverity, const char*) {}, nullptr);
  // C cannot add a transformer, and the built-in ones make no violation.
  options->options.AddTransformer("DropSin", {"Sin"}, [](Node node, Rewriter& rewriter) {
    return rewriter.Replace(node.output(0), node.input(0));
  });
  const auto session = Load(text, options.get());
  const auto model =
      Make(tenon_model_free, tenon_optimize_bytes, text.data(), text.size(), options.get());

  EXPECT_EQ(tenon_session_num_violations(session.get()), 1);
  EXPECT_EQ(tenon_model_num_violations(model.get()), 1);
  for (const TenonViolation* violation :
       {tenon_session_violation(session.get(), 0), tenon_model_violation(model.get(), 0)}) {
    EXPECT_STREQ(tenon_violation_transformer(violation), "DropSin");
    EXPECT_THAT(tenon_violation_path(violation), HasSubstr("Sin"));
    EXPECT_THAT(tenon_violation_report(violation), testing::StartsWith("DropSin "));
  }
  EXPECT_EQ(tenon_violation_report(tenon_session_violation(session.get(), 1)), nullptr);
  EXPECT_EQ(tenon_session_num_violations(Load(text).get()), 0);
}

}  // namespace
}  // namespace tenon
