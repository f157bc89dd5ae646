#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "tenon/tenon.h"
#include "tests/runtime/onnxruntime/support.h"

namespace tenon::ort {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;

constexpr std::string_view kNegate = "g (float[N] x) => (float[N] y) { y = Neg (x) }";
constexpr std::string_view kScale =
    "g (float[N, 2] x, float[2] w) => (float[N, 2] y) <float[2] w = {1, 10}> { y = Mul (x, w) }";

class OrtSessionTest : public testing::Test {
 protected:
  OrtSessionTest() { fs::create_directories(folder); }
  ~OrtSessionTest() override { fs::remove_all(folder); }

  // How many nodes the model has that a session with these options saves.
  int64_t NodesLeft(Ort::SessionOptions& options, std::string_view graph) const {
    const fs::path saved = folder / "saved.onnx";
    Load(graph, options.SetOptimizedModelFilePath(saved.c_str()));
    return InferShapes(saved)->nodes_before();
  }

  const fs::path folder = fs::path(testing::TempDir()) / ("tenon-ort-" + std::to_string(getpid()));
  Ort::AllocatorWithDefaultOptions allocator;
};

TEST_F(OrtSessionTest, DescribesItsPorts) {
  const Ort::Session session = Load(kScale);
  EXPECT_THAT(session.GetInputNames(), ElementsAre("x"));
  EXPECT_EQ(session.GetOverridableInitializerCount(), 1);
  EXPECT_STREQ(session.GetOverridableInitializerNameAllocated(0, allocator).get(), "w");
  EXPECT_THAT(session.GetOutputNames(), ElementsAre("y"));
  const Ort::TypeInfo type = session.GetOutputTypeInfo(0);
  EXPECT_THAT(type.GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(-1, 2));
  EXPECT_THAT(type.GetTensorTypeAndShapeInfo().GetSymbolicDimensions(),
              ElementsAre(StrEq("N"), StrEq("")));
  EXPECT_EQ(session.GetMemoryInfoForInputs().at(0).GetAllocatorName(), "Cpu");
  EXPECT_THAT(OutcomeOf([&] { session.GetInputTypeInfo(1); }), IsInvalid("the index is 1"));
}

TEST_F(OrtSessionTest, ReadsAFileAndItsMetadata) {
  const fs::path path = folder / "model.onnxtxt";
  std::ofstream(path) << R"(<ir_version: 10, opset_import: ["" : 18], producer_name: "maker",
      domain: "acme", model_version: 7, doc_string: "Negates", metadata_props: ["rate" : "8000"]>)"
                      << kNegate;
  const Ort::ModelMetadata metadata = Ort::Session(Ort::Env(), path.c_str(), {}).GetModelMetadata();
  EXPECT_STREQ(metadata.GetProducerNameAllocated(allocator).get(), "maker");
  EXPECT_STREQ(metadata.GetDomainAllocated(allocator).get(), "acme");
  EXPECT_STREQ(metadata.GetDescriptionAllocated(allocator).get(), "Negates");
  EXPECT_STREQ(metadata.GetGraphNameAllocated(allocator).get(), "g");
  EXPECT_EQ(metadata.GetVersion(), 7);
  EXPECT_STREQ(metadata.GetCustomMetadataMapKeysAllocated(allocator).at(0).get(), "rate");
  EXPECT_STREQ(metadata.LookupCustomMetadataMapAllocated("rate", allocator).get(), "8000");
  EXPECT_EQ(metadata.LookupCustomMetadataMapAllocated("size", allocator), nullptr);
}

