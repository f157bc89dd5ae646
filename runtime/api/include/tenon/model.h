// Optimizes a model or infers its shapes, without running it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/report.h"

namespace tenon {

struct TensorInfo {
  std::string name;
  Type type;
  bool is_exact = false;  // every dim is a number or an expression over the inputs' dims
};

// A condition on the inputs' dims.
struct Constraint {
  std::string condition;
  std::string path;  // of the node that needs it, if there is one
  bool is_assumed = false;
};

// What Model::Explain says, in parts.
struct Diagnosis {
  struct Cause {
    std::string path;
    std::string reason;
    std::string remedy;  // empty if nothing would help
    int64_t tensors = 0;
  };
  struct Step {
    std::string where;
    std::string what;
  };
  struct Dim {
    std::string size;
    std::vector<Step> steps;
  };

  int64_t inexact = 0;  // how many of the model's tensors are
  std::vector<Cause> causes;
  std::vector<Dim> dims;  // of a tensor
};

// An assumption that would let more be simplified.
struct Suggestion {
  std::string remedy;
  std::string path;
};

// What it takes to run a model. An Extent is a number, or an expression over the inputs' dims.
struct ModelInfo {
  struct Layer {
    std::string path;
    std::string op;
    Extent flops;
    double share = 0;  // of all FLOPs, with each open dim at 256
    int64_t parameters = 0;
  };

  // The elements of its weights. Sizes, indices and masks do not count.
  int64_t parameters = 0;
  // Of products and convolutions, at 2 for a multiply-add. An If counts as its costlier branch.
  Extent flops;
  // Of the inputs, activations and outputs that are needed at once, if nodes run in their order.
  Extent peak_bytes;
  std::vector<Layer> layers;  // those with FLOPs, the costliest first
  // The paths of the nodes that those two leave out, since their cost is not known.
  std::vector<std::string> uncounted;
};

// A model with its inferred shapes. Copies share it, and every method is thread-safe.
class TENON_API Model {
 public:
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  // Of any tensor, also one in a subgraph.
  Result<Type> TypeOf(std::string_view tensor) const;
  // Every tensor that a node computes, in subgraphs too.
  Result<std::vector<TensorInfo>> Tensors() const;
  // Why a tensor has its shape. With no name, the root cause of each unknown shape. For reading,
  // not for parsing.
  Result<std::string> Explain(std::string_view tensor = {}) const;
  Result<Diagnosis> Diagnose(std::string_view tensor = {}) const;
  Result<std::vector<Suggestion>> Suggest() const;
  Result<ModelInfo> Info() const;
  // Draws the graph, or the tensor's neighbourhood, for Graphviz.
  Status WriteDot(const std::filesystem::path& path, std::string_view tensor = {}) const;
  // Fails, with the causes, unless every dim of every tensor is a number.
  Status RequireStatic() const;

  // Conditions on the inputs' dims, such as "seq <= 512": those that every successful run meets,
  // and those that the shapes and the rewrites take for granted.
  const std::vector<std::string>& requirements() const;
  const std::vector<std::string>& assumptions() const;
  const std::vector<Constraint>& constraints() const;  // both

  const ModelStats& stats_before() const;
  const ModelStats& stats_after() const;
  int64_t nodes_before() const { return stats_before().nodes; }
  int64_t nodes_after() const { return stats_after().nodes; }
  const PipelineReport& report() const;
  const std::vector<Violation>& violations() const { return report().violations; }

  // These write a shape for every tensor. The name picks the format, as in `onnx.save`, and
  // weights that were external go to `<path>.data`.
  Status Save(const std::filesystem::path& path) const;
  Result<std::string> ToBytes() const;
  Result<std::string> ToText() const;

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// A smaller model that any runtime can run. Level::kAll is taken as kExtended.
TENON_API Result<Model> Optimize(const Source& source, const SessionOptions& options = {});

// The same graph. Its external weights may be absent.
TENON_API Result<Model> InferShapes(const Source& source, const SessionOptions& options = {});

struct Interface {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// As the model declares it. It reads no weights and checks no nodes, so it is quick, and fails only
// for what is no model at all.
TENON_API Result<Interface> ReadInterface(const Source& source);

struct Difference {
  // An input, an output or a tensor whose type differs.
  struct Change {
    std::string what;
    std::string before;
    std::string after;
  };

  ModelStats before;
  ModelStats after;
  std::vector<Change> changes;
  std::vector<std::string> agreed_on;  // the inputs' shapes, for each run in which they agreed
  std::string mismatch;                // how the results differ, and where they start to
  std::string not_compared;            // why no run tested anything
};

// Compares two models from any source, and runs both on the inputs of CheckOn and on random ones of
// many kinds and sizes. Beyond what rounding explains, a float may differ by `tolerance` times its
// own magnitude, or the typical one in its output. With 0 they must be equal. The options speak of
// the first's names.
TENON_API Result<Difference> Diff(const Source& first, const Source& second,
                                  const SessionOptions& options = {}, double tolerance = 1e-3);

}  // namespace tenon
