#include <dlfcn.h>

#include <cstring>

#include "tests/runtime/onnxruntime/support.h"

namespace tenon::ort {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::NotNull;

template <class Table>
std::vector<void*> SlotsOf(const Table* table) {
  std::vector<void*> slots(sizeof(Table) / sizeof(void*));
  std::memcpy(static_cast<void*>(slots.data()), table, sizeof(Table));
  return slots;
}

TEST(OrtApiTest, NoFunctionIsNull) {
  const OrtApi& api = Ort::GetApi();
  EXPECT_THAT(SlotsOf(&api), Each(NotNull()));
  EXPECT_THAT(SlotsOf(api.GetCompileApi()), Each(NotNull()));
  EXPECT_THAT(SlotsOf(api.GetEpApi()), Each(NotNull()));
  EXPECT_THAT(SlotsOf(api.GetInteropApi()), Each(NotNull()));
  EXPECT_THAT(SlotsOf(api.GetModelEditorApi()), Each(NotNull()));
}

TEST(OrtApiTest, AMissingFunctionNamesItself) {
  const OrtApi& api = Ort::GetApi();
  EXPECT_THAT(
      OutcomeOf(api.RegisterCustomOpsLibrary_V2(Ort::SessionOptions(), "ops.so")),
      Fails(ORT_NOT_IMPLEMENTED, "RegisterCustomOpsLibrary_V2 is not implemented by tenon"));
  EXPECT_THAT(OutcomeOf([] { Ort::Graph(); }), Fails(ORT_NOT_IMPLEMENTED, "CreateGraph"));
  EXPECT_THAT(OutcomeOf(OrtSessionOptionsAppendExecutionProvider_CUDA(Ort::SessionOptions(), 0)),
              Fails(ORT_NOT_IMPLEMENTED, "_CUDA"));
  EXPECT_EQ(api.GetTrainingApi(ORT_API_VERSION), nullptr);
}

TEST(OrtApiTest, ServesOlderAndNewerHeaders) {
  const OrtApiBase& base = *OrtGetApiBase();
  const int newest = std::stoi(std::string(base.GetVersionString()).substr(2));
  EXPECT_GT(newest, ORT_API_VERSION);
  EXPECT_EQ(base.GetApi(1), &Ort::GetApi());
  EXPECT_EQ(base.GetApi(newest), &Ort::GetApi());
  EXPECT_EQ(base.GetApi(newest + 1), nullptr);
  EXPECT_THAT(Ort::GetBuildInfoString(), testing::StartsWith("tenon "));

  struct NewerApi : OrtApi {
    OrtStatus* (*added[200])();
  };
  EXPECT_THAT(OutcomeOf(static_cast<const NewerApi*>(base.GetApi(newest))->added[199]()),
              Fails(ORT_NOT_IMPLEMENTED, "gained after"));
  for (const char* version : {"VERS_1.8.1", "VERS_1.17.1", "VERS_1.32.0"})
    EXPECT_EQ(dlvsym(RTLD_DEFAULT, "OrtGetApiBase", version), dlsym(RTLD_DEFAULT, "OrtGetApiBase"));
}

TEST(OrtApiTest, ANullArgumentIsAnError) {
  const OrtApi& api = Ort::GetApi();
  size_t count = 0;
  OrtSession* session = nullptr;
  EXPECT_THAT(OutcomeOf(api.SessionGetInputCount(nullptr, &count)),
              IsInvalid("SessionGetInputCount: argument 1 is null"));
  EXPECT_THAT(OutcomeOf(api.CreateSessionOptions(nullptr)), IsInvalid("argument 1 is null"));
  EXPECT_THAT(OutcomeOf(api.CreateSession(Ort::Env(), nullptr, nullptr, &session)),
              IsInvalid("argument 2 is null"));
  EXPECT_THAT(OutcomeOf(api.CreateSessionFromArray(Ort::Env(), nullptr, 9, nullptr, &session)),
              IsInvalid("the model's bytes is null"));
  api.ReleaseSession(nullptr);
  api.ReleaseStatus(nullptr);
  api.ReleaseAllocator(nullptr);
}

TEST(OrtApiTest, AProgramMakesItsOwnStatus) {
  EXPECT_EQ(OutcomeOf(Ort::GetApi().CreateStatus(ORT_FAIL, "mine")), "1 mine");
}

TEST(OrtApiTest, HasOnlyTheCpu) {
  EXPECT_THAT(Ort::GetAvailableProviders(), ElementsAre("CPUExecutionProvider"));
  EXPECT_EQ(OutcomeOf([] { Ort::SessionOptions().AppendExecutionProvider("CPU"); }), "ok");
  EXPECT_THAT(OutcomeOf([] { Ort::SessionOptions().AppendExecutionProvider("XNNPACK"); }),
              Fails(ORT_NOT_IMPLEMENTED, "no provider 'XNNPACK'"));
  EXPECT_THAT(OutcomeOf([] { Ort::MemoryInfo("Cuda", OrtArenaAllocator, 0, OrtMemTypeDefault); }),
              Fails(ORT_NOT_IMPLEMENTED, "not 'Cuda'"));

  const Ort::MemoryInfo named("Cpu", OrtArenaAllocator, 0, OrtMemTypeDefault);
  Ort::AllocatorWithDefaultOptions allocator;
  EXPECT_TRUE(named == Cpu());
  EXPECT_FALSE(named == allocator.GetInfo());
  EXPECT_EQ(allocator.GetInfo().GetAllocatorName(), "Cpu");
  EXPECT_EQ(named.GetDeviceType(), OrtMemoryInfoDeviceType_CPU);
}

TEST(OrtApiTest, AnArenaIsAHintUnlessItHasALimit) {
  EXPECT_EQ(
      OutcomeOf([] { Ort::Env().CreateAndRegisterAllocator(Cpu(), Ort::ArenaCfg(0, 1, -1, -1)); }),
      "ok");
  EXPECT_THAT(OutcomeOf([] { Ort::ArenaCfg(4096, 1, -1, -1); }),
              Fails(ORT_NOT_IMPLEMENTED, "cannot limit its memory to 4096"));
  EXPECT_THAT(OutcomeOf([] { Ort::ArenaCfg({{"max_mem", 64}}); }),
              Fails(ORT_NOT_IMPLEMENTED, "64"));
}

TEST(OrtApiTest, KeepsKeyValuePairs) {
  Ort::KeyValuePairs pairs;
  pairs.Add("a", "1");
  pairs.Add("b", "2");
  pairs.Add("b", "3");
  pairs.Remove("a");
  pairs.Remove("c");
  EXPECT_EQ(pairs.GetValue("a"), nullptr);
  EXPECT_THAT(pairs.GetKeyValuePairs(), ElementsAre(testing::Pair("b", "3")));
}

}  // namespace
}  // namespace tenon::ort
