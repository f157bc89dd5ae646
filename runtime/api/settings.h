// What SessionOptions holds, and how it loads a model.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/api/operators.h"
#include "runtime/session.h"

namespace tenon {

struct [[gnu::visibility("hidden")]] SessionOptions::Impl {
  struct AddedTransformer {
    std::string name;
    std::vector<std::string> roots;
    Transformer apply;
  };

  // What these give refers to this object.
  core::SessionOptions ForCore() const;
  core::ReadOptions ForReading() const;

  // The model also imports the domains of the added operators, so that transformers can make them.
  // Those that it gained are listed in `gained`.
  core::StatusOr<std::unique_ptr<core::Model>> Read(
      const Source& source, bool require_weights, std::vector<std::string>* gained = nullptr) const;
  // A clearer error than `error`, if the options' sizes are at fault.
  core::Status Blame(const core::Status& error, const Source& source) const;

  void Log(Severity severity, std::string_view message) const;
  std::vector<Violation> LogViolations(const core::PipelineReport& report) const;

  Status error;  // of the first setter that failed
  core::SessionOptions inner;
  std::filesystem::path optimized_model;
  Logger logger;
  std::vector<AddedTransformer> transformers;
  Operators operators;
};

using Settings = Access::OptionsImpl;

// Fails if a setter did.
core::StatusOr<const Settings*> SettingsOf(const SessionOptions& options);

core::Transformer Adapt(const Settings::AddedTransformer& transformer, const Settings& settings);

}  // namespace tenon