TEST_F(OrtSessionTest, EachKindOfBadModelHasItsCode) {
  const auto load = [](std::string_view bytes) {
    return OutcomeOf([&] { Ort::Session(Ort::Env(), bytes.data(), bytes.size(), {}); });
  };
  const std::string bytes = *InferShapes(Source::Text(ModelText(kNegate)))->ToBytes();
  EXPECT_EQ(load(bytes), "ok");
  EXPECT_THAT(load(bytes.substr(0, 20)), Fails(ORT_INVALID_PROTOBUF, "truncated"));
  EXPECT_THAT(load("\xff\xff\xff"), Fails(ORT_INVALID_PROTOBUF, "not an ONNX model"));
  EXPECT_THAT(load(""), Fails(ORT_INVALID_PROTOBUF, "empty"));
  EXPECT_THAT(load(ModelText("g (float x) => (y) { y = Neg (z) }")),
              Fails(ORT_INVALID_GRAPH, "'z'"));
  EXPECT_THAT(load(ModelText("g (float x) => (float y) { y = acme.Swish (x) }")),
              Fails(ORT_NOT_IMPLEMENTED, "Swish"));
  EXPECT_THAT(OutcomeOf([&] { Ort::Session(Ort::Env(), (folder / "none.onnx").c_str(), {}); }),
              Fails(ORT_NO_SUCHFILE, "none.onnx"));
}

TEST_F(OrtSessionTest, HonoursTheLevelAndDisabledOptimizers) {
  const std::string_view graph = "g (float[N] x) => (y) { t = Identity (x) y = Neg (t) }";
  Ort::SessionOptions options;
  EXPECT_EQ(NodesLeft(options, graph), 1);
  Ort::SessionOptions disabled = options.Clone();
  disabled.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  EXPECT_EQ(NodesLeft(disabled, graph), 2);
  std::string all = "NchwcTransformer";
  for (const TransformerInfo& transformer : *ListTransformers()) all += ";" + transformer.name;
  options.AddConfigEntry("optimization.disable_specified_optimizers", all.c_str());
  EXPECT_EQ(NodesLeft(options, graph), 2);
}

TEST_F(OrtSessionTest, FixesTheDimsThatTheModelHas) {
  Ort::SessionOptions options;
  options.AddFreeDimensionOverrideByName("N", 3).AddFreeDimensionOverrideByName("other", 4);
  Ort::Session session = Load(kNegate, options);
  EXPECT_THAT(session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(3));
  EXPECT_THAT(OutcomeOf([&] { Apply(session, TensorOf<float>({1}, {1})); }), IsInvalid("'x'"));
}

TEST_F(OrtSessionTest, TheThreadCountIsTheSessionsOrTheEnvironments) {
  const Ort::Env env(Ort::ThreadingOptions().SetGlobalIntraOpNumThreads(5000));
  const auto load = [&](const OrtSessionOptions* options) {
    return OutcomeOf([&] { Load(kNegate, options, env); });
  };
  EXPECT_EQ(load(Ort::SessionOptions().SetIntraOpNumThreads(-1)), "ok");
  EXPECT_THAT(load(Ort::SessionOptions().SetIntraOpNumThreads(6000)), IsInvalid("not 6000"));
  EXPECT_THAT(load(Ort::SessionOptions().DisablePerSessionThreads()), IsInvalid("not 5000"));
}

TEST_F(OrtSessionTest, AConfigEntryIsAHintOrIsHonouredOrRefused) {
  Ort::SessionOptions options;
  const auto add = [&](const char* key, const char* value) {
    return OutcomeOf([&] { options.AddConfigEntry(key, value); });
  };
  EXPECT_EQ(add("session.intra_op.allow_spinning", "1"), "ok");
  EXPECT_EQ(add("session.load_model_format", "ONNX"), "ok");
  EXPECT_EQ(add("session.strict_shape_type_inference", "0"), "ok");
  EXPECT_EQ(add("session.disable_quant_qdq", "1"), "ok");
  EXPECT_EQ(add("acme.colour", "red"), "ok");
  for (const char* key : {"session.load_model_format", "session.strict_shape_type_inference",
                          "ep.context_enable", "session.of_a_later_release"})
    EXPECT_THAT(add(key, "1"), Fails(ORT_NOT_IMPLEMENTED, key));
  EXPECT_EQ(options.GetConfigEntry("acme.colour"), "red");
  EXPECT_FALSE(options.HasConfigEntry("ep.context_enable"));
  char small[3];
  size_t size = sizeof(small);
  EXPECT_THAT(OutcomeOf(Ort::GetApi().GetSessionConfigEntry(options, "acme.colour", small, &size)),
              IsInvalid("has 3 bytes, and needs 4"));

  std::ofstream(folder / "w.bin") << "ab";
  options.AddConfigEntry("session.model_external_initializers_file_folder_path", folder.c_str());
  Ort::Session session =
      Load(R"(g () => (uint8[2] y) <uint8[2] y = ["location": "w.bin"]> {})", options);
  EXPECT_THAT(Elements<uint8_t>(session.Run({}, nullptr, nullptr, 0, kY, 1)[0]),
              ElementsAre('a', 'b'));
}

