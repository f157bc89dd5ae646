// Files as they come from downloads, caches and other tools.
#include <sys/stat.h>

#include <fstream>
#include <set>

#include "graph/files/file.h"
#include "graph/files/npy.h"
#include "graph/ir/editor.h"
#include "graph/onnx/data_set.h"
#include "graph/onnx/wire.h"
#include "tests/support/models.h"

namespace tenon::core::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr std::string_view kHeader = R"(<ir_version: 10, opset_import: ["" : 18, "f" : 1]>)";

std::string Field(int number, const std::string& content) {
  return FieldHeader(number, std::ssize(content)) + content;
}

Tensor Ramp(int64_t size, int start) {
  std::vector<int32_t> values(size);
  std::iota(values.begin(), values.end(), start);
  return Tensor::Vector<int32_t>(values);
}

class ReadingTest : public testing::Test {
 protected:
  fs::path Put(std::string_view name, std::string_view bytes) {
    fs::create_directories((folder_ / name).parent_path());
    EXPECT_THAT(WriteFile(folder_ / name, bytes), IsOk());
    return folder_ / name;
  }

  // A model whose weight `w` is external.
  static std::string Referring(std::string_view reference, std::string_view type = "int8[4]") {
    return absl::StrCat(kHeader, "g () => (y) <", type, " w = [", reference,
                        "]> { y = Identity (w) }");
  }

  static std::string WeightIn(const fs::path& path) {
    const auto model = ReadModel(path);
    return model.ok() ? Spell(*FindValue(**model, "w")->tensor())
                      : std::string(model.status().message());
  }

  TemporaryFolder folder_;
};

TEST_F(ReadingTest, NamesAForeignFileWhateverItIsTakenFor) {
  const std::pair<std::string, const char*> files[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"},
      {"\xEF\xBB\xBF\r\n<HTML><body>Not Found", "HTML"},
      {"<?xml version=\"1.0\"?><Error>", "XML"},
      {"{ \"error\": \"gated\" }", "JSON"},
      {"PK\3\4\0\0"s, "zip"},
      {"\x1f\x8b\x08\0"s, "gzip"},
      {"\x14\0\0\0ORTM\0\0"s, "ORT format"},
      {"\x80\x02}q", "pickle"},
      {"\xff\xfe<\0i\0"s, "UTF-16"},
  };
  for (const auto& [bytes, words] : files) {
    EXPECT_THAT(ReadModel(Put("m.onnx", bytes)), FailsWith(words));
    EXPECT_THAT(ReadModel(Put("m.onnxtxt", bytes)), FailsWith(words));
    EXPECT_THAT(ReadNpy(Put("x.npy", bytes)), FailsWith(words));
    EXPECT_THAT(ReadDatum(Put("x.pb", bytes), {Kind::kTensor}), FailsWith(words));
  }
  EXPECT_THAT(ReadModel(Put("m.onnx", "Entry not found\n")),
              FailsWith("starts with \"Entry not found\""));
  EXPECT_THAT(ReadModel(folder_ / "."), FailsWith("directory"));
  EXPECT_THAT(ReadNpy(folder_ / "."), FailsWith("directory"));
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(ReadModel(folder_ / "pipe"), FailsWith("not a regular file"));
}

TEST_F(ReadingTest, EveryPartOfAModelIsTruncated) {
  const auto model = Parse(
      R"(<ir_version: 10, opset_import: ["" : 18]> g (int32[2000] x) => (y) { y = Add (x, x) })");
  Editor(*model, Editor::Journal::kOff).AddConstant(model->graph(), "w", Ramp(2000, 1));
  const std::string whole = Must(ModelToBytes(*model));
  for (size_t size = 1; size < whole.size(); ++size)
    EXPECT_THAT(ParseModelBytes(whole.substr(0, size)), FailsWith("truncated")) << size;
  EXPECT_THAT(ParseModelBytes(whole.substr(0, 100) + std::string(whole.size() - 100, '\0')),
              FailsWith("ends in zeros"));
  EXPECT_THAT(ParseDatum(whole, {Kind::kTensor}), FailsWith("it is a model"));
}

TEST_F(ReadingTest, TheContentPicksTheFormat) {
  const std::string text =
      absl::StrCat("\xEF\xBB\xBF# a comment\r\n", kHeader,
                   "\r\ng () => (y)\r\n<int8[1] w = {3}> {\r\ny = Neg (w)\r\n}\r\n");
  const std::string bytes = Must(ModelToBytes(*Must(ParseModelBytes(text))));
  for (const char* name : {"m", "m.txt", "M.ONNX", "m.onnxtxt", "模型 é/m.pb"}) {
    EXPECT_EQ(WeightIn(Put(name, text)), "int8[1] {3}");
    EXPECT_EQ(WeightIn(Put(name, bytes)), "int8[1] {3}");
  }
}

