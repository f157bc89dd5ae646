#include <cstring>

#include "tests/runtime/onnxruntime/support.h"

namespace tenon::ort {
namespace {

using testing::ElementsAre;

// Counts the blocks that are out, and fails once it has given `budget` of them.
struct CountingAllocator : OrtAllocator {
  CountingAllocator() : OrtAllocator{} {
    Alloc = [](OrtAllocator* base, size_t bytes) -> void* {
      auto& self = *static_cast<CountingAllocator*>(base);
      if (self.budget-- <= 0) return nullptr;
      ++self.blocks;
      return std::malloc(bytes);
    };
    Free = [](OrtAllocator* base, void* block) {
      --static_cast<CountingAllocator*>(base)->blocks;
      std::free(block);
    };
  }

  int blocks = 0;
  int budget = 100;
};

TEST(OrtValueTest, AViewSharesTheCallersMemory) {
  float memory[] = {0, 1, 2, 3, 4, 5, 6};
  const int64_t shape[] = {2, 3};
  Ort::Value view = Ort::Value::CreateTensor(Cpu(), memory, 7, shape, 2);
  EXPECT_EQ(view.GetTensorData<float>(), memory);
  EXPECT_EQ(view.GetTensorSizeInBytes(), 24);
  EXPECT_EQ(view.At<float>({1, 1}), 4);
  EXPECT_THAT(view.GetTypeInfo().GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(2, 3));
  EXPECT_THAT(OutcomeOf([&] { view.At<float>({0, 3}); }), IsInvalid("3 is outside a dim of 3"));
  EXPECT_THAT(OutcomeOf([&] { view.At<float>({0}); }), IsInvalid("1 indices for a rank of 2"));
  EXPECT_THAT(OutcomeOf([&] { view.GetCount(); }), IsInvalid("not a sequence or a map"));
  EXPECT_THAT(OutcomeOf([&] { view.GetStringTensorDataLength(); }),
              IsInvalid("float, not strings"));
}

TEST(OrtValueTest, RefusesATensorThatCannotExist) {
  float memory[4];
  const auto view = [](void* data, size_t bytes, const std::vector<int64_t>& shape, int type) {
    return OutcomeOf([&] {
      Ort::Value::CreateTensor(Cpu(), data, bytes, shape.data(), shape.size(),
                               static_cast<ONNXTensorElementDataType>(type));
    });
  };
  EXPECT_THAT(view(memory, 16, {5}, 1), IsInvalid("has 16 bytes, and needs 20"));
  EXPECT_THAT(view(nullptr, 16, {4}, 1), IsInvalid("the buffer is null"));
  EXPECT_THAT(view(memory, 16, {-1, 4}, 1), IsInvalid("a dim of -1"));
  EXPECT_THAT(view(memory, 16, {1LL << 32, 1LL << 32}, 1), IsInvalid("too many elements"));
  EXPECT_THAT(view(memory, 16, {4}, 0), IsInvalid("0 is not an element type"));
  EXPECT_THAT(view(memory, 16, {4}, 31), IsInvalid("31 is not an element type"));
  EXPECT_THAT(view(memory, 16, {1}, 8), IsInvalid("strings"));
  EXPECT_EQ(view(nullptr, 0, {3, 0}, 1), "ok");
}

// The sizes that the library computes are those that tenon asks for, and the numbers map both ways.
TEST(OrtValueTest, EveryElementTypePassesThroughAModel) {
  const std::string names[] = {
      "float",    "uint8",        "int8",           "uint16",     "int16",
      "int32",    "int64",        "string",         "bool",       "float16",
      "double",   "uint32",       "uint64",         "complex64",  "complex128",
      "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
      "uint4",    "int4",         "float4e2m1",     "uint2",      "int2"};
  const int64_t size = 5;
  for (int code = 1; const std::string& name : names) {
    const auto type = static_cast<ONNXTensorElementDataType>(code++);
    std::string text = R"(<ir_version: 13, opset_import: ["" : 25]> g ()";
    text.append(name).append("[5] x) => (y) { y = Identity (x) }");
    Ort::Session session(Ort::Env(), text.data(), text.size(), {});
    Ort::Value x = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1, type);
    if (name != "string") std::memset(x.GetTensorMutableRawData(), 0, x.GetTensorSizeInBytes());
    EXPECT_EQ(Apply(session, x).GetTensorTypeAndShapeInfo().GetElementType(), type) << name;
  }
}

TEST(OrtValueTest, AnInputNeedNotBeAligned) {
  Ort::Session session = Load("g (float[2] x) => (y) { y = Neg (x) }");
  const float values[] = {1, 2};
  alignas(float) char memory[1 + sizeof(values)];
  std::memcpy(memory + 1, values, sizeof(values));
  const int64_t size = 2;
  const Ort::Value x = Ort::Value::CreateTensor(Cpu(), memory + 1, sizeof(values), &size, 1,
                                                ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  EXPECT_THAT(Elements(Apply(session, x)), ElementsAre(-1, -2));
}

TEST(OrtValueTest, MemoryGoesBackToItsAllocator) {
  CountingAllocator allocator;
  const int64_t size = 4;
  {
    const Ort::Value made = Ort::Value::CreateTensor<float>(&allocator, &size, 1);
    void* block = allocator.Alloc(&allocator, 16);
    const auto adopt = [&](size_t bytes) {
      return Ort::Value::CreateTensor(&allocator, block, bytes, &size, 1,
                                      ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    };
    EXPECT_THAT(OutcomeOf([&] { adopt(15); }), IsInvalid("needs 16"));
    const Ort::Value adopted = adopt(16);
    EXPECT_EQ(allocator.blocks, 2);
  }
  EXPECT_EQ(allocator.blocks, 0);
  allocator.budget = 0;
  EXPECT_THAT(OutcomeOf([&] { Ort::Value::CreateTensor<float>(&allocator, &size, 1); }),
              Fails(ORT_FAIL, "no memory for 16 bytes"));
}

TEST(OrtValueTest, ATensorOutlivesTheAllocatorOfASession) {
  const Ort::Session session = Load("g (float x) => (y) { y = Neg (x) }");
  Ort::Value scalar = Ort::Value::CreateTensor<float>(Ort::Allocator(session, Cpu()), nullptr, 0);
  scalar.At<float>({}) = 3;
  EXPECT_THAT(Elements(scalar), ElementsAre(3));
}

TEST(OrtValueTest, CopiesBetweenTensorsOfOneType) {
  const Ort::Value from = TensorOf<float>({2}, {1, 2});
  const Ort::Value to = TensorOf<float>({2}, {0, 0});
  const auto copy = [](const OrtValue* source, OrtValue* target) {
    return OutcomeOf(Ort::GetApi().CopyTensors(Ort::Env(), &source, &target, nullptr, 1));
  };
  EXPECT_EQ(copy(from, to), "ok");
  EXPECT_THAT(Elements(to), ElementsAre(1, 2));
  EXPECT_THAT(copy(from, TensorOf<float>({1}, {0})),
              IsInvalid("float[2] cannot be copied to float[1]"));
}

TEST(OrtValueTest, ReadsAndWritesStrings) {
  Ort::Value x = StringsOf({"mortise", "", "peg"});
  x.FillStringTensorElement("and", 1);
  std::memcpy(x.GetResizedStringTensorElementBuffer(2, 3), "a\0b", 3);
  Ort::Session session = Load("g (string[N] x) => (y) { y = Identity (x) }");
  const Ort::Value y = Apply(session, x);

  std::string text(y.GetStringTensorDataLength(), ' ');
  size_t offsets[3];
  y.GetStringTensorContent(text.data(), text.size(), offsets, 3);
  EXPECT_EQ(text, std::string("mortiseanda\0b", 13));
  EXPECT_THAT(offsets, ElementsAre(0, 7, 10));

  EXPECT_THAT(OutcomeOf([&] { y.GetStringTensorContent(text.data(), 12, offsets, 3); }),
              IsInvalid("has 12 bytes, and needs 13"));
  EXPECT_THAT(OutcomeOf([&] { y.GetStringTensorContent(text.data(), 13, offsets, 2); }),
              IsInvalid("2 offsets for 3 strings"));
  EXPECT_THAT(OutcomeOf([&] { y.GetStringTensorElement(6, 0, text.data()); }),
              IsInvalid("needs 7"));
  EXPECT_THAT(OutcomeOf([&] { y.GetStringTensorElementLength(3); }), IsInvalid("no string 3"));
  EXPECT_THAT(OutcomeOf([&] { x.FillStringTensor(kX, 1); }), IsInvalid("takes 3 strings, not 1"));
  EXPECT_THAT(OutcomeOf([] { StringsOf({"a", nullptr}); }), IsInvalid("string 1 is null"));
}

TEST(OrtValueTest, TakesAndGivesSequences) {
  Ort::Session session = Load("g (seq(float[N]) x) => (seq(float[N]) y) { y = SequenceErase (x) }");
  std::vector<Ort::Value> items;
  items.push_back(TensorOf<float>({2}, {1, 2}));
  const Ort::Value empty = Apply(session, Ort::Value::CreateSequence(items));
  EXPECT_EQ(empty.GetCount(), 0);
  const Ort::TypeInfo item = empty.GetTypeInfo().GetSequenceTypeInfo().GetSequenceElementType();
  EXPECT_EQ(item.GetTensorTypeAndShapeInfo().GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);

  items.push_back(TensorOf<float>({1}, {3}));
  const Ort::Value y = Apply(session, Ort::Value::CreateSequence(items));
  EXPECT_THAT(Elements(Item(y, 0)), ElementsAre(1, 2));
  EXPECT_THAT(OutcomeOf([&] { Item(y, 1); }), IsInvalid("no item 1 among 1"));
  EXPECT_THAT(OutcomeOf([&] { y.GetTensorRawData(); }), IsInvalid("not a tensor"));

  items.push_back(TensorOf<int64_t>({1}, {3}));
  EXPECT_THAT(OutcomeOf([&] { Ort::Value::CreateSequence(items); }),
              IsInvalid("both float[2] and int64[1]"));
}

TEST(OrtValueTest, MapsHaveTheirKeysInOrder) {
  Ort::Session session = Load(R"(g (map(int64, float) x) => (seq(map(string, float)) y) {
      v = ai.onnx.ml.DictVectorizer <int64_vocabulary = [4, 5]> (x)
      w = Neg (v)
      rows = Concat <axis = 0> (v, w)
      y = ai.onnx.ml.ZipMap <classlabels_strings = ["yes", "no"]> (rows) })");
  const Ort::Value x =
      Ort::Value::CreateMap(TensorOf<int64_t>({3}, {5, 4, 5}), TensorOf<float>({3}, {1, 2, 3}));
  EXPECT_THAT(Elements<int64_t>(Item(x, 0)), ElementsAre(4, 5));

  const Ort::Value y = Apply(session, x);
  ASSERT_EQ(y.GetCount(), 2);
  EXPECT_THAT(Elements<std::string>(Item(Item(y, 1), 0)), ElementsAre("no", "yes"));
  EXPECT_THAT(Elements(Item(Item(y, 0), 1)), ElementsAre(1, 2));
  EXPECT_THAT(Elements(Item(Item(y, 1), 1)), ElementsAre(-1, -2));

  const Ort::TypeInfo map =
      session.GetOutputTypeInfo(0).GetSequenceTypeInfo().GetSequenceElementType();
  EXPECT_EQ(map.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  EXPECT_EQ(map.GetMapTypeInfo().GetMapValueType().GetTensorTypeAndShapeInfo().GetElementType(),
            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);

  const Ort::Value one = TensorOf<float>({1}, {0});
  EXPECT_THAT(OutcomeOf([&] { Ort::Value::CreateMap(one, one); }), IsInvalid("not float"));
  EXPECT_THAT(OutcomeOf([&] { Ort::Value::CreateMap(StringsOf({"a", "b"}), one); }),
              IsInvalid("2 keys and 1 values"));
}

TEST(OrtValueTest, AnOptionalMayBeAbsent) {
  Ort::Session session =
      Load("g (optional(float[2]) x) => (optional(float[2]) y) { y = Identity (x) }");
  const Ort::TypeInfo type =
      session.GetInputTypeInfo(0).GetOptionalTypeInfo().GetOptionalElementType();
  EXPECT_THAT(type.GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(2));
  EXPECT_FALSE(session.Run({}, nullptr, nullptr, 0, kY, 1)[0].HasValue());
  EXPECT_THAT(Elements(Apply(session, TensorOf<float>({2}, {1, 2}))), ElementsAre(1, 2));
}

TEST(OrtValueTest, AProgramDescribesATensor) {
  const std::vector<std::string> names = {"batch", ""};
  const Ort::TensorTypeAndShapeInfo info(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, {-1, 3}, &names);
  EXPECT_EQ(info.GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8);
  EXPECT_THAT(info.GetShape(), ElementsAre(-1, 3));
  EXPECT_STREQ(info.GetSymbolicDimensions()[0], "batch");
  EXPECT_EQ(info.GetElementCount(), static_cast<size_t>(-1));
}

}  // namespace
}  // namespace tenon::ort
