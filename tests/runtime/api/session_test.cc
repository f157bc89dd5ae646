#include <unistd.h>

#include <fstream>
#include <thread>

#include "tests/runtime/api/support.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kNegate =
    "g (float[N] x) => (float[N] y) { t = Identity (x) y = Neg (t) }";

TEST(ApiTensorTest, ViewsWithoutCopyingAndCopiesBeforeWriting) {
  const std::vector<float> values = {1, 2};
  Tensor tensor = Tensor::View({2}, values);
  EXPECT_EQ(tensor.values<float>().data(), values.data());
  EXPECT_TRUE(tensor.values<int32_t>().empty());
  std::ranges::fill(Take(tensor.MutableBytes()), std::byte{0});
  EXPECT_THAT(Floats(tensor), ElementsAre(0, 0));
  EXPECT_THAT(values, ElementsAre(1, 2));

  const Tensor twin = tensor;
  EXPECT_NE(Take(tensor.MutableBytes()).data(), twin.bytes().data());
}

TEST(ApiTensorTest, KeepsTheReasonWhyItCouldNotBeMade) {
  alignas(8) const char bytes[9] = {};
  const std::pair<Tensor, const char*> rows[] = {
      {Tensor::View(DType::kFloat, {3}, bytes, 8), "float[3] takes 12 bytes, not 8"},
      {Tensor::View(DType::kFloat, {2}, nullptr, 8), "is null"},
      {Tensor::View(DType::kFloat, {2}, bytes + 1, 8), "aligned to 4 bytes"},
      {Tensor::View(DType::kUnknown, {2}, bytes, 8), "not an element type"},
      {Tensor::View(DType::kFloat, {-2}, bytes, 8), "-2"},
      {Tensor::Copy({3}, {"a", "b"}), "takes 3 strings, not 2"},
      {Tensor(), "the Tensor is null"}};
  const Session session = Take(Open(kNegate));
  for (const auto& [tensor, reason] : rows) {
    EXPECT_FALSE(tensor);
    EXPECT_EQ(tensor.size(), 0);
    EXPECT_THAT(session.Run({{"x", tensor}}).status().message(),
                testing::AllOf(HasSubstr("the input 'x'"), HasSubstr(reason)));
  }
}

TEST(ApiSessionTest, NoOutputRefersToTheCallersMemory) {
  std::vector<float> x = {1, 2};
  const auto outputs = Take(Take(Open("g (float[2] x) => (float[2] y) { y = Identity (x) }"))
                                .Run({{"x", Tensor::View({2}, x)}}));
  x[0] = 7;
  EXPECT_THAT(Floats(outputs[0]), ElementsAre(1, 2));
}

TEST(ApiSessionTest, WritesAnOutputIntoABufferThatHoldsItsInput) {
  const Session session =
      Take(Open("g (float[N] past, float[1] x) => (float[?] present) { present = Concat <axis = 0> "
                "(x, past) }"));
  std::vector<float> cache = {1, 2, 0};
  const std::vector<float> x = {3};
  const auto append = [&](int64_t length) {
    return session.RunInto(
        {{"past", Tensor::View(DType::kFloat, {length}, cache.data(), length * sizeof(float))},
         {"x", Tensor::View({1}, x)}},
        {{"present", std::as_writable_bytes(std::span(cache))}});
  };
  EXPECT_EQ(Take(append(2))[0].tensor().values<float>().data(), cache.data());
  EXPECT_THAT(cache, ElementsAre(3, 1, 2));
  EXPECT_THAT(append(3).status().message(), HasSubstr("'present'"));
}

TEST(ApiSessionTest, AnOutputThatIsAnExternalWeightCanBeChanged) {
  const std::filesystem::path folder = testing::TempDir();
  const std::string name = "tenon-" + std::to_string(getpid()) + ".data";
  std::ofstream(folder / name) << "abcd";
  const std::string text =
      WithImports(R"(g () => (uint8[4] w) <uint8[4] w = ["location": ")" + name + R"("]> {})");
  Tensor w = Take(Take(Session::Create(Source::Bytes(text, folder))).Run({}))[0].tensor();
  std::filesystem::remove(folder / name);
  Take(w.MutableBytes())[0] = std::byte{'z'};
  EXPECT_THAT(w.values<uint8_t>(), ElementsAre('z', 'b', 'c', 'd'));
}

