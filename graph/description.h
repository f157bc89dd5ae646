// What a model says of itself, for people.
#pragma once

#include <cstdint>
#include <string>

#include "graph/graph.h"

namespace tenon::core {

struct Description {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t version = 0;
  std::string doc;
  std::string graph_name;
  std::string graph_doc;
};

Description ReadDescription(const Model& model);

}  // namespace tenon::core
