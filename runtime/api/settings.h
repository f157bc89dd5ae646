// What SessionOptions holds, and how it loads a model.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "inference/explain/suggestions.h"
#include "runtime/api/operators.h"
#include "runtime/conversion/conversion.h"

namespace tenon {

struct [[gnu::visibility("hidden")]] SessionOptions::Impl {
  struct AddedTransformer {
    std::string name;
    std::vector<std::string> roots;
    Transformer apply;
    TransformerOptions how;
  };

  // What these give refers to this object.
  core::SessionOptions ForCore() const;
  core::ReadOptions ForReading(bool require_weights = true) const;

  core::StatusOr<std::unique_ptr<core::Model>> Read(const Source& source,
                                                    const core::ReadOptions& options) const;
  // A clearer error than `error`, if the options' sizes are at fault.
  core::Status Blame(const core::Status& error, const Source& source) const;
  // Adds that setting the dims which `inference` leaves open may help.
  core::Status SuggestDims(const core::Status& error, const core::Inference& inference) const;

  // Those of CheckOn.
  core::StatusOr<std::vector<std::vector<core::NamedDatum>>> RealInputsFor(
      const core::Graph& graph) const;

  bool cuts() const { return !cut_at.empty() || !outputs_only.empty(); }
  void Log(Severity severity, std::string_view message) const;
  auto Warner() const {
    return [this](std::string_view message) { Log(Severity::kWarning, message); };
  }
  void Progress(std::string_view activity) const;

  // model_cache.cc must know each field that bears on what a session computes or reports.
  Status error;  // of the first setter that failed
  core::SessionOptions inner;
  std::filesystem::path optimized_model;
  Logger logger;
  std::function<void(std::string_view)> on_progress;
  std::function<bool()> cancel_when;
  core::RemedyFormat remedy_format = core::DescribeRemedies;
  bool map_weights = false;
  core::Target target;
  std::vector<std::string> cut_at;
  std::vector<std::string> outputs_only;
  std::vector<std::vector<Input>> real_inputs;
  std::vector<std::filesystem::path> real_input_paths;
  bool list_rewrites = false;
  std::filesystem::path reproducers;
  std::string dump_after;
  std::filesystem::path dump_folder;
  std::vector<AddedTransformer> transformers;
  Operators operators;
};

using Settings = Access::OptionsImpl;

// Whether it is a model's bytes, and not its path or its text.
bool IsSerialized(std::string_view content);

// Fails if a setter did.
core::StatusOr<const Settings*> SettingsOf(const SessionOptions& options);

core::Transformer Adapt(const Settings::AddedTransformer& transformer, const Settings& settings);

}  // namespace tenon