TEST_F(OrtSessionTest, MessagesGoToTheProgramsLogger) {
  std::string log;
  const auto append = [](void* to, OrtLoggingLevel, const char*, const char* id, const char*,
                         const char* message) {
    static_cast<std::string*>(to)->append(id).append(": ").append(message);
  };
  const Ort::Env env(ORT_LOGGING_LEVEL_INFO, "app", append, &log);
  const auto log_of = [&](const OrtSessionOptions* options) {
    Load(kNegate, options, env);
    return std::exchange(log, "");
  };
  EXPECT_THAT(log_of(nullptr), testing::MatchesRegex("app: tenon .* loaded the model.*"));
  EXPECT_THAT(log_of(Ort::SessionOptions().SetLogId("mine")), testing::StartsWith("mine: "));
  EXPECT_EQ(log_of(Ort::SessionOptions().SetLogSeverityLevel(ORT_LOGGING_LEVEL_WARNING)), "");
  EXPECT_THAT(OutcomeOf([] { Ort::SessionOptions().SetLogSeverityLevel(5); }),
              IsInvalid("5 is not a logging level"));
}

TEST_F(OrtSessionTest, WritesAProfileOnce) {
  Ort::Session session =
      Load(kNegate, Ort::SessionOptions().EnableProfiling((folder / "a").c_str()));
  EXPECT_GT(session.GetProfilingStartTimeNs(), 0);
  Apply(session, TensorOf<float>({1}, {1}));
  std::string trace;
  std::getline(std::ifstream(session.EndProfilingAllocated(allocator).get()), trace);
  EXPECT_THAT(trace, HasSubstr(R"("name":"Neg")"));
  EXPECT_STREQ(session.EndProfilingAllocated(allocator).get(), "");

  // Releasing a session ends its profile too.
  Load(kNegate, Ort::SessionOptions().EnableProfiling((folder / "b").c_str()));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

TEST(OrtRunTest, AnInitializerCanBeOverridden) {
  Ort::Session session = Load(kScale);
  const char* names[] = {"x", "w"};
  const Ort::Value inputs[] = {TensorOf<float>({1, 2}, {1, 2}), TensorOf<float>({2}, {3, 4})};
  EXPECT_THAT(Elements(session.Run({}, names, inputs, 1, kY, 1)[0]), ElementsAre(1, 20));
  EXPECT_THAT(Elements(session.Run({}, names, inputs, 2, kY, 1)[0]), ElementsAre(3, 8));
}

TEST(OrtRunTest, ChangingAnOutputLeavesTheModelAlone) {
  Ort::Session session = Load("g () => (float[1] y) <float[1] y = {1}> {}");
  session.Run({}, nullptr, nullptr, 0, kY, 1)[0].At<float>({0}) = 2;
  EXPECT_THAT(Elements(session.Run({}, nullptr, nullptr, 0, kY, 1)[0]), ElementsAre(1));
}

TEST(OrtRunTest, ABadCallNamesItsFault) {
  Ort::Session session = Load(kNegate);
  const Ort::Value x = TensorOf<float>({1}, {1});
  const char* null = nullptr;
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, kY, &x, 1, kY, 1); }), IsInvalid("'y'"));
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, kX, &x, 1, kX, 1); }), IsInvalid("'x'"));
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, kX, &x, 1, kY, 0); }), IsInvalid("no output"));
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, kX, &x, 1, &null, 1); }),
              IsInvalid("name of output 0"));
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, nullptr, &x, 1, kY, 1); }),
              IsInvalid("array of inputs"));
  EXPECT_THAT(OutcomeOf([&] { Apply(session, Ort::Value(nullptr)); }), IsInvalid("'x' is null"));
  EXPECT_THAT(OutcomeOf([&] { Apply(session, TensorOf<int64_t>({1}, {1})); }), IsInvalid("int64"));
}

