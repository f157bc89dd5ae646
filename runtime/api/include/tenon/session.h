// Runs a model.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "tenon/options.h"
#include "tenon/tensor.h"

namespace tenon {

struct Input {
  std::string name;
  Datum datum;
};

// What a model says of itself.
struct Metadata {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t version = 0;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::map<std::string, std::string> properties;
};

// A model that is optimized and ready to run. Copies share it, and every method is thread-safe.
class TENON_API Session {
 public:
  static Result<Session> Create(const Source& source, const SessionOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const Metadata& metadata() const;
  const std::vector<Violation>& violations() const;

  // Gives the named outputs, or all of them in order. Inputs are not copied, and no output refers
  // to the caller's memory. A stop request ends the run before its next node.
  Result<std::vector<Datum>> Run(const std::vector<Input>& inputs,
                                 const std::vector<std::string>& outputs = {},
                                 const std::stop_token& stop = {}) const;

 private:
  struct Impl;
  const Impl& impl() const;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace tenon
