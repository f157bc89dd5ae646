// Where a model comes from, and how it is loaded.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/extension.h"
#include "tenon/type.h"

namespace tenon {

// A path, or a model in memory, which is needed only during the call that reads it.
class Source {
 public:
  // The file is in any format that `onnx.save` writes.
  Source(std::filesystem::path path) : path_(std::move(path)) {}
  Source(const std::string& path) : path_(path) {}
  Source(const char* path) : path_(path ? path : "") {}
  // A model in memory can have external weights only if `data_folder` says where they are.
  static Source Bytes(std::string_view bytes, std::filesystem::path data_folder = {}) {
    return {Form::kBytes, bytes, std::move(data_folder)};
  }
  static Source Text(std::string_view text) { return {Form::kText, text, {}}; }

 private:
  friend Access;
  enum class Form : int32_t { kFile, kBytes, kText };
  Source(Form form, std::string_view content, std::filesystem::path folder)
      : form_(form), path_(std::move(folder)), content_(content) {}

  Form form_ = Form::kFile;
  std::filesystem::path path_;
  std::string_view content_;
};

enum class Severity : int32_t {
  kInfo = 0,  // why one of the application's transformers declined a node, or another stood down
  kWarning,   // a violation, or something doubtful in the model
};

using Logger = std::function<void(Severity, std::string_view message)>;

// For sessions, Optimize, InferShapes and Diff. Copies are cheap and independent. A value that is
// out of range, or a name that the model lacks, is an error of the call that is given the options.
class TENON_API SessionOptions {
 public:
  // The default is kAll.
  SessionOptions& SetLevel(Level level);
  // Counts the caller's. With the default, 0, sessions share one pool, which has a thread for each
  // core that the CPU affinity and the cgroup's quota allow.
  SessionOptions& SetThreads(int threads);
  // Makes Session::Create also write what Optimize would give.
  SessionOptions& SaveOptimizedModel(const std::filesystem::path& path);
  // It is called on the thread that loads a model, and what it throws is ignored. Without one,
  // warnings go to standard error.
  SessionOptions& SetLogger(Logger logger);
  // Is told what loading is doing, such as "inferring shapes", and of each rewrite.
  SessionOptions& OnProgress(std::function<void(std::string_view activity)> report);
  // Is asked every 50 ms of a run, between nodes and on the thread that runs. True cancels the run.
  SessionOptions& CancelWhen(std::function<bool()> asked);
  // Spells remedies as the application's users would set them, instead of in words.
  SessionOptions& SetRemedyFormat(std::function<std::string(const std::vector<Remedy>&)> format);
  // Leaves the weights in the model's file uncopied. It must then not be changed in place for as
  // long as the result lives.
  SessionOptions& MapWeights(bool map = true);

  // Makes an input a constant. The elements are converted to its type, from text too, and a scalar
  // or a vector takes its shape.
  SessionOptions& SetValue(std::string_view input, const Tensor& value);
  // Gives an input other dims, as in {1, 3, "height", "width"}. Where the model has a number,
  // Optimize and sessions repair the sizes that are baked into it, or fail and name the node.
  SessionOptions& SetInputShape(std::string_view input, const std::vector<Extent>& shape);
  // Gives a named dim a size in every input.
  SessionOptions& SetDim(std::string_view name, int64_t size);
  // Makes constants of the inputs that have a default.
  SessionOptions& FreezeInitializers(bool freeze = true);
  // A condition such as "seq <= 512". Inputs that break it are refused. "none" turns off the
  // guesses that a session makes about sizes.
  SessionOptions& Assume(std::string_view condition);
  // States the shapes of an unknown operator: "acme.Pool(T[n, c, w]) -> T[n, c, w // 2]".
  SessionOptions& AddSignature(std::string_view signature);

  // These three convert the model. Both forms are run, and their results compared.
  // Raises or lowers the opset.
  SessionOptions& SetOpset(int opset);
  // Leaves only operators of the default domain, or fails and lists the others.
  SessionOptions& StandardOps(bool only = true);
  // kFloat16 or kFloat, for the weights and the arithmetic. Inputs and outputs keep their types.
  SessionOptions& SetPrecision(DType precision);

  // Makes these tensors of the main graph inputs, and drops what made them.
  SessionOptions& CutAt(const std::vector<std::string>& tensors);
  // Makes these the outputs, and keeps only what they need.
  SessionOptions& OutputsOnly(const std::vector<std::string>& tensors);

  // Leaves a transformer out.
  SessionOptions& Disable(std::string_view transformer);
  // Runs these instead of the level's transformers.
  SessionOptions& RunOnly(const std::vector<std::string>& transformers);
  // The default is kTouched.
  SessionOptions& SetCheck(Check check);
  // Adds a set of real inputs, or one that ReadInputs finds at `path`. The whole model is run on
  // each set before and after its rewrites, and Diff compares on them too. Elements are copied.
  SessionOptions& CheckOn(const std::vector<Input>& inputs);
  SessionOptions& CheckOn(const std::filesystem::path& path);
  // Otherwise a violation is undone and logged.
  SessionOptions& FailOnViolation(bool fail = true);
  // Makes a session compare every value that it computes with what was inferred.
  SessionOptions& CheckShapes(bool check = true);

  // Fills PipelineReport::rewrites and PipelineReport::declined.
  SessionOptions& ListRewrites(bool list = true);
  // Makes only the first so many rewrites, for finding one by bisection.
  SessionOptions& StopAfter(int64_t rewrites);
  // Writes small models and inputs that show each violation, to `folder`/1-Name and so on.
  SessionOptions& WriteReproducers(const std::filesystem::path& folder);
  // Writes Name.1.onnxtxt and so on, after each turn in which that transformer rewrote something.
  SessionOptions& DumpAfter(std::string_view transformer, const std::filesystem::path& folder = {});

  // `transformer` is brought each node whose operator is among `roots`, or every node if there are
  // none. It runs at every level but kDisabled, and is checked as the built-in ones are. A root
  // with no domain must be a standard operator, or one of the model's.
  SessionOptions& AddTransformer(std::string_view name, const std::vector<std::string>& roots,
                                 Transformer transformer, const TransformerOptions& how = {});
  // A transformer that puts `replacement` wherever `pattern` matches and the condition holds.
  SessionOptions& AddRule(std::string_view name, const Pattern& pattern, const Pattern& replacement,
                          std::function<bool(const Match&)> condition = {},
                          const TransformerOptions& how = {});
  // Defines the operator "domain.Type". Without a rule its outputs have the declared element types
  // and no shapes, and without a kernel it cannot be run.
  SessionOptions& AddOperator(std::string_view domain, std::string_view type, ShapeRule rule,
                              Kernel kernel);
  // Loads a shared library for good, and lets its TENON_PLUGIN add to these options.
  SessionOptions& LoadPlugin(const std::filesystem::path& path);

  // The failure of the first setter that had one.
  const Status& status() const;

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace tenon

// Starts the function that SessionOptions::LoadPlugin calls:
//
//   TENON_PLUGIN(options) { options.AddTransformer("DropSlice", {"Slice"}, DropSlice); }
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a parameter's name
#define TENON_PLUGIN(options) extern "C" TENON_API void tenon_plugin(tenon::SessionOptions& options)