TEST(OrtRunTest, FillsAPreallocatedOutputOfTheRightType) {
  Ort::Session session = Load(kNegate);
  Ort::Value x = TensorOf<float>({2}, {1, 2});
  const auto run_into = [&](Ort::Value y) {
    return OutcomeOf([&] { session.Run({}, kX, &x, 1, kY, &y, 1); });
  };
  float memory[2];
  const int64_t size = 2;
  EXPECT_EQ(run_into(Ort::Value::CreateTensor(Cpu(), memory, 2, &size, 1)), "ok");
  EXPECT_THAT(memory, ElementsAre(-1, -2));
  EXPECT_THAT(run_into(TensorOf<float>({1}, {0})), IsInvalid("takes 8 bytes"));
  EXPECT_THAT(run_into(TensorOf<float>({3}, {})), IsInvalid("given for it is float[3]"));
  EXPECT_THAT(run_into(TensorOf<int32_t>({2}, {})), IsInvalid("given for it is int32[2]"));
  EXPECT_THAT(run_into(StringsOf({"", ""})), IsInvalid("given for it is string[2]"));

  session.Run({}, kX, &x, 1, kY, &x, 1);
  EXPECT_THAT(Elements(x), ElementsAre(-1, -2));

  const Ort::Value words = StringsOf({"a", "b"});
  Ort::Value copy = StringsOf({"", ""});
  Load("g (string[N] x) => (y) { y = Identity (x) }").Run({}, kX, &words, 1, kY, &copy, 1);
  EXPECT_THAT(Elements<std::string>(copy), ElementsAre("a", "b"));
}

TEST(OrtRunTest, ABindingKeepsItsValuesAndSeesTheirChanges) {
  Ort::Session session = Load("g (float[N] x) => (y, twice) { y = Neg (x) twice = Add (x, x) }");
  float x[] = {1, 2};
  float y[2];
  const int64_t size = 2;
  Ort::IoBinding binding(session);
  EXPECT_TRUE(binding.GetOutputValues().empty());
  binding.BindInput("x", Ort::Value::CreateTensor(Cpu(), x, 2, &size, 1));
  binding.BindOutput("twice", Cpu());
  binding.BindOutput("y", Cpu());
  binding.BindOutput("y", Ort::Value::CreateTensor(Cpu(), y, 2, &size, 1));
  EXPECT_THAT(binding.GetOutputNames(), ElementsAre("twice", "y"));
  EXPECT_FALSE(binding.GetOutputValues()[0].HasValue());

  session.Run({}, binding);
  const std::vector<Ort::Value> first = binding.GetOutputValues();
  x[0] = 5;
  session.Run({}, binding);
  EXPECT_THAT(y, ElementsAre(-5, -2));
  EXPECT_THAT(Elements(first[0]), ElementsAre(2, 4));
  EXPECT_THAT(Elements(binding.GetOutputValues()[0]), ElementsAre(10, 4));

  EXPECT_THAT(OutcomeOf([&] { binding.BindInput("y", first[0]); }), IsInvalid("no input 'y'"));
  EXPECT_THAT(OutcomeOf([&] { binding.BindOutput("z", Cpu()); }), IsInvalid("no output 'z'"));
  binding.ClearBoundInputs();
  EXPECT_THAT(OutcomeOf([&] { session.Run({}, binding); }), IsInvalid("'x' is missing"));
  binding.ClearBoundOutputs();
  EXPECT_TRUE(binding.GetOutputNames().empty());
}

