// Runs a model.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "tenon/report.h"
#include "tenon/tensor.h"

namespace tenon {

// When each node ran, over the runs that were given it. Only one run may have it at a time.
class TENON_API Profile {
 public:
  struct Total {
    std::string op;
    int64_t calls = 0;
    double milliseconds = 0;
  };

  // The slowest operator first. The time of a subgraph counts for the nodes in it.
  Result<std::vector<Total>> Totals() const;
  // For chrome://tracing and Perfetto.
  Status WriteTrace(const std::filesystem::path& path) const;

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

// The caller's memory for an output that is a tensor of numbers. It may be larger than needed.
struct OutputBuffer {
  std::string name;
  std::span<std::byte> memory;
};

// A model that is optimized and ready to run. Copies share it, and every method is thread-safe.
class TENON_API Session {
 public:
  static Result<Session> Create(const Source& source, const SessionOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const Metadata& metadata() const;
  const PipelineReport& report() const;
  const std::vector<Violation>& violations() const { return report().violations; }

  // Gives the named outputs, or all of them in order. Inputs are not copied, and no output refers
  // to the caller's memory. A stop request ends the run before its next node.
  Result<std::vector<Datum>> Run(const std::vector<Input>& inputs,
                                 const std::vector<std::string>& outputs = {},
                                 const std::stop_token& stop = {},
                                 Profile* profile = nullptr) const;

  // The same, but an output that has a buffer is written to its start, and is a view of it. A
  // buffer may be an input's memory, as when a present takes the place of its past. What the
  // buffers hold after a run that fails is unspecified.
  Result<std::vector<Datum>> RunInto(const std::vector<Input>& inputs,
                                     const std::vector<OutputBuffer>& buffers,
                                     const std::vector<std::string>& outputs = {},
                                     const std::stop_token& stop = {},
                                     Profile* profile = nullptr) const;

  // Adds each other input that has no default, so that the model runs. It tries the smallest sizes
  // first, with floats from -1 to 1, indices within their tables, masks of ones, and switches set
  // to what they are compared with.
  Result<std::vector<Input>> CompleteRandomly(const std::vector<Input>& given = {}) const;

 private:
  struct Impl;
  const Impl& impl() const;
  std::shared_ptr<const Impl> impl_;
};

// A NumPy file, or a .pb file of ONNX's test data sets, which may carry a name. Its bytes do not
// say whether they are a tensor, a sequence or an optional, so `type` does.
TENON_API Result<Input> ReadDatum(const std::filesystem::path& path, const Type& type = {});
// A folder with a test data set (input_0.pb, input_1.pb... or the same as .npy) or with NAME.npy
// files, or an .npz file, for a model with these inputs.
TENON_API Result<std::vector<Input>> ReadInputs(const std::filesystem::path& path,
                                                const std::vector<Port>& ports);
// A NumPy file if the name ends in .npy.
TENON_API Status WriteDatum(const std::filesystem::path& path, const Datum& datum,
                            const Port& port = {});

}  // namespace tenon