TEST_F(ReadingTest, LargeWeightsAreAlignedCopiesThatOutliveTheFile) {
  const auto model = Parse(R"(
    g (bool c) => (y) { y = If (c) <then_branch = t () => (p) { p = Constant <value = int32 {0}> () }, else_branch = e () => (q) <int32 inner = {0}> { q = Neg (inner) }> })");
  Editor editor(*model, Editor::Journal::kOff);
  const std::map<std::string, Tensor> weights = {
      {"p", Ramp(1'200'001, 1)}, {"inner", Ramp(1025, 2)}, {"outer", Ramp(300'003, 3)}};
  editor.AddConstant(model->graph(), "outer", weights.at("outer"));
  for (const char* name : {"p", "inner"})
    editor.SetDefault(*FindValue(*model, name), weights.at(name));
  ASSERT_THAT(WriteModel(*model, folder_ / "m.onnx"), IsOk());
  const std::string saved(Must(MapFile(folder_ / "m.onnx")).bytes);
  EXPECT_EQ(saved.find("tenon"), std::string::npos);

  auto read = Must(ReadModel(folder_ / "m.onnx"));
  std::ofstream(folder_ / "m.onnx") << "overwritten in place";
  EXPECT_TRUE(Must(ModelToBytes(*read)) == saved);
  for (const auto& [name, weight] : weights) {
    const Tensor& tensor = *FindValue(*read, name)->tensor();
    EXPECT_TRUE(tensor == weight) << name;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % 64, 0);
  }
  const Tensor survivor = *FindValue(*read, "outer")->tensor();
  read.reset();
  EXPECT_TRUE(survivor == weights.at("outer"));
}

TEST_F(ReadingTest, MappedWeightsAreRightAtEveryAlignment) {
  const Tensor weight = Ramp(2000, 1);
  std::set<uintptr_t> remainders;
  for (const char* name : {"a", "ab", "abc", "abcd"}) {
    const auto model = Parse(absl::StrCat(name, " () => (y) <int32 w = {0}> { y = Neg (w) }"));
    Editor(*model, Editor::Journal::kOff).SetDefault(*FindValue(*model, "w"), weight);
    const std::string saved = Must(ModelToBytes(*model));
    auto read = Must(ReadModel(Put("m.onnx", saved), {.map_weights = true}));
    EXPECT_TRUE(Must(ModelToBytes(*read)) == saved);
    const Tensor mapped = FindValue(*read, "w")->tensor()->Reshaped({2, 1000});
    read.reset();
    remainders.insert(reinterpret_cast<uintptr_t>(mapped.bytes().data()) % 4);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(mapped.data()) % 4, 0);
    EXPECT_EQ(mapped.values<int32_t>(), weight.values<int32_t>());
    EXPECT_TRUE(Must(mapped.Clone()) == weight.Reshaped({2, 1000}));
  }
  EXPECT_EQ(remainders.size(), 4);
}

TEST_F(ReadingTest, ALargeWeightIsCheckedLikeASmallOne) {
  // A model whose only content is `w`, of 2048 elements of the given type, in the given field.
  const auto load = [](char type, int field, const std::string& elements) {
    const std::string tensor = "\x08\x80\x10\x10"s + type + Field(field, elements) + Field(8, "w");
    return ParseModelBytes("\x08\x0a" + Field(7, Field(5, tensor)));
  };
  EXPECT_THAT(FindValue(*Must(load(1, 4, std::string(8192, '\0'))), "w")->tensor()->ToInts(),
              testing::Each(0));
  EXPECT_THAT(load(6, 4, std::string(8192, '\0')), FailsWith("tensor 'w': it has 0 values"));
  EXPECT_THAT(load(1, 9, std::string(8000, '\0')), FailsWith("tensor 'w': it has 8000 bytes"));
  EXPECT_THAT(load(8, 9, std::string(2048 * sizeof(std::string_view), 'x')),
              FailsWith("tensor 'w'"));
}

TEST_F(ReadingTest, ExternalDataStaysInTheModelsFolder) {
  const fs::path secret = Put("secret", "\1\2\3\4");
  Put("in/sub/w.bin", "\5\6\7\10");
  fs::create_symlink("../secret", folder_ / "in/link");
  fs::create_directory_symlink("..", folder_ / "in/up");
  fs::create_symlink("sub/w.bin", folder_ / "in/near");
  const auto reading = [&](const std::string& location) {
    return WeightIn(Put("in/m", Referring(absl::StrCat("\"location\": \"", location, "\""))));
  };
  for (const std::string& location : {"../secret"s, "sub/../../secret"s, secret.string(), "link"s,
                                      "up/secret"s, "up/in/../secret"s})
    EXPECT_THAT(reading(location), testing::HasSubstr("outside the model's folder")) << location;
  for (const char* location : {"sub/w.bin", "./sub/../sub/w.bin", "near"})
    EXPECT_EQ(reading(location), "int8[4] {5, 6, 7, 8}");

  // The system would stop reading the name at the null.
  const auto absent =
      ParseModelText(Referring(R"("location": "link@/../near")"), {.require_weights = false});
  std::string bytes = Must(ModelToBytes(**absent));
  bytes[bytes.find("@/")] = '\0';
  EXPECT_THAT(ReadModel(Put("in/m", bytes)), FailsWith("null character"));
}

TEST_F(ReadingTest, ACacheOfLinksLoadsAndSavesElsewhere) {
  Put("blobs/1", Referring(R"("location": "m.onnx_data")"));
  Put("blobs/2", "\1\2\3\4");
  fs::create_directories(folder_ / "snapshots/main");
  fs::create_symlink("../../blobs/1", folder_ / "snapshots/main/m.onnx");
  fs::create_symlink("../../blobs/2", folder_ / "snapshots/main/m.onnx_data");
  ASSERT_THAT(WriteModel(*Must(ReadModel(folder_ / "snapshots/main/m.onnx")), folder_ / "out"),
              IsOk());
  EXPECT_EQ(WeightIn(folder_ / "out"), "int8[4] {1, 2, 3, 4}");
}

TEST_F(ReadingTest, ACacheMayShareItsBlobsAndReachesNothingElse) {
  const std::string hash(64, 'a');
  const fs::path secret = Put("secret", "\1\2\3\4");
  Put("hub/blobs/aa/" + hash, "\5\6\7\10");
  for (const std::string& name : {"blobs/aa/notes"s, "blobs/bb/" + hash, "models--c--d/blobs/9"s})
    Put("hub/" + name, "\1\2\3\4");
  Put("elsewhere/blobs/aa/" + hash, "\1\2\3\4");
  const auto link = [&](const fs::path& from, const fs::path& to) {
    fs::create_directories(from.parent_path());
    fs::remove(from);
    fs::create_symlink(to, from);
  };
  const auto reading = [&](const std::string& repository, const fs::path& blob,
                           const fs::path& data = "../../blobs/2") {
    const fs::path root = folder_ / "hub" / repository;
    Put("hub/" + repository + "/blobs/1", Referring(R"("location": "data")"));
    link(root / "blobs/2", blob);
    link(root / "snapshots/main/m.onnx", "../../blobs/1");
    link(root / "snapshots/main/data", data);
    return WeightIn(root / "snapshots/main/m.onnx");
  };
  const auto is_refused = testing::HasSubstr("outside the model's folder");
  const std::string shared = "../../blobs/aa/" + hash;
  EXPECT_EQ(reading("models--a--b", shared), "int8[4] {5, 6, 7, 8}");
  for (const std::string& blob :
       {secret.string(), "../../blobs/aa/notes"s, "../../blobs/bb/" + hash,
        "../../models--c--d/blobs/9"s, "../../../elsewhere/blobs/aa/" + hash})
    EXPECT_THAT(reading("models--a--b", blob), is_refused) << blob;
  EXPECT_THAT(reading("downloads", shared), is_refused);
  EXPECT_THAT(reading("models--a--b", shared, "../" + shared), is_refused);
  link(folder_ / "hub/blobs/aa" / hash, secret);
  EXPECT_THAT(reading("models--a--b", shared), is_refused);
}

// A process may have only about 65,000 mappings.
TEST_F(ReadingTest, SmallWeightFilesAreNotLeftMapped) {
  const fs::path weights = Put("small.bin", "\1\2\3\4");
  const auto model = Must(ReadModel(Put("m", Referring(R"("location": "small.bin")"))));
  std::ifstream maps("/proc/self/maps");
  const std::string mappings(std::istreambuf_iterator<char>(maps), {});
  EXPECT_THAT(mappings, testing::HasSubstr("[stack]"));
  EXPECT_THAT(mappings, testing::Not(testing::HasSubstr(weights.string())));
}

TEST_F(ReadingTest, ExternalNumbersAreCheckedWithoutOverflow) {
  Put("w", "\0\2\0\0\0"s);
  Put("lfs", "version https://git-lfs.github.com/spec/v1\n");
  const auto reading = [&](std::string_view rest, std::string_view type = "int8[4]") {
    return WeightIn(Put("m", Referring(absl::StrCat(R"("location": "w")", rest), type)));
  };
  using testing::HasSubstr;
  EXPECT_EQ(reading(R"(, "offset": "1")", "int32[1]"), "int32[1] {2}");
  EXPECT_EQ(reading("", "bool[2]"), "bool[2] {0, 1}");
  EXPECT_THAT(reading(R"(, "offset": "9223372036854775807")"), HasSubstr("too short"));
  EXPECT_THAT(reading(R"(, "offset": "18446744073709551615")"), HasSubstr("the offset"));
  EXPECT_THAT(reading(R"(, "offset": "-1")"), HasSubstr("the offset"));
  EXPECT_EQ(reading(R"(, "length": "0")"), "int8[4] {0, 2, 0, 0}");
  EXPECT_THAT(reading(R"(, "length": "5")"), HasSubstr("5 bytes long"));
  EXPECT_THAT(reading("", "int8[4294967296, 4294967296]"), HasSubstr("too many elements"));
  EXPECT_THAT(reading("", "string[1]"), HasSubstr("strings cannot be external"));
  EXPECT_THAT(reading(R"(, "location": "lfs")"), HasSubstr("Git LFS"));
}

TEST_F(ReadingTest, ExternalDataInAFunctionGoesWithASavedModel) {
  Put("in/w.bin", "\1\2\3\4");
  const std::string text = absl::StrCat(kHeader, R"(g () => (y) { y = f.Table () }
    <domain: "f", opset_import: ["" : 18]> Table () => (w) { w = Constant <value = int8[4] t = ["location": "w.bin"]> () })");
  EXPECT_THAT(ParseModelText(text), FailsWith("no folder"));
  ASSERT_THAT(
      WriteModel(*Must(ParseModelText(text, {.data_folder = folder_ / "in"})), folder_ / "out"),
      IsOk());
  EXPECT_EQ(WeightIn(folder_ / "out"), "int8[4] {1, 2, 3, 4}");
}

TEST_F(ReadingTest, AnApplicationDefinesOperatorsEverywhere) {
  const auto definition = std::make_shared<const Definition>();
  const auto model = Must(ParseModelText(
      absl::StrCat(kHeader, R"(
    g (bool c, float x) => (y) {
      a = f.Own (x)
      y = If (c) <then_branch = t () => (p) { p = f.Own (a) }, else_branch = e () => (q) { q = f.Outer (a) }>
    }
    <domain: "f", opset_import: ["" : 18]> Own (i) => (o) { o = Neg (i) }
    <domain: "f", opset_import: ["f" : 1]> Outer (i) => (o) { o = f.Own (i) })"),
      {.define = [&](const Op& op) { return op.type() == "Own" ? definition : nullptr; }}));
  std::vector<std::string> nodes;
  ForEachNode(model->graph(), [&](const Node& node) {
    nodes.push_back(node.op().name() + (node.op().definition() ? "!" : ""));
  });
  EXPECT_THAT(nodes, testing::ElementsAre("f.Own!", "If", "f.Own!", "f.Outer", "f.Own!"));
}

std::string ReadArray(const std::string& header, const std::string& data) {
  const StatusOr<Tensor> tensor =
      ParseNpy("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data);
  return tensor.ok() ? Spell(*tensor) : std::string(tensor.status().message());
}

TEST(NpyTest, ReadsEitherOrderOfBytesAndAxes) {
  EXPECT_EQ(ReadArray("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                      "\0\1\0\2\0\3\0\4\0\5\1\0"s),
            "int16[2, 3] {1, 3, 5, 2, 4, 256}");
  EXPECT_EQ(ReadArray(R"({"shape":(2L,),"descr":"|b1","fortran_order":False})", "\0\7"s),
            "bool[2] {0, 1}");
  EXPECT_EQ(ReadArray("{'descr': '<u1', 'fortran_order': True, 'shape': ()}", "\7"), "uint8[] {7}");
}

TEST(NpyTest, NamesWhatIsWrong) {
  using testing::HasSubstr;
  EXPECT_THAT(ReadArray("{'descr': '<f4', 'shape': (2,)}", "1234567"),
              HasSubstr("7 bytes of data, and needs 8"));
  EXPECT_THAT(ReadArray("{'descr': '|O', 'shape': (2,)}", ""), HasSubstr("its dtype, '|O',"));
  EXPECT_THAT(ReadArray("{'descr': '<f4', 'shape': (-1,)}", ""), HasSubstr("negative"));
  EXPECT_THAT(ReadArray("{'descr': '<f4', 'shape': (4294967296, 4294967296)}", ""),
              HasSubstr("too many"));
  EXPECT_THAT(ParseNpy("\x93NUMPY\1\0\x76\0{'descr'"s), FailsWith("truncated in its header"));
}

}  // namespace
}  // namespace tenon::core::test