TEST(OrtRunTest, AnotherThreadTerminatesARun) {
  Ort::Session session = Load(R"(g (int64 x) => (float y) <bool go = {1}, float one = {1}> {
      y = Loop (x, go, one) <body = b (int64 i, bool c, float v) => (bool d, float w) {
        d = Identity (c)  w = Neg (v) }> })");
  Ort::RunOptions options;
  const auto run = [&](int64_t trips) {
    const Ort::Value x = TensorOf<int64_t>({}, {trips});
    return OutcomeOf([&] { session.Run(options, kX, &x, 1, kY, 1); });
  };
  std::future<std::string> endless = std::async(std::launch::async, run, INT64_MAX);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  options.SetTerminate();
  EXPECT_THAT(endless.get(), Fails(ORT_FAIL, "cancelled"));
  EXPECT_THAT(run(1), Fails(ORT_FAIL, "cancelled"));
  options.UnsetTerminate();
  EXPECT_EQ(run(1), "ok");
}

TEST(OrtRunTest, RunOptionsCanBeReadBack) {
  Ort::RunOptions options;
  options.SetRunTag("warm-up").SetRunLogSeverityLevel(3).SetRunLogVerbosityLevel(1);
  options.AddConfigEntry("memory.enable_memory_arena_shrinkage", "cpu:0");
  EXPECT_STREQ(options.GetRunTag(), "warm-up");
  EXPECT_EQ(options.GetRunLogSeverityLevel(), 3);
  EXPECT_EQ(options.GetRunLogVerbosityLevel(), 1);
  EXPECT_STREQ(options.GetConfigEntry("memory.enable_memory_arena_shrinkage"), "cpu:0");
}

TEST(OrtRunTest, ReleasingASessionWaitsForItsAsynchronousRuns) {
  struct Call {
    Ort::Value y{nullptr};
    std::string outcome;
  };
  const auto finish = [](void* call, OrtValue**, size_t count, OrtStatus* status) {
    static_cast<Call*>(call)->outcome = OutcomeOf(status) + ", " + std::to_string(count);
  };
  std::vector<Call> calls(20);
  Call bad;
  {
    Ort::Session session = Load(kNegate);
    for (size_t i = 0; i < calls.size(); ++i) {
      const Ort::Value x = TensorOf<float>({1}, {static_cast<float>(i)});
      session.RunAsync({}, kX, &x, 1, kY, &calls[i].y, 1, finish, &calls[i]);
    }
    session.RunAsync({}, nullptr, nullptr, 0, kY, &bad.y, 1, finish, &bad);
    EXPECT_THAT(
        OutcomeOf([&] { session.RunAsync({}, nullptr, nullptr, 0, kY, &bad.y, 1, nullptr, &bad); }),
        IsInvalid("the callback is null"));
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    ASSERT_EQ(calls[i].outcome, "ok, 1");
    EXPECT_THAT(Elements(calls[i].y), ElementsAre(-static_cast<float>(i)));
  }
  EXPECT_THAT(bad.outcome, IsInvalid("'x' is missing, 0"));
}

TEST(OrtRunTest, ACallbackMayReleaseItsSession) {
  struct Call {
    Ort::Session session = Load(kNegate);
    std::promise<void> done;
  } call;
  std::future<void> done = call.done.get_future();
  const auto finish = [](void* context, OrtValue**, size_t, OrtStatus*) {
    std::promise<void> promise = std::move(static_cast<Call*>(context)->done);
    static_cast<Call*>(context)->session = Ort::Session(nullptr);
    promise.set_value();
  };
  const Ort::Value x = TensorOf<float>({1}, {1});
  Ort::Value y(nullptr);
  call.session.RunAsync({}, kX, &x, 1, kY, &y, 1, finish, &call);
  ASSERT_EQ(done.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  EXPECT_THAT(Elements(y), ElementsAre(-1));
}

}  // namespace
}  // namespace tenon::ort