TEST(ApiSessionTest, ThreadsShareIt) {
  const Session session = Take(Open(kNegate));
  std::vector<std::jthread> threads;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    threads.emplace_back([=] {
      for (int n = 1; n < 50; ++n) {
        const std::vector<float> x(n, value);
        EXPECT_EQ(Floats(Take(session.Run({{"x", Tensor::View({n}, x)}}))[0]),
                  std::vector(n, -value));
      }
    });
  }
}

TEST(ApiSessionTest, WhatFailedIsSafeToUse) {
  const Result<Session> session = Session::Create("absent.onnx");
  EXPECT_EQ(session.status().code(), StatusCode::kInvalid);
  EXPECT_TRUE(session->inputs().empty());
  EXPECT_THAT(session->Run({}).status().message(), HasSubstr("no model"));
  EXPECT_THAT(Optimize(nullptr)->Save("out.onnx").message(), HasSubstr("empty"));
  const std::string bytes = Take(Take(Optimize(Source::Text(WithImports(kNegate)))).ToBytes());
  EXPECT_THAT(Session::Create(bytes).status().message(), HasSubstr("Source::Bytes"));
  EXPECT_TRUE(Session::Create(Source::Bytes(bytes)).ok());
}

TEST(ApiSessionTest, ABadOptionIsAnErrorOfTheCallThatTakesIt) {
  const std::pair<SessionOptions, const char*> rows[] = {
      {SessionOptions().SetThreads(-1).SetThreads(1), "not -1"},
      {SessionOptions().SetDim("N", -3), "cannot be -3"},
      {SessionOptions().SetDim("M", 3), "no dim 'M'"},
      {SessionOptions().SetInputShape("x", {1, "W"}), "not 2"},
      {SessionOptions().Assume("N <="), "N <="},
      {SessionOptions().Disable("Nothing"), "no transformer 'Nothing'"},
      {SessionOptions().AddTransformer("Empty", {}, nullptr), "needs a name and a function"},
      {SessionOptions().AddOperator("acme", "Foo", nullptr, nullptr), "needs a shape rule"}};
  for (const auto& [options, reason] : rows)
    EXPECT_THAT(Open(kNegate, options).status().message(), HasSubstr(reason));
}

TEST(ApiSessionTest, CopiesOfOptionsAreIndependent) {
  const SessionOptions first = SessionOptions().SetDim("N", 2);
  const SessionOptions second = SessionOptions(first).SetDim("N", 3);
  EXPECT_EQ(ToString(Take(Open(kNegate, first)).outputs()[0].type), "float[2]");
  EXPECT_EQ(ToString(Take(Open(kNegate, second)).outputs()[0].type), "float[3]");
}

TEST(ApiModelTest, KnowsOnlyTheTensorsThatAreLeft) {
  const std::string text = WithImports(
      "g (float[N] x) => (float[?] y) {"
      "t = Identity (x) u = Concat <axis = 0> (t, t) y = Identity (u) }");
  EXPECT_EQ(ToString(Take(Take(InferShapes(Source::Text(text))).TypeOf("t"))), "float[N]");
  const Model model = Take(Optimize(Source::Text(text)));
  EXPECT_EQ(model.nodes_after(), 1);
  EXPECT_EQ(ToString(Take(model.TypeOf("y"))), "float[2 * N]");
  EXPECT_THAT(model.TypeOf("t").status().message(), HasSubstr("no tensor 't'"));
}

TEST(ApiModelTest, BlamesTheOptionThatBreaksARequirement) {
  const std::string text =
      WithImports("g (float[N, K] a, float[4, 2] b) => (float[N, 2] y) { y = MatMul (a, b) }");
  EXPECT_THAT(Take(InferShapes(Source::Text(text))).requirements(), ElementsAre("K == 4"));
  EXPECT_THAT(Optimize(Source::Text(text), SessionOptions().SetDim("K", 3)).status().message(),
              HasSubstr("requires K == 4, but the options set K = 3"));
}

}  // namespace
}  // namespace tenon
